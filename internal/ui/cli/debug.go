package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/builtin"
	"github.com/tlv/tlv/internal/ui/command/triage"
	"github.com/tlv/tlv/internal/ui/repl"
	"github.com/tlv/tlv/internal/ui/script"
	"github.com/tlv/tlv/internal/ui/view"
)

// A step is one -c or -x. They run in the order in which they are given.
type step struct {
	text   string
	isFile bool
}

type stepFlag struct {
	steps  *[]step
	isFile bool
}

func (stepFlag) String() string { return "" }
func (stepFlag) Type() string   { return "string" }

func (f stepFlag) Set(text string) error {
	*f.steps = append(*f.steps, step{text, f.isFile})
	return nil
}

// batch returns the lines that -c and -x stand for. It reads the files before any target is opened.
func (a *app) batch() ([]string, error) {
	var lines []string
	for _, s := range a.steps {
		if !s.isFile {
			lines = append(lines, strings.Split(s.text, "\n")...)
			continue
		}
		inFile, err := linesFor(command.ScriptFor(s.text))
		if err != nil {
			return nil, err
		}
		lines = append(lines, inFile...)
	}
	return lines, nil
}

func linesFor(path string) ([]string, error) {
	if !command.IsScript(path) {
		return command.ReadLines(path, command.ReadText)
	}
	_, err := script.Read(path, command.ReadText)
	return []string{"source " + strconv.Quote(path)}, err
}

// debug opens a target and runs commands on it: from the flags, a pipe, or the prompt.
func (a *app) debug(open func() (*session.Session, error)) error {
	lines, err := a.batch()
	if err != nil {
		return err
	}
	return a.withSession(open, func(s *session.Session, guard *guard) error {
		in := a.interpreter(s, a.output())
		run := func(lines []string, stayPaused bool) (outcome command.Outcome) {
			guard.run(func(ctx context.Context) { outcome = in.Run(ctx, lines, stayPaused) })
			outcome.Exit = outcome.Exit || a.streams.stdout.Err() != nil
			return outcome
		}
		a.initialize(in, guard)
		var failed bool
		switch {
		case guard.wasInterrupted() && (len(a.steps) > 0 || !isTerminal(os.Stdin)):
			failed = true
		case len(a.steps) > 0:
			failed = run(lines, false).Err != nil
		case isTerminal(os.Stdin):
			err = a.prompt(in, guard, run)
		default:
			failed, err = repl.Pipe(os.Stdin, run, guard.lastInterrupt)
		}
		if err == nil && failed {
			return errFailed
		}
		return err
	})
}

// withSession opens a target for use, and closes it however tlv ends.
func (a *app) withSession(open func() (*session.Session, error), use func(*session.Session, *guard) error) (err error) {
	guard := a.guard
	defer func() { err = errors.Join(err, guard.close()) }()
	var s *session.Session
	guard.run(func(ctx context.Context) {
		s, err = open()
		if err == nil {
			guard.onClose(s.Close)
			a.streams.session, err = s, ctx.Err()
		}
	})
	if err != nil {
		return err
	}
	return use(s, guard)
}

func (a *app) interpreter(s *session.Session, output view.Output) *command.Interpreter {
	in := builtin.New(s, output)
	in.NoStop, in.Congested = a.noStop || a.Nonblocking, a.streams.congested
	script.Install(in)
	return in
}

// initialize runs the user's init file. What it shows goes to standard error, and its
// failures do not count, so that it cannot change what a script gets from tlv.
func (a *app) initialize(in *command.Interpreter, guard *guard) {
	path := configPath("init")
	if _, err := os.Stat(path); a.noInit || errors.Is(err, fs.ErrNotExist) {
		return
	}
	output := in.Output
	in.Output = a.aside()
	guard.run(func(ctx context.Context) { in.Run(ctx, []string{"source " + strconv.Quote(path)}, false) })
	in.Output = output
}

func (a *app) prompt(in *command.Interpreter, guard *guard, run repl.Runner) error {
	var hint string
	guard.run(func(ctx context.Context) {
		defer in.Session.Monitor.Watch(ctx)()
		hint = script.Hint(in)
	})
	if hint != "" {
		a.aside().Show(view.Message(hint))
	}
	// In the background, taking over the terminal stops tlv. So this comes before the pause.
	editor := repl.NewEditor(configPath("history"), func(line string) (completions []string) {
		guard.run(func(context.Context) { completions = in.Complete(line) })
		return completions
	})
	guard.onClose(editor.Close)
	if !in.NoStop {
		var err error
		guard.run(func(ctx context.Context) { err = in.Snapshot.Pause(ctx) })
		if err != nil {
			return err
		}
	}
	guard.ignoreIdleInterrupts()
	guard.run(func(context.Context) { triage.Banner(in) })
	guard.streams.catchUp()
	return editor.Loop(func(lines []string, stayPaused bool) command.Outcome {
		outcome := run(lines, stayPaused)
		if !outcome.Exit {
			guard.streams.catchUp() // the editor writes to the terminal by itself
		}
		outcome.Exit = outcome.Exit || guard.streams.stdout.Err() != nil
		return outcome
	}, in.Repeats)
}

// configPath returns "" if the user has no folder for configuration.
func configPath(name string) string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "tlv", name)
}
