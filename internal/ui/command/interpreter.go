package command

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/snapshot"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxNesting bounds commands that run commands: files, aliases and scripts.
const maxNesting = 32

// ErrExit ends the session. It is not a failure.
var ErrExit = errors.New("exit")

// Interpreter runs lines of commands against a session.
type Interpreter struct {
	Session  *session.Session
	Control  *control.Controller
	Snapshot *snapshot.Snapshot
	Output   view.Output
	// NoStop leaves an attached process running between commands.
	NoStop bool
	// Congested reports whether the reader of Output is so far behind that trace lines should be dropped.
	Congested func() bool
	// RunScript runs a Starlark script.
	RunScript func(call *Call, path string, args []string) error

	commands  []*Command
	nesting   int
	piped     map[string]pipedText // what the current batch has read from pipes
	announced []string             // in this batch
}

// New returns an interpreter for a table of commands.
func New(s *session.Session, output view.Output, commands []*Command) *Interpreter {
	controller := control.New(s)
	return &Interpreter{
		Session: s, Control: controller, Snapshot: snapshot.New(s, controller.Ended), Output: output, Congested: never,
		commands: commands, piped: map[string]pipedText{},
	}
}

func never() bool { return false }

// Commands returns the table.
func (in *Interpreter) Commands() []*Command { return in.commands }

// Find returns the command that has a name or alias, or nil.
func (in *Interpreter) Find(name string) *Command {
	for _, c := range slices.Backward(in.commands) { // users' commands are last, and win
		if c.Name == name || slices.Contains(c.Aliases, name) {
			return c
		}
	}
	return nil
}

// CommandOf returns the command that a line starts with, or nil.
func (in *Interpreter) CommandOf(line string) *Command {
	word, _ := CutWord(line)
	name, _, _ := strings.Cut(word, "/")
	return in.Find(name)
}

// Repeats reports whether an empty line at the prompt should run a line again.
func (in *Interpreter) Repeats(line string) bool {
	word, _ := CutWord(line)
	c := in.Find(word)
	return c != nil && c.Repeats
}

// reserved names cannot be redefined. The list never grows: a user's command keeps working when tlv gains one of its name.
var reserved = strings.Fields(`print p set sum min max whatis ptype examinemem x tls explain locate threads thread tr t label
	regs libraries dump stack bt backtrace frame f up down list l ls locals args break b trace watch condition cond
	breakpoints bp clear delete clearall continue c start run restart r next n step s stepout so finish
	step-instruction si stepi disassemble disass help h source config alias info i detach exit quit q`)

// Define adds a user's command, in place of any of the same name that is not reserved.
func (in *Interpreter) Define(c *Command) error {
	switch {
	case !identifier.MatchString(strings.ReplaceAll(c.Name, "-", "_")):
		return fault.Syntax.Errorf("%q cannot be a command's name: use letters, digits, - and _", c.Name)
	case slices.Contains(reserved, c.Name):
		return fault.Syntax.Errorf("%s is a built-in command; choose another name", c.Name)
	}
	if other := in.Find(c.Name); c.Shipped && other != nil && other.Group == FromUsers && !other.Shipped {
		return nil
	}
	c.Group = FromUsers
	in.commands = append(slices.DeleteFunc(slices.Clone(in.commands), func(other *Command) bool { return other.Name == c.Name }), c)
	return nil
}

// SetLabel defines or replaces a label, if check accepts its expression in the selected thread.
// A label that fails later shows only as a dash, so a mistake must be caught here.
func (in *Interpreter) SetLabel(name, text string, check func(*session.Scope, *expr.Expr) error) error {
	s := in.Session
	e, err := expr.Parse(text)
	switch {
	case err != nil:
		return err
	case e.Mutates():
		return fault.Syntax.Errorf("a label cannot assign")
	case !IsIdentifier(name):
		return fault.Syntax.Errorf("%q cannot be a label's name: use letters, digits and _", name)
	}
	// It is checked once it is in place, to catch one that uses itself.
	before := s.Labels
	others := slices.DeleteFunc(slices.Clone(before), func(l session.Label) bool { return l.Name == name })
	s.Labels = slices.Concat(others, []session.Label{{Name: name, Expr: e}})
	if err := check(s.In(s.Selected()), e); err != nil {
		s.Labels = before
		return err
	}
	return nil
}

// Execute runs one line. It shows results, and returns errors without showing them.
func (in *Interpreter) Execute(ctx context.Context, line string) error {
	return (&Call{Interpreter: in, Context: ctx}).Execute(line)
}

