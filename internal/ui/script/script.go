// Package script runs Starlark scripts against a session.
//
// Package snapshot may run a script more than once. So a script can have side effects only
// through the interpreter, and its globals are frozen once it has run.
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/snapshot"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
)

// Limits that turn runaway recursion into an error.
const (
	maxCallDepth = 2000 // of Starlark functions
	maxNesting   = 32   // of scripts, commands and printers that call each other
	// checkEvery is how many steps a script takes between checks for Ctrl-C and depth.
	checkEvery = 500
)

// An engine is what all scripts of one interpreter share.
type engine struct {
	in          *command.Interpreter
	predeclared starlark.StringDict
	// running holds the entries into Starlark that have not returned, the innermost last.
	running []*entry
	// epoch changes whenever the target may have.
	epoch int
	// shipped holds the paths of the loaded scripts that come with tlv.
	shipped map[string]bool
	parsed  map[string]*expr.Expr
}

// An entry is one call from Go into Starlark.
type entry struct {
	thread *starlark.Thread
	// call is the command being run. A printer has none, and has its value's env instead.
	call *command.Call
	env  *value.Env
	// scope is set in a function of an expression, and in an allocator. They only read, and their caller has got the target ready.
	scope *session.Scope
	// failure is an error from a method that cannot return one to Starlark.
	failure error
	// keep holds the functions that were defined, to freeze them when the entry ends.
	keep []starlark.Value
	// What has been looked up since the target last changed: scopes by thread, types by name, and the selected thread's env.
	scopes map[int]*session.Scope
	types  map[string]*ctype.Type
	target *value.Env
}

// Install lets an interpreter's `source` run scripts.
func Install(in *command.Interpreter) {
	e := &engine{in: in, shipped: map[string]bool{}, parsed: map[string]*expr.Expr{}}
	e.predeclared = e.builtins()
	in.RunScript = e.runScript
}

func (e *engine) runScript(call *command.Call, path string, args []string) error {
	_, err := e.enter(&entry{call: call}, func(thread *starlark.Thread) (starlark.Value, error) {
		l := &loader{engine: e, loaded: map[source]starlark.StringDict{}}
		defer l.freeze()
		thread.Load = l.load
		globals, err := l.execute(thread, sourceAt(path))
		if err != nil {
			return nil, err
		}
		main, ok := globals["main"].(starlark.Callable)
		switch {
		case ok:
			return starlark.Call(thread, main, stringTuple(args), nil)
		case len(args) > 0:
			return nil, fault.Syntax.Errorf("%s has no main function to take the arguments", path)
		default:
			return starlark.None, nil
		}
	})
	return err
}

// defineCommands makes a command of each function named command_NAME.
func (e *engine) defineCommands(globals starlark.StringDict) error {
	for _, global := range globals.Keys() {
		name, isCommand := strings.CutPrefix(global, "command_")
		fn, isFunction := globals[global].(*starlark.Function)
		if !isCommand || !isFunction {
			continue
		}
		summary, details, _ := strings.Cut(strings.TrimSpace(fn.Doc()), "\n")
		err := e.in.Define(&command.Command{
			Name: name, Usage: usage(name, fn), Details: dedent(details),
			Summary: cmp.Or(strings.TrimSuffix(summary, "."), "Defined in "+fn.Position().Filename()),
			Effect:  command.Offline, PerThread: true, // the builtins pause the process when they need to
			Shipped: e.shipped[fn.Position().Filename()],
			Run:     func(call *command.Call) error { return e.runCommand(call, fn) },
		})
		if err != nil {
			return &located{where: place(fn.Position()), cause: err}
		}
	}
	return nil
}

func (e *engine) runCommand(call *command.Call, fn *starlark.Function) error {
	words := command.Words(call.Args)
	if takesLine(fn) {
		words = []string{call.Args}
	}
	if required, all := positional(fn); len(words) < required || len(words) > all && !fn.HasVarargs() {
		return call.UsageError()
	}
	_, err := e.enter(&entry{call: call}, func(thread *starlark.Thread) (starlark.Value, error) {
		return starlark.Call(thread, fn, stringTuple(words), nil)
	})
	return err
}

// takesLine reports whether a command wants its arguments as one string, by Delve's rule.
func takesLine(fn *starlark.Function) bool {
	if _, all := positional(fn); all != 1 || fn.NumParams() != 1 {
		return false
	}
	name, _ := fn.Param(0)
	return name == "args"
}

func positional(fn *starlark.Function) (required, all int) {
	all = fn.NumParams() - fn.NumKwonlyParams()
	for _, has := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if has {
			all--
		}
	}
	for required < all && fn.ParamDefault(required) == nil {
		required++
	}
	return required, all
}

func usage(name string, fn *starlark.Function) string {
	required, all := positional(fn)
	for i := range all {
		parameter, _ := fn.Param(i)
		parameter = strings.ToUpper(parameter)
		if i >= required {
			parameter = "[" + parameter + "]"
		}
		name += " " + parameter
	}
	if fn.HasVarargs() {
		name += " ..."
	}
	return name
}

