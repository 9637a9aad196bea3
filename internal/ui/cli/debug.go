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
		return command.ReadLines(path)
	}
	_, err := script.Read(path)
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
			outcome.Exit = outcome.Exit || a.stdout.err != nil
			return outcome
		}
		a.initialize(in, guard)
		var failed bool
		switch {
		case len(a.steps) > 0:
			failed = run(lines, false).Err != nil
		case isTerminal(os.Stdin):
			err = prompt(in, guard, run)
		default:
			failed, err = repl.Pipe(os.Stdin, run)
		}
		if err == nil && failed {
			return errFailed
		}
		return err
	})
}

// withSession opens a target for use, and closes it however tlv ends.
func (a *app) withSession(open func() (*session.Session, error), use func(*session.Session, *guard) error) (err error) {
	guard := newGuard(a.Monitor)
	defer func() { err = errors.Join(err, guard.close()) }()
	var s *session.Session
	guard.run(func(context.Context) {
		s, err = open()
		if err == nil {
			guard.onClose(s.Close)
		}
	})
	if err != nil {
		return err
	}
	return use(s, guard)
}

func (a *app) interpreter(s *session.Session, output view.Output) *command.Interpreter {
	in := builtin.New(s, output)
	in.NoStop = a.noStop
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
	in.Output = view.NewPage(os.Stderr, os.Stderr)
	guard.run(func(ctx context.Context) { in.Run(ctx, []string{"source " + strconv.Quote(path)}, false) })
	in.Output = output
}

func prompt(in *command.Interpreter, guard *guard, run repl.Runner) error {
	if !in.NoStop {
		var err error
		guard.run(func(ctx context.Context) { err = in.Snapshot.Pause(ctx) })
		if err != nil {
			return err
		}
	}
	editor := repl.NewEditor(configPath("history"), func(line string) (completions []string) {
		guard.run(func(context.Context) { completions = in.Complete(line) })
		return completions
	})
	guard.onClose(editor.Close)
	guard.ignoreIdleInterrupts()
	return editor.Loop(run, in.Repeats)
}

// configPath returns "" if the user has no folder for configuration.
func configPath(name string) string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "tlv", name)
}