// Execute runs another line in this call's threads and frame.
func (c *Call) Execute(line string) error {
	word, args := CutWord(line)
	if word == "" || word[0] == '#' {
		return nil
	}
	if c.nesting >= maxNesting {
		return fault.Unsupported.Errorf("commands are nested more than %d deep; does a file or alias run itself?", maxNesting)
	}
	c.nesting++
	defer func() { c.nesting-- }()
	defer c.Session.Monitor.Watch(c.Context)()

	call := *c
	name, suffix, hasSuffix := strings.Cut(word, "/")
	call.Args, call.Suffix = args, suffix
	call.Command = c.Find(name)
	switch {
	case call.Command == nil:
		return c.Unknown(name)
	case hasSuffix && !call.Command.Formats:
		return fault.Syntax.Errorf("%s takes no /%s", name, suffix)
	}
	return call.run()
}

// ExecuteRest runs the line that ends this call's arguments, in the threads and frames that their start chose.
func (c *Call) ExecuteRest(line string) error {
	c.Prefix += c.Command.Name + " " + strings.TrimSuffix(c.Args, line)
	return c.Execute(line)
}

// RunCommand runs a command that need not be in the table, in this call's threads and frame.
func (c *Call) RunCommand(command *Command, args string) error {
	call := *c
	call.Command, call.Args, call.Suffix = command, args, ""
	return call.run()
}

func (c *Call) run() error {
	if c.Chosen && !c.Command.PerThread {
		return fault.Syntax.Errorf("%s does not act on threads; run it without `thread`", c.Command.Name)
	}
	if err := cmp.Or(c.Context.Err(), c.Prepare(c.Context, c.Command.Effect)); err != nil {
		return err
	}
	if c.Command.NoArgs && c.Args != "" {
		return c.UsageError()
	}
	if !c.Chosen && c.Command.AllThreads && c.Frames == nil {
		c.Threads = c.Session.Threads()
	} else if !c.Chosen {
		c.Threads = []backend.Thread{c.Session.Selected()}
	}
	c.Snapshot.Expect(c.Threads)
	return c.Command.Run(c)
}

// Prepare gets the target ready for work with the given effect. A command calls it itself
// only if it needs more than the table says.
func (in *Interpreter) Prepare(ctx context.Context, effect Effect) error {
	if effect >= Changes {
		if err := in.Snapshot.Once(); err != nil {
			return err
		}
	}
	switch effect {
	case Offline:
	case Runs:
		in.Snapshot.BeforeRun(ctx)
	default:
		return in.Snapshot.Ready(ctx)
	}
	return nil
}

// Unknown returns the error for a name that no command has.
func (in *Interpreter) Unknown(name string) error {
	for _, c := range in.commands {
		if value.Similar(c.Name, name) {
			return fault.Syntax.Errorf("unknown command %q; did you mean %s? `help` lists them all", name, c.Name)
		}
	}
	return fault.Syntax.Errorf("unknown command %q; `help` lists the commands", name)
}

// Outcome is the result of running some lines.
type Outcome struct {
	Err  error // the first failure, which has been shown
	Exit bool  // the session is over
}

// Run runs lines on one moment of the target, and shows their results and errors. A process that
// was running is running again afterwards, unless stayPaused is set.
func (in *Interpreter) Run(ctx context.Context, lines []string, stayPaused bool) (outcome Outcome) {
	if in.NoStop && len(lines) > 1 && in.Snapshot.Running() {
		return in.runEach(ctx, lines)
	}
	if in.nesting == 0 {
		clear(in.piped)
		in.announced = nil
	}
	commands, output := in.commands, in.Output
	err := in.Snapshot.Take(ctx, stayPaused && !in.NoStop, func(attempt *snapshot.Attempt) {
		in.commands = commands // an earlier attempt may have defined some
		defer func() { in.Output = output }()
		in.Output = deferredOutput{attempt, output}
		outcome = (&Call{Interpreter: in, Context: ctx}).ExecuteAll(lines)
	})
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		in.commands, outcome = commands, Outcome{}
	}
	outcome.Err = cmp.Or(outcome.Err, causeOf(in.showFailure("", err)))
	return outcome
}

func (in *Interpreter) runEach(ctx context.Context, lines []string) Outcome {
	var all Outcome
	for i := 0; i < len(lines) && !all.Exit && ctx.Err() == nil; i++ {
		outcome := in.Run(ctx, lines[i:i+1], false)
		all = Outcome{Err: cmp.Or(all.Err, outcome.Err), Exit: outcome.Exit}
	}
	return all
}

// ExecuteAll runs lines and shows their errors. One that fails does not stop the others.
func (c *Call) ExecuteAll(lines []string) Outcome {
	var outcome Outcome
	for _, line := range lines {
		err := c.Execute(line)
		outcome.Exit = errors.Is(err, ErrExit)
		if !outcome.Exit {
			err = c.showFailure(strings.TrimSpace(line), err)
		}
		outcome.Err = cmp.Or(outcome.Err, causeOf(err))
		if outcome.Exit || c.Context.Err() != nil && err != nil {
			break
		}
	}
	return outcome
}
