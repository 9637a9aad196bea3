package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/base/monitor"
)

// graceTime is how long a command may take to notice that tlv is ending.
const graceTime = 3 * time.Second

// fatalSignals are those that would end a Go program, apart from Ctrl-C.
var fatalSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGILL, syscall.SIGTRAP,
	syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSYS, syscall.Signal(16), // STKFLT, which not every system names
}

// A guard turns Ctrl-C into the end of the running command, and makes sure that any other
// signal ends tlv only after the target has been detached with its breakpoints removed.
type guard struct {
	monitor *monitor.Monitor
	busy    chan struct{} // holds a token while the target is in use

	mu          sync.Mutex
	cancel      context.CancelFunc // of the running command
	interactive bool
	closers     []func() error
	ending      syscall.Signal // the signal that is ending tlv, or 0
	close       func() error
}

func newGuard(mon *monitor.Monitor) *guard {
	g := &guard{monitor: mon, busy: make(chan struct{}, 1)}
	g.close = sync.OnceValue(func() (err error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, closer := range slices.Backward(g.closers) {
			err = errors.Join(err, closer())
		}
		// The command that the signal cut short may get here first.
		if g.ending != 0 {
			if err != nil {
				printError(err)
			}
			os.Exit(128 + int(g.ending))
		}
		return err
	})
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, append(fatalSignals, os.Interrupt)...)
	// With this, a closed pipe is an error from Write, and does not kill tlv.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go g.watch(signals)
	return g
}

func (g *guard) onClose(closer func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closers = append(g.closers, closer)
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
	ctx, cancel := context.WithCancel(context.Background())
	g.setCancel(cancel)
	restore := g.monitor.Watch(ctx)
	defer func() {
		restore()
		g.setCancel(nil)
		cancel()
		<-g.busy
	}()
	debug.SetPanicOnFault(true)
	defer g.exitOnFault()
	work(ctx)
}

// exitOnFault explains the one fault that is not a bug in tlv: a read from a mapped file that has been truncated.
func (g *guard) exitOnFault() {
	cause := recover()
	if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
		printError(errors.Join(errors.New("a file was truncated while tlv had it open; run tlv again"), g.close()))
		os.Exit(statusFailed)
	}
	if cause != nil {
		panic(cause)
	}
}

func (g *guard) setCancel(cancel context.CancelFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel = cancel
}

func (g *guard) watch(signals <-chan os.Signal) {
	for received := range signals {
		number, _ := received.(syscall.Signal)
		g.mu.Lock()
		cancel := g.cancel
		fatal := received != os.Interrupt || cancel == nil && !g.interactive
		if fatal {
			g.ending = number
		}
		g.mu.Unlock()
		if cancel != nil {
			cancel()
		}
		if !fatal {
			continue
		}
		select {
		case g.busy <- struct{}{}:
		case <-time.After(graceTime):
		}
		_ = g.close() // it returns only if all was closed before the signal came
		os.Exit(128 + int(number))
	}
}
