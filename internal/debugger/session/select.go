package session

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

// Choose returns the threads that a selector names, in their usual order. A selector is
// "all", "LABEL=VALUES", or a list with commas of ids, ranges of ids and patterns of names.
func (s *Session) Choose(selector string) ([]backend.Thread, error) {
	if selector == "all" {
		return s.threads, nil
	}
	key := func(t backend.Thread) string { return strconv.Itoa(t.ID) }
	name, list, labeled := strings.Cut(selector, "=")
	if !labeled {
		list = selector
	} else {
		i := slices.IndexFunc(s.Labels, func(l Label) bool { return l.Name == name })
		if i < 0 {
			return nil, fault.NoSymbol.Errorf("there is no label %q; define it with `label %s EXPR`", name, name)
		}
		key = func(t backend.Thread) string {
			if node := s.In(t).Labels()[i]; node != nil {
				return node.Literal
			}
			return ""
		}
	}

	items := strings.Split(list, ",")
	matched := make([]bool, len(items))
	var chosen []backend.Thread
	for _, thread := range s.threads {
		id, wanted := key(thread), false
		for i, item := range items {
			text := thread.Name
			if labeled {
				text = id
			}
			if matchesItem(item, id, text) {
				matched[i], wanted = true, true
			}
		}
		if wanted {
			chosen = append(chosen, thread)
		}
	}
	if i := slices.Index(matched, false); i >= 0 {
		return nil, s.noSuchThread(strings.TrimSuffix(selector, list) + items[i])
	}
	return chosen, nil
}

// matchesItem compares an item that is a number or a range with id, and any other with text.
func matchesItem(item, id, text string) bool {
	first, last, isRange := strings.Cut(item, "-")
	if !isRange {
		last = first
	}
	low, errLow := strconv.Atoi(first)
	high, errHigh := strconv.Atoi(last)
	if errLow == nil && errHigh == nil {
		n, err := strconv.Atoi(id)
		return err == nil && low <= n && n <= high
	}
	// Names such as "rocksdb/low" are not paths, so a star must match a slash too.
	matches, _ := path.Match(strings.ReplaceAll(item, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return text != "" && (matches || item == text)
}

func (s *Session) noSuchThread(item string) error {
	hint := "`threads` lists them"
	if _, err := strconv.Atoi(item); err == nil {
		hint = "threads go by their kernel ids, which `threads` lists"
	} else if !strings.Contains(item, "=") && len(s.threads) > 1 && s.threads[len(s.threads)-1].Name == "" {
		hint = "this target records no thread names; use ids, `where` or a `label`"
	}
	return fault.NoSymbol.Errorf("no thread matches %s; %s", item, hint)
}
