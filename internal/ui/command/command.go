// Package command runs lines of commands from a table, which is the one source of help, completion
// and the reference page. The packages below it hold the commands, by topic, and builtin joins them.
package command

import (
	"context"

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
	// AllThreads means that it acts on every thread, unless `thread SELECTOR` chose some.
	AllThreads bool
	// Formats means that it takes gdb's suffix, as in p/x.
	Formats bool
	// NoArgs means that any argument is a usage error.
	NoArgs bool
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
}
