package tracee

import (
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// handle deals with one event: afterwards its thread is at rest, running again, or gone.
func (g *Group) handle(event ptrace.Event) error { return unlessGone(g.dispatch(event)) }

func (g *Group) dispatch(event ptrace.Event) error {
	t := g.threads[event.Thread]
	switch {
	case event.Kind == ptrace.Exited:
		return g.onExit(t, event)
	case event.Kind == ptrace.Signalled && t != nil && !t.stopped:
		return g.onSignal(t, event) // not consumed, so that the signal survives tlv's death
	}
	if err := event.Consume(); err != nil {
		return err
	}
	switch {
	case event.Kind == ptrace.Executed:
		return g.onExec(event.Thread)
	case event.Kind == ptrace.Exiting:
		return g.onExiting(t, event.Thread)
	case t == nil:
		return g.onStranger(event)
	case t.stopped:
		return nil
	case event.Kind == ptrace.Interrupted:
		return g.onInterrupt(t, event)
	case event.Kind == ptrace.SystemCall:
		return g.onCall(t)
	}
	return g.onClone(t, event.Kind == ptrace.Vforked)
}

// proceed sends a thread on at its pace. Any event cancels a request to stop, so it asks again.
func (g *Group) proceed(t *thread, signal int) error {
	if t.halting {
		if err := t.Interrupt(); err != nil {
			return err
		}
	}
	switch t.pace {
	case oneInstruction:
		return t.Step(signal)
	case toCallEntry, toCallExit:
		return t.ContinueToCall(signal)
	default:
		return t.Continue(signal)
	}
}

// resume sends on a thread that is at rest.
func (g *Group) resume(t *thread) error {
	signal := t.signal
	t.stopped, t.halting, t.signal = false, false, 0
	if t.jobStopped && t.pace == freely {
		// It reports at once whether job control still holds it.
		if err := t.Interrupt(); err != nil {
			return unlessGone(err)
		}
	}
	return unlessGone(g.proceed(t, signal))
}

// rest records that a thread has stopped by itself.
func (g *Group) rest(t *thread) { t.stopped, g.attention = true, true }

func (g *Group) report(t *thread, stop backend.Stop) {
	stop.Thread = int(t.Thread)
	g.pending = append(g.pending, stop)
	g.attention = true
}

func (g *Group) onInterrupt(t *thread, event ptrace.Event) error {
	t.jobStopped = event.Signal != 0
	if t.newborn {
		return g.onBirth(t)
	}
	if t.halting && g.controlled {
		// A trap that was raised just before the interruption is still queued. Running on
		// delivers it before any instruction.
		signals, err := t.PendingSignals()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(signals, raisedByProcessor) {
			return t.Continue(0)
		}
	}
	switch {
	case t.halting:
		g.rest(t) // one that stops late must catch up with the others' breakpoints
		return nil
	case t.jobStopped && t.pace == freely:
		return t.Listen()
	}
	return g.proceed(t, 0)
}

func (g *Group) onExiting(t *thread, id ptrace.Thread) error {
	if t != nil {
		if g.forget(t); int(id) == g.ReportExit {
			g.report(t, backend.Stop{Reason: backend.ThreadExited})
		}
	}
	if status, err := id.Message(); err == nil && t != nil && !t.guest {
		g.lastExit = backend.Stop{Signal: int(status & 0x7f), ExitCode: int(status >> 8 & 0xff)}
	}
	if int(id) == g.pid {
		return id.Continue(0) // it stays traced, to report how the process ends
	}
	return id.Detach(0)
}

func (g *Group) onExit(t *thread, event ptrace.Event) error {
	if t != nil {
		g.forget(t)
	}
	delete(g.unclaimed, event.Thread)
	if t != nil && !t.guest || int(event.Thread) == g.pid {
		g.lastExit = backend.Stop{Signal: event.Signal, ExitCode: event.ExitCode}
	}
	if int(event.Thread) == g.pid {
		g.exited, g.attention = true, true
		return nil // the process is for its parent to reap
	}
	return event.Consume()
}

// forget drops a thread that has ended or left.
func (g *Group) forget(t *thread) {
	delete(g.threads, t.Thread)
	g.pending = slices.DeleteFunc(g.pending, func(s backend.Stop) bool { return s.Thread == int(t.Thread) })
	// Someone may be waiting for it: a step, or its vfork parent.
	g.attention = g.attention || t.finishing || t.guest
}

func (g *Group) onExec(id ptrace.Thread) error {
	if int(id) != g.pid {
		if guest := g.threads[id]; guest != nil {
			g.forget(guest)
		}
		return id.Detach(0)
	}
	if !g.controlled {
		return errExecuted(g.pid)
	}
	for addr := range g.traps {
		_ = g.lift(addr) // only guests can still have the old memory
	}
	g.hardware, g.pending = nil, nil
	for _, t := range g.all() {
		if !t.guest {
			g.forget(t)
		}
	}
	_ = g.memory.Close()
	if err := g.memory.open(); err != nil {
		return Refusal(g.pid, 0, err)
	}
	t := g.add(id)
	t.followed = true
	g.report(t, backend.Stop{Reason: backend.Executed})
	return g.settle(t)
}

// settle takes a thread from inside a system call to rest, before its next instruction.
func (g *Group) settle(t *thread) error {
	t.pace, g.attention = freely, true
	if err := t.Interrupt(); err != nil {
		return err
	}
	t.halting = true
	if err := t.Continue(0); err != nil {
		return err
	}
	return g.awaitFully(t)
}
