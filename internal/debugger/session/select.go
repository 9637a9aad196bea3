package session

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

// NamespaceKey selects by a container's own ids, as in ns=7, unless a label has this name.
const NamespaceKey = "ns"

// Quotes count only around a whole item, so a name such as it's needs none.
const (
	quotedItem = `'[^']*'|"(?:\\.|[^"\\])*"`
	anyItem    = `(?:` + quotedItem + `|[^\s\pZ,]*)`
)

var (
	labelPrefix  = regexp.MustCompile(`^\w+=`)
	firstItem    = regexp.MustCompile(`^(?:(` + quotedItem + `)(?:,|$)|([^,]*),?)`)
	selectorWord = regexp.MustCompile(`^(?:\w+=)?` + anyItem + `(?:,` + anyItem + `)*`)
	plainItem    = regexp.MustCompile(`^[^\s\pZ,='"]+$`)
)

// CutSelector takes a selector off the front of a text. It ends at the first space outside quotes.
func CutSelector(text string) (selector, rest string) {
	text = strings.TrimSpace(text)
	end := len(selectorWord.FindString(text))
	if i := strings.IndexFunc(text[end:], unicode.IsSpace); i >= 0 {
		return text[:end+i], strings.TrimSpace(text[end+i:])
	}
	return text, ""
}

// QuoteItem spells a thread's name, or a label's text, so that a selector reads it as one item.
func QuoteItem(text string) string {
	_, _, numeric := parseRange(text)
	switch {
	case strings.Contains(text, "'") || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == unicode.ReplacementChar }):
		return strconv.Quote(text)
	case numeric || !plainItem.MatchString(text) || slices.Contains([]string{"all", "apply", "where"}, text):
		return "'" + text + "'"
	default:
		return text
	}
}

func splitItems(list string) (items []string) {
	for {
		match := firstItem.FindStringSubmatch(list)
		item := match[1] + match[2]
		items, list = append(items, item), list[len(match[0]):]
		if item == match[0] {
			return items
		}
	}
}

// A threadKey is what items are compared with: numbers and ranges with id, and any other with text.
type threadKey struct{ id, text string }

// Choose returns the threads that a selector names, in their usual order. A selector is
// "all", "LABEL=VALUES", or a list with commas of ids, ranges of ids and patterns of names.
// An id that no thread has is looked for among the container's own.
func (s *Session) Choose(selector string) ([]backend.Thread, error) {
	if selector == "all" {
		return s.threads, nil
	}
	prefix := labelPrefix.FindString(selector)
	keys, err := s.threadKeys(prefix)
	if err != nil {
		return nil, err
	}
	wanted := make([]bool, len(keys))
	for _, item := range splitItems(selector[len(prefix):]) {
		found := matching(item, keys)
		if prefix == "" {
			found = s.orInContainer(item, found)
		}
		if len(found) == 0 {
			return nil, s.noSuchThread(prefix + item)
		}
		for _, i := range found {
			wanted[i] = true
		}
	}
	var chosen []backend.Thread
	for i, thread := range s.threads {
		if wanted[i] {
			chosen = append(chosen, thread)
		}
	}
	return chosen, nil
}

// threadKeys returns each thread's key for a selector that starts with "LABEL=", or with no prefix.
func (s *Session) threadKeys(prefix string) ([]threadKey, error) {
	name := strings.TrimSuffix(prefix, "=")
	label := s.labelIndex(name)
	if prefix != "" && label < 0 && name != NamespaceKey {
		return nil, fault.NoSymbol.Errorf("there is no label %q; define it with `label %s EXPR`", name, name)
	}
	keys := make([]threadKey, len(s.threads))
	for i, thread := range s.threads {
		switch {
		case prefix == "":
			keys[i] = threadKey{strconv.Itoa(thread.ID), thread.Name}
		case label < 0:
			keys[i].id = strconv.Itoa(thread.OwnID())
		default:
			if reading := s.In(thread).readLabel(s.Labels[label]); reading.Node != nil && !reading.SharesTLS() {
				keys[i] = threadKey{reading.Node.Literal, reading.Node.Literal}
			}
		}
	}
	return keys, nil
}

// orInContainer returns found, or if that is empty the threads that have the item's ids in their container.
func (s *Session) orInContainer(item string, found []int) []int {
	low, high, numeric := parseRange(item)
	var inside []int
	for i, thread := range s.threads {
		if numeric && thread.InnerID != 0 && low <= thread.InnerID && thread.InnerID <= high {
			inside = append(inside, i)
		}
	}
	if len(found) == 0 {
		return inside
	}
	if len(inside) > 0 && !slices.Equal(inside, found) {
		s.Monitor.Warnf("%s is taken for the host's id; for the container's, write %s=%[1]s", item, NamespaceKey)
	}
	return found
}

func parseRange(item string) (low, high int, ok bool) {
	first, last, isRange := strings.Cut(item, "-")
	if !isRange {
		last = first
	}
	low, errLow := strconv.Atoi(first)
	high, errHigh := strconv.Atoi(last)
	return low, high, errLow == nil && errHigh == nil
}

// matching returns the positions of the keys that an item matches.
func matching(item string, keys []threadKey) (found []int) {
	low, high, numeric := parseRange(item)
	pattern := unquote(item)
	for i, key := range keys {
		var matches bool
		if numeric {
			n, err := strconv.Atoi(key.id)
			matches = err == nil && low <= n && n <= high
		} else if key.text != "" {
			// Names such as "rocksdb/low" are not paths, so a star must match a slash too.
			matches, _ = path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(key.text, "/", "\x00"))
			matches = matches || key.text == pattern || key.text == item
		}
		if matches {
			found = append(found, i)
		}
	}
	return found
}

func unquote(item string) string {
	if len(item) >= 2 && item[0] == '\'' && item[len(item)-1] == '\'' {
		return item[1 : len(item)-1]
	}
	if text, err := strconv.Unquote(item); err == nil && item[0] == '"' {
		return text
	}
	return item
}

func (s *Session) noSuchThread(item string) error {
	hint := "`threads` lists them"
	_, notNumber := strconv.Atoi(item)
	longer := slices.IndexFunc(s.threads, func(t backend.Thread) bool { return strings.HasPrefix(t.Name, strings.TrimLeft(item, `'"`)+" ") })
	switch {
	case notNumber == nil:
		hint = "threads go by their kernel ids, which `threads` lists"
	case longer >= 0:
		hint = "put a name with spaces in quotes, as in " + QuoteItem(s.threads[longer].Name)
	case !strings.Contains(item, "=") && len(s.threads) > 1 && s.threads[len(s.threads)-1].Name == "":
		hint = "this target records no thread names; use ids, `where` or a `label`"
	}
	return fault.NoSymbol.Errorf("no thread matches %s; %s", item, hint)
}
