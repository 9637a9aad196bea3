// Package command runs lines of commands from a table, which is the one source of help, completion
// and the reference page. The packages below it hold the commands, by topic, and builtin joins them.
package command

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/target/backend"
)

// Groups lists the groups in the order of help.
var Groups = []Group{Data, Memory, Storage, Threads, Stack, Control, General, FromUsers}

// Command is one entry of the table.
type Command struct {
	Name    string
	Aliases []string
	Group   Group
	// Usage shows the arguments, one form a line. Details may be empty.
	Usage, Summary, Details string

	Effect Effect
	// PerThread means that it can follow `thread SELECTOR`, and acts on all of Call.Threads.
	PerThread bool
	// AllThreads means that it acts on every thread, unless `thread SELECTOR` chose some.
	AllThreads bool
	// Formats means that it takes gdb's suffix, as in p/x.
	Formats bool
	// NoArgs means that any argument is a usage error.
	NoArgs bool
	// Repeats means that an empty line at the prompt runs it again.
	Repeats bool
	// Shipped means that a script which comes with tlv defined it. It gives way to a user's command.
	Shipped bool
	Run     func(*Call) error
	// Complete, if set, returns ways to finish the arguments, each replacing all of them.
	Complete func(in *Interpreter, args string) []string
}

// Effect says what a command does to a live target.
type Effect uint8

// The effects.
const (
	Reads   Effect = iota // it reads the target, and may be run more than once
	Offline               // it needs no pause, and may be run more than once
	Changes               // it changes something outside the session
	Runs                  // it lets the process run, or ends it; this works after an exit too
)

// Group is a heading in the help.
type Group string

// The groups.
const (
	Data      Group = "Variables"
	Memory    Group = "The heap and other memory"
	Storage   Group = "Thread-local storage"
	Threads   Group = "Threads and modules"
	Stack     Group = "Stacks"
	Control   Group = "Running the program"
	General   Group = "The session"
	FromUsers Group = "From scripts"
)

// Call is one run of a command.
type Call struct {
	*Interpreter
	Context context.Context
	Command *Command
	Args    string
	Suffix  string // what follows the slash in p/x

	// Threads is the selected thread, or all for AllThreads, unless Chosen says that `thread SELECTOR` picked them.
	Threads []backend.Thread
	Chosen  bool
	// Several means that the selector could have named more than one thread, so that the form
	// of the output does not depend on how many it did.
	Several bool
	// Frame, if not nil, is the frame that `frame N` put in place of each thread's own.
	Frame *int
	// Frames, if not nil, has the frame that `frame FUNCTION` found in each of Threads.
	Frames map[int]int
	// Prefix is the text of the commands that chose these threads and frames.
	Prefix string
	// Display is the number of the display that this call shows, or 0.
	Display int
	// Origin, if not nil, is the stack that `context` put in place of the selected one.
	Origin *stack.Origin
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// UsageError returns the error for arguments that fit none of the command's forms.
func (c *Call) UsageError() error {
	return fault.Syntax.Errorf("usage: %s", strings.ReplaceAll(c.Command.Usage, "\n", " | "))
}

// Flags takes the known flags off the front of the arguments. A name that ends in "=" takes
// a value, and one that ends in " FILE" a path. Anything else is left, since an expression can start with a minus too.
func (c *Call) Flags(known ...string) map[string]string {
	flags := map[string]string{}
	for {
		word, rest := CutWord(c.Args)
		if word == "--" {
			c.Args = rest
			return flags
		}
		if slices.Contains(known, word+" FILE") {
			flags[word], c.Args = CutPath(rest)
			continue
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

// CutName takes a function's name off a text. It ends at the first space outside brackets and quotes.
func CutName(text string) (name, rest string) {
	depth, quoted := 0, false
	for i, r := range text {
		switch {
		case r == '\'':
			quoted = !quoted
		case quoted:
		case r == '(' || r == '<':
			depth++
		case r == ')' || r == '>':
			depth--
		case r == ' ' && depth <= 0:
			return text[:i], strings.TrimSpace(text[i:])
		}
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
