package tracee

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

const (
	// pollInterval is how long one thread may keep tlv from looking at the others.
	pollInterval = 10 * time.Millisecond
	// blockedLimit is the wait for a thread that sleeps uninterruptibly.
	blockedLimit = 500 * time.Millisecond
	// runnableLimit is the wait for a thread that only lacks a processor.
	runnableLimit = 20 * time.Second
)

// halt stops every thread, except those that will not stop.
func (d *dispatcher) halt(ctx context.Context) error { return d.haltThen(ctx, func() {}) }

// haltThen is halt, and calls progress whenever more threads may have stopped.
func (d *dispatcher) haltThen(ctx context.Context, progress func()) error {
	start := time.Now()
	for {
		awaited := d.process.interrupt()
		if len(awaited) == 0 {
			return nil
		}
		for _, t := range awaited {
			if err := d.await(ctx, t, start, progress); err != nil {
				return err
			}
		}
		progress()
	}
}

// await handles a thread's events until it is stopped, gone, or given up on.
func (d *dispatcher) await(ctx context.Context, t *thread, start time.Time, progress func()) error {
	for d.process.has(t) && !t.stopped {
		handled, err := d.next(ctx, t, progress)
		if err != nil {
			return err
		}
		if handled {
			continue
		}
		// A thread that was seized just as its exec ended has a new id, and no event.
		if err := d.process.memory.Check(); err != nil && !d.controlled {
			return err
		}
		task, err := procfs.ReadTask(d.process.pid, int(t.Thread))
		waited := time.Since(start)
		switch {
		case err == nil && task.State == 'Z' && int(t.Thread) == d.process.pid:
			d.stops.forget(t) // a main thread's exit is reported only after all the others'
		case waited > runnableLimit || waited > blockedLimit && task.State == 'D':
			d.process.monitor.Warnf("%v; its registers and thread-locals cannot be read (its name is %q)", WillNotStop(int(t.Thread)), task.Name)
			return nil
		}
	}
	return nil
}

// awaitFully waits for a thread that is in the middle of something, however long a page fault
// takes. One that spins, as a sequence can while it waits for a stopped thread, is interrupted.
func (d *dispatcher) awaitFully(t *thread) error {
	start := time.Now()
	for d.process.has(t) && !t.stopped {
		if _, err := d.next(context.Background(), t, func() {}); err != nil {
			return err
		}
		if t.mode == toTrap && !t.halting && !t.stopped && time.Since(start) > blockedLimit {
			t.halting = true
			_ = t.Interrupt() // if it has gone, waiting for it says so
		}
	}
	return nil
}

// next handles one event of t. If none comes soon, it handles the other threads' instead,
// since an exec or exit in t may be waiting for them.
func (d *dispatcher) next(ctx context.Context, t *thread, progress func()) (handled bool, err error) {
	event, ok, err := t.Poll()
	if !ok && err == nil {
		progress()
		soon, cancel := context.WithTimeout(ctx, pollInterval)
		defer cancel()
		event, err = d.process.tracer.Wait(soon, t.Thread)
	}
	switch {
	case err == nil:
		return true, d.handle(event)
	case errors.Is(err, syscall.ECHILD):
		d.stops.forget(t)
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return false, d.pollAll()
	}
	return false, fmt.Errorf("waiting for thread %d: %w", t.Thread, err)
}

func (d *dispatcher) handleAny(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err // a stream of signals would otherwise keep Wait from looking
	}
	event, err := d.process.tracer.Wait(ctx, ptrace.Any)
	if errors.Is(err, syscall.ECHILD) {
		d.stops.exited, d.stops.stopAll = true, true // its main thread had exited before tlv came
		return nil
	}
	if err != nil {
		return err
	}
	return d.handle(event)
}

func (d *dispatcher) pollAll() error {
	for _, t := range d.process.all() {
		if err := d.poll(t.Thread); err != nil {
			return err
		}
	}
	return nil
}

// poll handles a thread's event if it has a new one.
func (d *dispatcher) poll(id ptrace.Thread) error {
	event, ok, err := id.Poll()
	if t := d.process.threads[id]; !ok || t != nil && t.stopped && event.Kind == ptrace.Signalled {
		return unlessGone(err)
	}
	return d.handle(event)
}

// stoppedThread returns a thread that is stopped, or says why it is not.
func (d *dispatcher) stoppedThread(tid int) (*thread, error) {
	t := d.process.threads[ptrace.Thread(tid)]
	if t != nil && !t.stopped {
		if err := d.poll(t.Thread); err != nil {
			return nil, err
		}
	}
	switch {
	case t == nil || t.sharer || !d.process.has(t):
		return nil, NoThread(d.process.pid, tid)
	case !t.stopped:
		return nil, WillNotStop(tid)
	}
	return t, nil
}
