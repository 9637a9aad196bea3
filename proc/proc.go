// Package proc reads thread-locals, and whatever they lead to, from a running process, a
// core file, or a program that it launches. It runs no code in the target.
//
// [Attach], [OpenCore] and [Launch] give a [Target]. A [Thread] of the target evaluates C and
// C++ expressions, and the resulting [Value] can be read or walked further.
//
// An attached process runs, except between [Target.Pause] and [Target.Resume], and briefly
// within [Snapshot] and [Target.Command]. It can be read all the same, though what changes during a read
// may be torn. A launched process is stopped until [Target.Continue] or [Target.Resume].
// Continue returns with the process paused, however it was opened.
//
// A Target, with its threads and values, is not safe for concurrent use.
package proc

import (
	"cmp"
	"context"
	"io"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/snapshot"
	"github.com/tlv/tlv/internal/target/linux/live"
)

// The reasons why there is no value, for [errors.Is]. Their texts are the codes of tlv's JSON.
var (
	ErrNoSymbol     = reason("no-symbol")     // nothing has that name
	ErrAmbiguous    = reason("ambiguous")     // several things have that name
	ErrNotAllocated = reason("not-allocated") // this thread has no copy yet
	ErrNotReady     = reason("not-ready")     // thread-local storage is not set up yet
	ErrOptimizedOut = reason("optimized-out") // the compiler or linker dropped it
	ErrUnreadable   = reason("unreadable")    // not mapped, not in the core, or damaged
	ErrMissingFile  = reason("missing-file")  // a file is absent, or has another build ID
	ErrUnsupported  = reason("unsupported")   // tlv or this kind of target cannot do it
	ErrSyntax       = reason("syntax")        // the expression or command is malformed
)

func reason(code string) error { return fault.Code(code) }

// Options says how to open a target. A nil *Options is the same as a zero one.
type Options struct {
	// Sysroot is the target's root folder, with its libraries and its usr/lib/debug.
	// For an attached process the default is that process's own root.
	Sysroot string
	// DebugDirs are more places to find executables, libraries and debug files, by build ID.
	DebugDirs []string
	// Warn, if not nil, receives each warning once.
	Warn func(message string)
	// Nonblocking is for Attach. No thread is ever stopped or traced, so another debugger may hold the
	// process. Values can be torn, also within [Snapshot]. What needs registers, a pause or a write
	// fails with [ErrUnsupported], and a thread-local of a thread that has ended with [ErrUnreadable].
	Nonblocking bool

	// The rest is for Launch, and means what it does in os/exec.
	Dir            string
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Attach opens a running process, and leaves it running.
func Attach(pid int, options *Options) (*Target, error) {
	return newTarget(opener(options).Attach(pid))
}

// OpenCore opens a core file of any supported architecture. If executable is empty, it looks
// for the one that the core names.
func OpenCore(executable, core string, options *Options) (*Target, error) {
	return OpenCoreContext(context.Background(), executable, core, options)
}

// OpenCoreContext is like [OpenCore], but gives up when ctx ends. Unpacking a compressed core takes time.
func OpenCoreContext(ctx context.Context, executable, core string, options *Options) (*Target, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o := opener(options)
	defer o.Monitor.Watch(ctx)()
	return newTarget(o.Core(executable, core))
}

// Launch starts a program, stopped at its entry point with its libraries loaded. The
// arguments are those after the program's name.
func Launch(path string, args []string, options *Options) (*Target, error) {
	program := live.Command{Path: path, Args: args}
	if o := options; o != nil {
		program.Dir, program.Env, program.Stdin, program.Stdout, program.Stderr = o.Dir, o.Env, o.Stdin, o.Stdout, o.Stderr
	}
	return newTarget(opener(options).Launch(program))
}

func opener(o *Options) open.Options {
	if o == nil {
		o = &Options{}
	}
	return open.Options{Sysroot: o.Sysroot, DebugDirs: o.DebugDirs, Nonblocking: o.Nonblocking, Monitor: monitor.New(warner(o.Warn))}
}

// warner is a display that shows no progress.
type warner func(string)

func (warner) Progress(string, uint64, uint64) {}
func (warner) EndProgress()                    {}

func (w warner) Warn(message string) {
	if w != nil {
		w(message)
	}
}

// Snapshot runs read on one moment of the target, and returns its result. A running process is paused only
// while the memory that read needs is copied, and is running again afterwards.
//
// To learn what is needed, Snapshot may call read up to three times, and returns the last result.
// So read must have no effect but its result and [Value.Set], and must pass on errors that it
// does not expect. A [Value] reads the target anew when it is used, so return plain Go data.
// Everything that read does with the target gives up when ctx ends.
func Snapshot[T any](ctx context.Context, t *Target, read func() (T, error)) (T, error) {
	return cancelable(ctx, t, func() (result T, err error) {
		s := t.interpreter.Snapshot
		failure := s.Take(ctx, false, func(*snapshot.Attempt) {
			result, err = *new(T), s.Ready(ctx)
			if err == nil {
				result, err = read()
			}
		})
		if failure != nil {
			return *new(T), failure
		}
		return result, err
	})
}

// cancelable runs work, and interrupts whatever it does on the target when ctx ends.
func cancelable[T any](ctx context.Context, t *Target, work func() (T, error)) (result T, err error) {
	if t.closed {
		return result, errClosed
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	defer t.session.Monitor.Watch(ctx)()
	result, err = work()
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return result, err
}
