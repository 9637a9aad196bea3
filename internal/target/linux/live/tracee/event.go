package tracee

import (
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// dispatcher waits for ptrace events and handles them.
type dispatcher struct {
	process     *process
	stops       *stopQueue
	traps       *traps
	breakpoints *breakpoints
	children    *children
	options     *Options
	controlled  bool // whether the threads report clones, forks and exits
}

// handle deals with one event: afterwards its thread is stopped, running again, or gone.
func (d *dispatcher) handle(event ptrace.Event) error { return unlessGone(d.dispatch(event)) }

func (d *dispatcher) dispatch(event ptrace.Event) error {
	t := d.process.threads[event.Thread]
	switch {
	case event.Kind == ptrace.Exited:
		return d.onExit(t, event)
	case event.Kind == ptrace.Signalled && t != nil && !t.stopped:
		return d.onSignal(t, event) // not consumed, so that the signal survives tlv's death
	case event.Kind == ptrace.Interrupted && d.options.Brief && t != nil && t.halting && !t.stopped:
		return d.onInterrupt(t, event) // detaching takes the event away, which saves a system call
	}
	if err := event.Consume(); err != nil {
		return err
	}
	switch {
	case event.Kind == ptrace.Executed:
		return d.onExec(event.Thread)
	case event.Kind == ptrace.Exiting:
		return d.onExiting(t, event.Thread)
	case t == nil:
		return d.onUnknownThread(event)
	case t.stopped:
		return nil
	case event.Kind == ptrace.Interrupted:
		return d.onInterrupt(t, event)
	case event.Kind == ptrace.SystemCall:
		return d.onCall(t)
	}
	return d.onClone(t, event.Kind == ptrace.Vforked)
}

func (d *dispatcher) onInterrupt(t *thread, event ptrace.Event) error {
	t.jobStopped = event.Signal != 0
	if t.starting {
		return d.onFirstStop(t)
	}
	if t.halting && d.controlled {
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
		d.stops.markStopped(t) // one that stops late must catch up with the others' breakpoints
		return nil
	case t.jobStopped && t.mode == freeRun:
		return t.Listen()
	}
	return t.proceed(0)
}

func (d *dispatcher) onExiting(t *thread, id ptrace.Thread) error {
	if t != nil {
		if d.stops.forget(t); int(id) == d.options.ReportExit {
			d.stops.report(t, backend.Stop{Reason: backend.ThreadExited})
		}
	}
	if status, err := id.Message(); err == nil && t != nil && !t.sharer {
		d.stops.lastExit = backend.Stop{Signal: int(status & 0x7f), ExitCode: int(status >> 8 & 0xff)}
	}
	if int(id) == d.process.pid {
		return id.Continue(0) // it stays traced, to report how the process ends
	}
	return id.Detach(0)
}

func (d *dispatcher) onExit(t *thread, event ptrace.Event) error {
	if t != nil {
		d.stops.forget(t)
	}
	delete(d.children.unreported, event.Thread)
	if t != nil && !t.sharer || int(event.Thread) == d.process.pid {
		d.stops.lastExit = backend.Stop{Signal: event.Signal, ExitCode: event.ExitCode}
	}
	if int(event.Thread) == d.process.pid {
		d.stops.exited, d.stops.stopAll = true, true
		return nil // the process is for its parent to reap
	}
	return event.Consume()
}

func (d *dispatcher) onExec(id ptrace.Thread) error {
	if int(id) != d.process.pid {
		if sharer := d.process.threads[id]; sharer != nil {
			d.stops.forget(sharer)
		}
		return id.Detach(0)
	}
	if !d.controlled {
		return errExecuted(d.process.pid)
	}
	for addr := range d.traps.original {
		_ = d.traps.remove(addr) // only sharers can still have the old memory
	}
	d.breakpoints.hardware, d.stops.pending = nil, nil
	for _, t := range d.process.all() {
		if !t.sharer {
			d.stops.forget(t)
		}
	}
	_ = d.process.memory.Close()
	if err := d.process.memory.open(); err != nil {
		return Refusal(d.process.pid, 0, err)
	}
	d.process.memory.SetStopped(true)
	t := d.process.add(id)
	t.followed = true
	d.stops.report(t, backend.Stop{Reason: backend.Executed})
	return d.stopAfterCall(t)
}

// stopAfterCall takes a thread out of a system call, and stops it before its next instruction.
func (d *dispatcher) stopAfterCall(t *thread) error {
	t.mode, d.stops.stopAll = freeRun, true
	if err := t.Interrupt(); err != nil {
		return err
	}
	t.halting = true
	if err := t.Continue(0); err != nil {
		return err
	}
	return d.awaitFully(t)
}

// stopQueue holds the stops that have yet to be reported.
type stopQueue struct {
	process  *process
	pending  []backend.Stop
	stopAll  bool // a thread has stopped by itself, so all must stop
	lastExit backend.Stop
	exited   bool
}

// markStopped records that a thread has stopped by itself.
func (q *stopQueue) markStopped(t *thread) { t.stopped, q.stopAll = true, true }

func (q *stopQueue) report(t *thread, stop backend.Stop) {
	stop.Thread = int(t.Thread)
	q.pending = append(q.pending, stop)
	q.stopAll = true
}

// take returns a pending stop. A thread that is shown at an address does not hit it again.
func (q *stopQueue) take(i int) backend.Stop {
	stop := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)
	t := q.process.threads[ptrace.Thread(stop.Thread)]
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

func (q *stopQueue) exit() backend.Stop {
	stop := q.lastExit
	stop.Reason, stop.Thread = backend.Exited, q.process.pid
	return stop
}

// forget drops a thread that has ended or left.
func (q *stopQueue) forget(t *thread) {
	delete(q.process.threads, t.Thread)
	q.pending = slices.DeleteFunc(q.pending, func(s backend.Stop) bool { return s.Thread == int(t.Thread) })
	// Someone may be waiting for it: a step, or its vfork parent.
	q.stopAll = q.stopAll || t.finishing || t.sharer
}
