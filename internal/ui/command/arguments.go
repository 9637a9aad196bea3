package command

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tlv/tlv/internal/base/fault"
)

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// UsageError returns the error for arguments that fit none of the command's forms.
func (c *Call) UsageError() error {
	return fault.Syntax.Errorf("usage: %s", strings.ReplaceAll(c.Command.Usage, "\n", " | "))
}

// Flags takes the known flags off the front of the arguments. A name that ends in "=" takes
// a value. Anything else is left, since an expression can start with a minus too.
func (c *Call) Flags(known ...string) map[string]string {
	flags := map[string]string{}
	for {
		word, rest := CutWord(c.Args)
		if word == "--" {
			c.Args = rest
			return flags
		}
		name, value, hasValue := strings.Cut(word, "=")
		if hasValue && !slices.Contains(known, name+"=") || !hasValue && !slices.Contains(known, name) {
			return flags
		}
		flags[name], c.Args = value, rest
	}
}

// CutWord takes the first word off a text.
func CutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// CutPath takes a file name off the front of the arguments. One with spaces needs double quotes.
func CutPath(args string) (path, rest string) {
	if quoted, err := strconv.QuotedPrefix(args); err == nil {
		path, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return path, strings.TrimSpace(args[len(quoted):])
	}
	return CutWord(args)
}

// Words splits arguments at spaces. One that has spaces, or is empty, needs double quotes.
func Words(args string) []string {
	var words []string
	for args = strings.TrimSpace(args); args != ""; {
		var word string
		word, args = CutPath(args)
		words = append(words, word)
	}
	return words
}

// PositiveFlag sets number from a flag, if that was given a value.
func PositiveFlag(flags map[string]string, name string, number *int) error {
	if flags[name] == "" {
		return nil
	}
	n, err := strconv.Atoi(flags[name])
	if err != nil || n < 1 {
		return fault.Syntax.Errorf("%s needs a number from 1 up, not %q", name, flags[name])
	}
	*number = n
	return nil
}

// IsIdentifier reports whether a name can be a label's.
func IsIdentifier(name string) bool { return identifier.MatchString(name) }
