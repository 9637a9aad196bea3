// Package tracee stops, runs and steps the threads of one process with ptrace.
//
// A stopped thread is always "at rest": interrupted between instructions, at one of tlv's own
// traps, or about to receive a signal that it holds. Every other event is dealt with and left
// behind at once, so no trap is ever pending and no signal depends on tlv staying alive.
package tracee

import (
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// Group is the threads that tlv traces in one process, from seizing them to releasing them.
// Its methods must run inside Do, except Release, Threads, Exited, Hide and WriteMemory.
type Group struct {
	*ptrace.Tracer
	pid     int
	memory  *Memory
	monitor *monitor.Monitor
	threads map[ptrace.Thread]*thread

	// PreferHardware puts breakpoints in debug registers for as long as those last.
	PreferHardware bool
	// ReportNewThreads stops the process before each new thread's first instruction.
	ReportNewThreads bool
	// ReportExit is a thread whose end stops the process, or 0.
	ReportExit int
	// HaltedAt is when Stop first asked a thread to stop.
	HaltedAt time.Time

	controlled bool           // whether the threads report clones, forks and exits
	pending    []backend.Stop // not yet reported
	attention  bool           // a thread has come to rest by itself, so all must stop
	lastExit   backend.Stop
	exited     bool
	unclaimed  map[ptrace.Thread]bool // new processes whose parent has not reported them yet

	traps    map[uint64][]byte // the bytes that each trap instruction replaced
	hardware []uint64          // breakpoints in debug registers
}

type thread struct {
	ptrace.Thread
	stopped    bool
	halting    bool // it is to stay stopped when it next comes to rest
	jobStopped bool // by SIGSTOP or the like
	followed   bool
	newborn    bool
	signal     int // to deliver when it resumes
	pace       pace

	// A guest is another process that shares this memory, and so its traps, as after vfork.
	guest  bool
	waitOn *thread // the vfork child that must exec or exit before this thread goes on

	passing   uint64 // a breakpoint that it must get past without another report
	call      uint64 // the system call instruction that it was stepped into
	finishing bool   // a step ends when that call does

	watches  []watch
	triggers []ptrace.Trigger // as loaded in its debug registers
	writing  uint64           // arm64: where the write is that a watchpoint has held up
	muted    bool             // its watchpoints are off, to let that write happen
}

// pace is how far a thread runs when it is resumed.
type pace int

const (
	freely pace = iota
	oneInstruction
	toCallEntry
	toCallExit
	toTrap // through a sequence that cannot be single-stepped
)

// New returns a Group that traces nothing yet.
func New(mon *monitor.Monitor) (*Group, error) {
	tracer, err := ptrace.New()
	if err != nil {
		return nil, fault.Unsupported.Errorf("%w", err)
	}
	return &Group{
		Tracer: tracer, monitor: mon,
		threads: map[ptrace.Thread]*thread{}, unclaimed: map[ptrace.Thread]bool{}, traps: map[uint64][]byte{},
	}, nil
}

// Threads lists the process's threads, the main one first.
func (g *Group) Threads() []int {
	tids := make([]int, 0, len(g.threads))
	for _, t := range g.threads {
		if !t.guest {
			tids = append(tids, int(t.Thread))
		}
	}
	return procfs.Sorted(g.pid, tids)
}

// Exited reports whether the process has ended.
func (g *Group) Exited() bool { return g.exited }

// all returns a list that stays as it is while threads come and go.
func (g *Group) all() []*thread { return slices.Collect(maps.Values(g.threads)) }

func (g *Group) has(t *thread) bool { return g.threads[t.Thread] == t }

func (g *Group) add(id ptrace.Thread) *thread {
	t := &thread{Thread: id}
	g.threads[id] = t
	return t
}

// resting returns a thread that is stopped, or says why it is not.
func (g *Group) resting(tid int) (*thread, error) {
	t := g.threads[ptrace.Thread(tid)]
	if t != nil && !t.stopped {
		if err := g.poll(t.Thread); err != nil {
			return nil, err
		}
	}
	switch {
	case t == nil || t.guest || !g.has(t):
		return nil, NoThread(g.pid, tid)
	case !t.stopped:
		return nil, WillNotStop(tid)
	}
	return t, nil
}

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

// Release lets the threads go, and ends the Group.
func (g *Group) Release() error {
	// Ending the tracer frees the threads that never stopped, which nothing else can.
	defer g.Close()
	return g.Do(g.LetGo)
}

// LetGo removes every breakpoint and watchpoint, and detaches from the threads that are stopped.
func (g *Group) LetGo() error {
	var errs []error
	for child := range g.unclaimed {
		errs = append(errs, g.releaseChild(child))
	}
	for addr := range g.traps {
		errs = append(errs, g.lift(addr))
	}
	g.hardware = nil
	for _, t := range g.all() {
		errs = append(errs, unlessGone(g.release(t)))
	}
	return errors.Join(errs...)
}

func (g *Group) release(t *thread) error {
	t.watches = nil
	if !t.stopped && len(t.triggers) > 0 {
		if _, err := g.resting(int(t.Thread)); err != nil && g.has(t) {
			return fault.Failed.Errorf("%w; it keeps its debug registers, and SIGTRAP will end the process if they fire", err)
		}
	}
	delete(g.threads, t.Thread)
	if !t.stopped {
		return nil
	}
	return errors.Join(g.loadTriggers(t), t.Detach(t.signal))
}
