package tracee

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/tlv/tlv/internal/target/backend"
)

// Continue runs all threads until something happens or ctx ends.
func (g *Group) Continue(ctx context.Context) (backend.Stop, error) {
	for {
		switch {
		case g.stops.exited:
			return g.stops.exit(), nil
		case len(g.stops.pending) > 0:
			return g.stops.take(0), nil
		case ctx.Err() != nil && len(g.process.ids()) > 0:
			return backend.Stop{Reason: backend.Interrupted, Thread: g.process.ids()[0]}, nil
		}
		if err := g.round(ctx, func(*thread) bool { return true }); err != nil {
			return backend.Stop{}, err
		}
	}
}

// StepInstruction runs one instruction, or one load-exclusive sequence, of one thread. If that
// raises a signal with a handler, or is a system call that one interrupts, it ends in the handler.
func (g *Group) StepInstruction(ctx context.Context, tid int) (backend.Stop, error) {
	t, err := g.events.stoppedThread(tid)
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
		i := slices.IndexFunc(g.stops.pending, func(s backend.Stop) bool { return s.Thread == tid || s.Reason == backend.Executed })
		switch {
		case g.stops.exited:
			return g.stops.exit(), nil
		case i >= 0:
			return g.stops.take(i), nil
		case !g.process.has(t):
			return g.Continue(ctx) // it has ended, so what happens next is up to the others
		case ctx.Err() != nil:
			return backend.Stop{Reason: backend.Interrupted, Thread: tid}, nil
		}
		if err := unlessGone(g.advance(ctx, t)); err != nil {
			return backend.Stop{}, err
		}
	}
}

// advance takes a thread toward the end of its step, and reports the step once it is complete.
func (g *Group) advance(ctx context.Context, t *thread) (err error) {
	reported := len(g.stops.pending)
	switch {
	case !t.stopped:
	case t.waitOn != nil:
		t.mode = toCallExit
	case t.signal != 0:
		err = g.stepper.enterHandler(t)
	default:
		err = g.stepper.step(t)
	}
	switch {
	case unlessGone(err) != nil || !g.process.has(t):
		return err
	case err != nil || !t.stopped || t.mode == toCallExit:
		return g.round(ctx, func(other *thread) bool { return other == t || other.sharer })
	case t.writing != 0:
		return g.stepper.finishWrite(t)
	case len(g.stops.pending) == reported && t.signal == 0:
		g.stops.report(t, backend.Stop{Reason: backend.Stepped})
	}
	return nil
}

// control makes the threads report everything that running them takes.
func (g *Group) control() error {
	g.events.controlled = true
	for _, t := range g.process.threads {
		if t.stopped && !t.followed {
			if err := unlessGone(t.Follow()); err != nil {
				return err
			}
			t.followed = true
		}
	}
	return nil
}

// round runs the chosen threads until one stops by itself, and stops all again.
func (g *Group) round(ctx context.Context, chosen func(*thread) bool) error {
	const eventsPerPoll = 32
	err := g.start(chosen)
	for events := 1; err == nil && !g.stops.stopAll; events++ {
		// The kernel always looks at the same thread first, so a stream of signals to that
		// one would hide the others' events.
		if events%eventsPerPoll == 0 {
			err = g.events.pollAll()
		} else {
			err = g.events.handleAny(ctx)
		}
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	return errors.Join(err, g.finishRound())
}

// start resumes the chosen threads, unless getting them past breakpoints produces a stop.
func (g *Group) start(chosen func(*thread) bool) error {
	if err := g.control(); err != nil {
		return err
	}
	reported, held := len(g.stops.pending), false
	g.stops.stopAll = true // nothing may run on while a trap is removed
	for _, t := range g.process.ready(chosen) {
		if err := unlessGone(g.stepper.pass(t)); err != nil {
			return err
		}
		held = held || t.writing != 0
	}
	g.stops.stopAll = held || len(g.stops.pending) > reported || g.stops.exited
	if err := errors.Join(g.control(), g.Breakpoints.loadAllTriggers()); err != nil || g.stops.stopAll {
		return err
	}
	ready := g.process.ready(chosen)
	if g.Breakpoints.any() {
		if err := g.process.noteMasks(ready); err != nil {
			return err
		}
	}
	for _, t := range ready {
		if err := t.resume(); err != nil {
			return err
		}
	}
	return nil
}

// finishRound stops all threads, and completes what they were in the middle of.
func (g *Group) finishRound() error {
	g.stops.stopAll = true
	if err := g.events.halt(context.Background()); err != nil {
		return err
	}
	for _, t := range g.process.all() {
		if t.writing != 0 && g.process.has(t) {
			if err := unlessGone(g.stepper.finishWrite(t)); err != nil {
				return err
			}
		}
	}
	// With no thread left, the process is about to exit or to finish an exec.
	for !g.stops.exited && len(g.process.ids()) == 0 {
		if err := g.events.handleAny(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

// Kill ends the process.
func (g *Group) Kill() error {
	if err := unlessGone(syscall.Kill(g.process.pid, syscall.SIGKILL)); err != nil {
		return err
	}
	for !g.stops.exited {
		if err := g.events.handleAny(context.Background()); err != nil {
			return err
		}
	}
	return nil
}
