package tracee

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// Continue runs all threads until something happens or ctx ends.
func (g *Group) Continue(ctx context.Context) (backend.Stop, error) {
	for {
		switch {
		case g.exited:
			return g.exit(), nil
		case len(g.pending) > 0:
			return g.take(0), nil
		case ctx.Err() != nil && len(g.Threads()) > 0:
			return backend.Stop{Reason: backend.Interrupted, Thread: g.Threads()[0]}, nil
		}
		if err := g.round(ctx, func(*thread) bool { return true }); err != nil {
			return backend.Stop{}, err
		}
	}
}

// StepInstruction runs one instruction, or one load-exclusive sequence, of one thread. If that
// raises a signal with a handler, or is a system call that one interrupts, it ends in the handler.
func (g *Group) StepInstruction(ctx context.Context, tid int) (backend.Stop, error) {
	t, err := g.resting(tid)
	if err != nil {
		return backend.Stop{}, err
	}
	if err := g.control(); err != nil {
		return backend.Stop{}, err
	}
	t.finishing = true
	defer func() { t.finishing = false }()
	for {
		// What the thread had yet to report comes first, since the step would make it stale.
		i := slices.IndexFunc(g.pending, func(s backend.Stop) bool { return s.Thread == tid || s.Reason == backend.Executed })
		switch {
		case g.exited:
			return g.exit(), nil
		case i >= 0:
			return g.take(i), nil
		case !g.has(t):
			return g.Continue(ctx) // it has ended, so what happens next is up to the others
		case ctx.Err() != nil:
			return backend.Stop{Reason: backend.Interrupted, Thread: tid}, nil
		}
		if err := unlessGone(g.advance(ctx, t)); err != nil {
			return backend.Stop{}, err
		}
	}
}

// advance takes a thread towards the end of its step, and reports the step once it is complete.
func (g *Group) advance(ctx context.Context, t *thread) (err error) {
	reported := len(g.pending)
	switch {
	case !t.stopped:
	case t.waitOn != nil:
		t.pace = toCallExit
	case t.signal != 0:
		err = g.enterHandler(t)
	default:
		err = g.step(t)
	}
	switch {
	case unlessGone(err) != nil || !g.has(t):
		return err
	case err != nil || !t.stopped || t.pace == toCallExit:
		return g.round(ctx, func(other *thread) bool { return other == t || other.guest })
	case t.writing != 0:
		return g.finishWrite(t)
	case len(g.pending) == reported && t.signal == 0:
		g.report(t, backend.Stop{Reason: backend.Stepped})
	}
	return nil
}

func (g *Group) stepping() bool {
	for _, t := range g.threads {
		if t.finishing {
			return true
		}
	}
	return false
}

func (g *Group) exit() backend.Stop {
	stop := g.lastExit
	stop.Reason, stop.Thread = backend.Exited, g.pid
	return stop
}

// take hands out a pending stop. A thread that is shown at an address does not hit it again.
func (g *Group) take(i int) backend.Stop {
	stop := g.pending[i]
	g.pending = slices.Delete(g.pending, i, i+1)
	t := g.threads[ptrace.Thread(stop.Thread)]
	switch stop.Reason {
	case backend.AtBreakpoint:
		t.passing = stop.Addr
	case backend.Stepped:
		if regs, err := t.general(); err == nil {
			t.passing = regs.PC()
		}
	}
	return stop
}

// control makes the threads report everything that running them takes.
func (g *Group) control() error {
	g.controlled = true
	for _, t := range g.threads {
		if t.stopped && !t.followed {
			if err := unlessGone(t.Follow()); err != nil {
				return err
			}
			t.followed = true
		}
	}
	return nil
}

// round runs the chosen threads until one needs attention, and brings all to rest again.
func (g *Group) round(ctx context.Context, chosen func(*thread) bool) error {
	const eventsPerSweep = 32
	err := g.start(chosen)
	for events := 1; err == nil && !g.attention; events++ {
		// The kernel always looks at the same thread first, so a stream of signals to that
		// one would hide the others' events.
		if events%eventsPerSweep == 0 {
			err = g.sweep()
		} else {
			err = g.handleAny(ctx)
		}
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return errors.Join(err, g.conclude())
}

// start resumes the chosen threads, unless getting them past breakpoints gives news already.
func (g *Group) start(chosen func(*thread) bool) error {
	if err := g.control(); err != nil {
		return err
	}
	reported, held := len(g.pending), false
	g.attention = true // nothing may run on while a trap is lifted
	for _, t := range g.ready(chosen) {
		if err := unlessGone(g.pass(t)); err != nil {
			return err
		}
		held = held || t.writing != 0
	}
	g.attention = held || len(g.pending) > reported || g.exited
	if err := errors.Join(g.control(), g.loadAllTriggers()); err != nil || g.attention {
		return err
	}
	for _, t := range g.ready(chosen) {
		if err := g.resume(t); err != nil {
			return err
		}
	}
	return nil
}

// ready lists the chosen threads that can be resumed.
func (g *Group) ready(chosen func(*thread) bool) []*thread {
	return slices.DeleteFunc(g.all(), func(t *thread) bool {
		if t.waitOn != nil && !g.has(t.waitOn) {
			t.waitOn = nil
		}
		return !t.stopped || t.waitOn != nil || !chosen(t)
	})
}

// pass steps a thread over the breakpoint that it was reported at.
func (g *Group) pass(t *thread) error {
	if t.passing == 0 || !g.has(t) || t.signal != 0 {
		return nil
	}
	regs, err := t.general()
	if err != nil {
		return err
	}
	if regs.NextPC() != t.passing || !g.breaksAt(t.passing) {
		t.passing = 0
		return nil
	}
	return g.step(t)
}

func (g *Group) handleAny(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err // a stream of signals would otherwise keep Wait from looking
	}
	event, err := g.Wait(ctx, ptrace.Any)
	if errors.Is(err, syscall.ECHILD) {
		g.exited, g.attention = true, true // its main thread had exited before tlv came
		return nil
	}
	if err != nil {
		return err
	}
	return g.handle(event)
}

// conclude stops all threads, and completes what they were in the middle of.
func (g *Group) conclude() error {
	g.attention = true
	if err := g.halt(context.Background()); err != nil {
		return err
	}
	for _, t := range g.all() {
		if t.writing != 0 && g.has(t) {
			if err := unlessGone(g.finishWrite(t)); err != nil {
				return err
			}
		}
	}
	// With no thread left, the process is about to exit or to finish an exec.
	for !g.exited && len(g.Threads()) == 0 {
		if err := g.handleAny(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

// Kill ends the process.
func (g *Group) Kill() error {
	if err := unlessGone(syscall.Kill(g.pid, syscall.SIGKILL)); err != nil {
		return err
	}
	for !g.exited {
		if err := g.handleAny(context.Background()); err != nil {
			return err
		}
	}
	return nil
}