// dedent removes the indentation that the lines of a doc string have in the source.
func dedent(text string) string {
	text = "\n" + strings.TrimLeft(text, "\n")
	margin := text[:len(text)-len(strings.TrimLeft(text, "\n \t"))]
	return strings.TrimSpace(strings.ReplaceAll(text, margin, "\n"))
}

func stringTuple(words []string) starlark.Tuple {
	tuple := make(starlark.Tuple, len(words))
	for i, word := range words {
		tuple[i] = starlark.String(word)
	}
	return tuple
}

// enter runs Starlark code on a thread of its own, and says where it failed.
func (e *engine) enter(en *entry, work func(*starlark.Thread) (starlark.Value, error)) (starlark.Value, error) {
	if len(e.running) >= maxNesting {
		return nil, fault.Unsupported.Errorf("scripts and printers are nested more than %d deep; does one call itself?", maxNesting)
	}
	en.thread = &starlark.Thread{Print: e.print, OnMaxSteps: e.check}
	en.thread.SetMaxExecutionSteps(checkEvery)
	e.running = append(e.running, en)
	if en.call != nil && en.scope == nil {
		e.changed()
	}
	defer func() {
		e.running = e.running[:len(e.running)-1]
		starlark.Tuple(en.keep).Freeze()
	}()
	result, err := work(en.thread)
	return result, cmp.Or(en.failure, locate(err))
}

func (e *engine) current() *entry { return e.running[len(e.running)-1] }

func (e *engine) context() context.Context {
	if call := e.current().call; call != nil {
		return call.Context
	}
	return e.in.Session.Monitor.Context()
}

func (e *engine) check(thread *starlark.Thread) {
	thread.SetMaxExecutionSteps(thread.Steps + checkEvery)
	if thread.CallStackDepth() > maxCallDepth {
		e.fail(fault.Unsupported.Errorf("calls are nested more than %d deep; is the recursion endless?", maxCallDepth))
	}
	e.fail(e.context().Err())
}

// fail ends the running script before its next step, unless err is nil.
func (e *engine) fail(err error) {
	if en := e.current(); err != nil && en.failure == nil {
		en.failure = inStack(en.thread.CallStack(), err)
		en.thread.Cancel(err.Error())
	}
}

// command returns the running command, once the target is ready for work with an effect.
func (e *engine) command(effect command.Effect) (*command.Call, error) {
	switch en := e.current(); {
	case en.call == nil:
		return nil, fault.Unsupported.Errorf("a printer can only read its value and what that leads to")
	case en.scope == nil:
		return en.call, en.call.Prepare(en.call.Context, effect)
	case effect != command.Reads:
		return nil, errOnlyReads
	default:
		return en.call, nil
	}
}

var errOnlyReads = fault.Unsupported.Errorf("a function in an expression, or an allocator, can only read; it cannot emit, assign, define or run commands")

// callIn calls a function that reads the target as a command does, in the middle of any other work.
func (e *engine) callIn(scope *session.Scope, work func(*starlark.Thread) (starlark.Value, error)) (starlark.Value, error) {
	call := &command.Call{Interpreter: e.in, Context: e.in.Session.Monitor.Context(), Threads: []backend.Thread{scope.Thread}}
	return e.enter(&entry{call: call, env: scope.Env(), scope: scope}, work)
}

// define gets ready to keep a function of the running script, and reports whether that script comes with tlv.
func (e *engine) define(fn starlark.Callable) (shipped bool, err error) {
	if _, err := e.command(command.Offline); err != nil {
		return false, err
	}
	en := e.current()
	en.keep = append(en.keep, fn)
	e.changed()
	return en.thread.CallStackDepth() > 1 && e.shipped[en.thread.CallFrame(1).Pos.Filename()], nil
}

// env returns the target, for values that a script makes from nothing.
func (e *engine) env() *value.Env {
	en := e.current()
	if s := e.in.Session; en.env == nil && en.target == nil {
		en.target = s.In(s.Selected()).Env()
	}
	return cmp.Or(en.env, en.target)
}

// prepare gets the target ready to be read. For a printer, its caller has done that.
func (e *engine) prepare() error {
	if e.current().call == nil {
		return nil
	}
	_, err := e.command(command.Reads)
	return err
}

// endsScript reports whether an error is one that no script may catch.
func endsScript(err error) bool {
	return errors.Is(err, snapshot.ErrRepeated) || errors.Is(err, command.ErrExit) || fault.CodeOf(err) == fault.Interrupted
}

// warnf warns the user about the line of the script that is running.
func (e *engine) warnf(format string, args ...any) {
	where := append(placesOf(e.current().thread.CallStack()), "script")[0]
	e.in.Session.Monitor.Warnf("%s: %s", where, fmt.Sprintf(format, args...))
}
