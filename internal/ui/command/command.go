// Package command holds the table of commands and runs them. The table is the one source of
// help, completion and the reference page.
package command

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/backend"
)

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
	// Formats means that it takes gdb's suffix, as in p/x.
	Formats bool
	// Repeats means that an empty line at the prompt runs it again.
	Repeats bool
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
	Data      Group = "Variables and memory"
	Storage   Group = "Thread-local storage"
	Threads   Group = "Threads and modules"
	Stack     Group = "Stacks"
	Control   Group = "Running the program"
	General   Group = "The session"
	FromUsers Group = "From scripts"
)

var groups = []Group{Data, Storage, Threads, Stack, Control, General, FromUsers}

// Builtins returns a new table of the built-in commands.
func Builtins() []*Command {
	return slices.Concat(
		printCommands(),
		aggregateCommands(),
		typeCommands(),
		examineCommands(),
		storageCommands(),
		explainCommands(),
		threadCommands(),
		targetCommands(),
		stackCommands(),
		breakpointCommands(),
		runningCommands(),
		disassembleCommands(),
		generalCommands(),
	)
}

// Repeats reports whether an empty line at the prompt should run a line again.
func Repeats(line string) bool {
	word, _ := cutWord(line)
	c := (&Interpreter{commands: Builtins()}).Find(word)
	return c != nil && c.Repeats
}

// Call is one run of a command.
type Call struct {
	*Interpreter
	Context context.Context
	Command *Command
	Args    string
	Suffix  string // what follows the slash in p/x

	// Threads is the selected thread, unless Chosen says that `thread SELECTOR` picked them.
	Threads []backend.Thread
	Chosen  bool
	// Several means that the selector could have named more than one thread, so that the form
	// of the output does not depend on how many it did.
	Several bool
	// Frame, if not nil, is the frame that `frame N` put in place of each thread's own.
	Frame *int
}

// Scope returns where the command evaluates expressions in one of its threads.
func (c *Call) Scope(thread backend.Thread) *session.Scope {
	scope := c.Session.In(thread)
	if scope.Across = len(c.Threads) > 1; scope.Across {
		scope.Frame = 0
	}
	if c.Frame != nil {
		scope.Frame = *c.Frame
	}
	return scope
}

// EachScope calls visit for each of the command's threads, until it fails or the user interrupts.
func (c *Call) EachScope(visit func(*session.Scope) error) error {
	c.Snapshot.Expect(c.Threads)
	for _, thread := range c.Threads {
		if err := c.Context.Err(); err != nil {
			return err
		}
		if err := visit(c.Scope(thread)); err != nil {
			return err
		}
	}
	return nil
}

// Misuse returns the error for arguments that fit none of the command's forms.
func (c *Call) Misuse() error {
	return fault.Syntax.Errorf("usage: %s", strings.ReplaceAll(c.Command.Usage, "\n", " | "))
}

// Flags takes the known flags off the front of the arguments. A name that ends in "=" takes
// a value. Anything else is left, since an expression can start with a minus too.
func (c *Call) Flags(known ...string) map[string]string {
	flags := map[string]string{}
	for {
		word, rest := cutWord(c.Args)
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

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
