package cli

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/tlv/tlv/internal/base/monitor"
)

// graceTime is how long a command may take to notice Ctrl-C, or that tlv is ending.
const graceTime = 3 * time.Second

// A guard turns Ctrl-C into the end of the running command, and makes sure that tlv ends
// only after the target has been detached with its breakpoints removed.
type guard struct {
	monitor *monitor.Monitor
	streams *streams
	busy    chan struct{} // holds a token while the target is in use
	// all is the parent of every command's context, and abort ends it.
	all   context.Context
	abort context.CancelFunc

	// close closes the target. release first takes it from the running command, for good.
	close, release func() error
	exiting        sync.Once

	mu          sync.Mutex
	command     *runningCommand // nil between commands
	interrupted time.Time       // by the latest Ctrl-C
	interactive bool
	closers     []func() error
}

type runningCommand struct {
	ctx      context.Context
	cancel   context.CancelFunc
	finished chan struct{}
	overdue  bool // it has not noticed Ctrl-C in time
}

// newGuard takes over the standard streams and the signals.
func newGuard() *guard {
	g := &guard{busy: make(chan struct{}, 1)}
	g.all, g.abort = context.WithCancel(context.Background())
	g.streams = newStreams(g)
	g.monitor = monitor.New(newDisplay(g.streams.stderr))
	g.close = sync.OnceValue(g.runClosers)
	g.release = sync.OnceValue(func() error {
		g.abort()
		select {
		case g.busy <- struct{}{}:
		case <-time.After(graceTime):
		}
		return g.close()
	})
	monitor.OnCrash(g.beforeCrash)
	g.watchSignals()
	return g
}

// onClose adds a closer. They run in this order, so that the target does not wait for a terminal or a file.
func (g *guard) onClose(closer func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closers = append(g.closers, closer)
}

func (g *guard) runClosers() (err error) {
	g.mu.Lock()
	closers := g.closers
	g.interactive = false
	g.mu.Unlock()
	for _, closer := range closers {
		err = errors.Join(err, closer())
	}
	return err
}

// ignoreIdleInterrupts keeps tlv running after a Ctrl-C that comes between commands.
func (g *guard) ignoreIdleInterrupts() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.interactive = true
}

// run gives work the target, and a context that Ctrl-C ends.
func (g *guard) run(work func(context.Context)) {
	g.busy <- struct{}{}
	defer monitor.Protect()()
	ctx, cancel := context.WithCancel(g.all)
	command := &runningCommand{ctx: ctx, cancel: cancel, finished: make(chan struct{})}
	g.setCommand(command)
	restore := g.monitor.Watch(ctx)
	defer func() {
		restore()
		g.setCommand(nil)
		cancel()
		close(command.finished)
		<-g.busy
	}()
	work(ctx)
}

func (g *guard) setCommand(command *runningCommand) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.command = command
}

// context returns the context of the running command, if there is one.
func (g *guard) context() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.command == nil {
		return g.all
	}
	return g.command.ctx
}

// lastInterrupt returns the zero time if there has been no Ctrl-C.
func (g *guard) lastInterrupt() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.interrupted
}

func (g *guard) wasInterrupted() bool { return !g.lastInterrupt().IsZero() }

// interrupt ends the running command. It ends tlv if there is none, or if the command does not notice.
// At the prompt only the latter counts, and takes another Ctrl-C.
func (g *guard) interrupt() {
	g.mu.Lock()
	command, interactive := g.command, g.interactive
	fatal := command == nil && !interactive || command != nil && command.overdue
	g.interrupted = time.Now()
	g.mu.Unlock()
	if fatal {
		g.exit(statusInterrupted)
	}
	if command == nil {
		return
	}
	command.cancel()
	select {
	case <-command.finished:
		return
	case <-time.After(graceTime):
	}
	if !interactive {
		g.exit(statusInterrupted)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	command.overdue = true
	g.streams.printError(errors.New("the command does not end; press Ctrl-C again to leave tlv"))
}

// exit releases the target and ends tlv, whatever is running. The first caller's status counts.
func (g *guard) exit(status int) {
	g.exiting.Do(func() {
		g.wrapUp(nil)
		os.Exit(status)
	})
}

// awaitExit does not return if a signal or a crash is ending tlv, whose status must be the one that counts.
func (g *guard) awaitExit() { g.exiting.Do(func() {}) }

func (g *guard) wrapUp(reason error) {
	if err := errors.Join(reason, g.release()); err != nil {
		g.streams.printError(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), graceTime)
	defer cancel()
	g.streams.flush(ctx)
}

// beforeCrash releases the target, and explains the one fault that is not a bug in tlv: a read from
// a mapped file that has been truncated.
func (g *guard) beforeCrash(cause any) {
	g.exiting.Do(func() {
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			g.wrapUp(errors.New("a file was truncated while tlv had it open; run tlv again"))
			os.Exit(statusFailed)
		}
		g.wrapUp(nil)
	})
}
