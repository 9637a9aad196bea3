// Package tracee stops, runs and steps the threads of one process with ptrace.
//
// A stopped thread was interrupted between instructions, is at one of tlv's own traps, or is about
// to receive a signal. Every other event is handled at once, so no trap is ever pending and no
// signal depends on tlv staying alive.
package tracee

import (
	"errors"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// Group is the threads that tlv traces in one process, from seizing them to releasing them.
// Its methods must run inside Do, except Release, Threads, Exited and Traps.Hide.
type Group struct {
	*ptrace.Tracer
	Options
	// HaltedAt is when Stop first asked a thread to stop.
	HaltedAt time.Time

	// Each part uses only those before it.
	process     *process
	stops       *stopQueue
	Traps       *traps
	Breakpoints *breakpoints
	children    *children
	events      *dispatcher
	stepper     *stepper
}

// Options may change whenever the process is stopped.
type Options struct {
	PreferHardware   bool // put breakpoints in debug registers while any are free
	ReportNewThreads bool // stop before each new thread's first instruction
	Brief            bool // the threads are released straight from their first stop
	ReportExit       int  // a thread whose end stops the process, or 0
}

// New returns a Group that traces nothing yet.
func New(mon *monitor.Monitor) (*Group, error) {
	tracer, err := ptrace.New()
	if err != nil {
		return nil, fault.Unsupported.Errorf("%w", err)
	}
	g := &Group{Tracer: tracer, process: &process{tracer: tracer, monitor: mon, threads: map[ptrace.Thread]*thread{}}}
	g.stops = &stopQueue{process: g.process}
	g.Traps = &traps{g.process, map[uint64][]byte{}}
	g.Breakpoints = &breakpoints{g.process, g.stops, g.Traps, &g.Options, nil}
	g.children = &children{g.process, g.Traps, map[ptrace.Thread]bool{}}
	g.events = &dispatcher{g.process, g.stops, g.Traps, g.Breakpoints, g.children, &g.Options, false}
	g.stepper = &stepper{g.process, g.stops, g.Traps, g.Breakpoints, g.events}
	return g, nil
}

// Threads lists the process's threads, the main one first.
func (g *Group) Threads() []int { return g.process.ids() }

// FatalSignal returns the signal that a stopped thread is about to kill the process with, if any.
func (g *Group) FatalSignal(tid int) backend.SignalInfo {
	if t := g.process.threads[ptrace.Thread(tid)]; t != nil && t.signal == t.fatal.Number() {
		return t.fatal
	}
	return ""
}

// Exited reports whether the process has ended.
func (g *Group) Exited() bool { return g.stops.exited }

// NoThread is the error for a thread that a process does not have.
func NoThread(pid, tid int) error {
	return fault.Unreadable.Errorf("process %d has no thread %d: it may have exited", pid, tid)
}

// WillNotStop is the error for a thread that does not answer a request to stop.
func WillNotStop(tid int) error {
	return fault.Unreadable.Errorf("thread %d does not stop: it is waiting in the kernel, for a device or a vfork child", tid)
}

// unlessGone drops the error for a thread that was killed: its exit is the next event.
func unlessGone(err error) error {
	if errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.ECHILD) {
		return nil
	}
	return err
}

// Release detaches from the threads, and ends the Group.
func (g *Group) Release() error {
	// Ending the tracer frees the threads that never stopped, which nothing else can.
	defer g.Close()
	return g.Do(g.Detach)
}

// Detach removes every breakpoint and watchpoint, and detaches from the threads that are stopped.
func (g *Group) Detach() error {
	var errs []error
	for child := range g.children.unreported {
		errs = append(errs, g.children.releaseChild(child))
	}
	for addr := range g.Traps.original {
		errs = append(errs, g.Traps.remove(addr))
	}
	g.Breakpoints.hardware = nil
	for _, t := range g.process.all() {
		errs = append(errs, unlessGone(g.release(t)))
	}
	if memory := g.process.memory; memory != nil {
		memory.SetStopped(false)
	}
	return errors.Join(errs...)
}

func (g *Group) release(t *thread) error {
	t.watches = nil
	if !t.stopped && len(t.triggers) > 0 {
		if _, err := g.events.stoppedThread(int(t.Thread)); err != nil && g.process.has(t) {
			return fault.Failed.Errorf("%w; it keeps its debug registers, and SIGTRAP will end the process if they fire", err)
		}
	}
	delete(g.process.threads, t.Thread)
	if !t.stopped {
		return nil
	}
	return errors.Join(g.Breakpoints.loadTriggers(t), t.Detach(t.signal))
}
