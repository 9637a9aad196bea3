package tracee

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

const (
	// sweepInterval is how long one thread may keep tlv from looking at the others.
	sweepInterval = 10 * time.Millisecond
	// blockedLimit is the wait for a thread that sleeps uninterruptibly.
	blockedLimit = 500 * time.Millisecond
	// runnableLimit is the wait for a thread that only lacks a processor.
	runnableLimit = 20 * time.Second
)

// Stop seizes and stops every thread of a process. tids are those that it had a moment ago.
func (g *Group) Stop(ctx context.Context, memory *Memory, tids []int) error {
	g.pid, g.memory = memory.pid, memory
	for {
		before := len(g.threads)
		ended, err := g.seize(tids)
		if err != nil {
			return err
		}
		if g.HaltedAt.IsZero() {
			g.HaltedAt = time.Now()
		}
		grew := len(g.threads) > before
		if err := g.halt(ctx); err != nil {
			return err
		}
		if err := errors.Join(memory.Check(), ctx.Err()); err != nil {
			return err
		}
		// Stopped threads create no others, so if the count agrees, none is missing.
		// Threads that have ended can stay listed, but a listing may also skip live ones
		// while others exit, so they count only if they are still there.
		count, err := procfs.CountThreads(g.pid)
		if err != nil || g.exited {
			return errExited(g.pid)
		}
		if len(g.threads) > 0 && (count == len(g.threads) || !grew && count == len(g.threads)+g.stillListed(ended)) {
			return nil
		}
		if tids, err = procfs.Threads(g.pid); err != nil {
			return errExited(g.pid)
		}
	}
}

func (g *Group) stillListed(tids []int) int {
	return len(slices.DeleteFunc(tids, func(tid int) bool {
		_, err := procfs.ReadTask(g.pid, tid)
		return err != nil
	}))
}

// Visit stops some threads of a running process, each only for as long as visit takes.
func (g *Group) Visit(ctx context.Context, memory *Memory, tids []int, visit func(tid int)) error {
	const batchSize = 32 // small enough that no thread waits long for its turn
	g.pid, g.memory = memory.pid, memory
	visitStopped := func() {
		for _, t := range g.all() {
			if t.stopped {
				visit(int(t.Thread))
				_ = g.release(t) // it fails only for a thread that was killed
			}
		}
	}
	for batch := range slices.Chunk(tids, batchSize) {
		if _, err := g.seize(batch); err != nil {
			return err
		}
		if err := g.haltThen(ctx, visitStopped); err != nil {
			return err
		}
	}
	return memory.Check()
}

// seize traces threads without stopping them, and returns those that had ended.
func (g *Group) seize(tids []int) (ended []int, err error) {
	defer g.reapWhileSeizing(append(g.Threads(), tids...))()
	for _, tid := range tids {
		id := ptrace.Thread(tid)
		if g.threads[id] != nil {
			continue
		}
		switch err := id.Seize(); {
		case err == nil:
			g.add(id)
		case !procfs.Alive(g.pid, tid):
			ended = append(ended, tid)
		default:
			if err := g.memory.Check(); err != nil {
				return nil, err
			}
			return nil, Refusal(g.pid, tid, err)
		}
	}
	return ended, nil
}

// reapWhileSeizing breaks a deadlock in the kernel: seizing waits for an exec to finish, and
// the exec waits for the tracer to reap the threads that it has killed.
func (g *Group) reapWhileSeizing(tids []int) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(sweepInterval, func() {
		for {
			for _, tid := range tids {
				if event, ok, _ := ptrace.Thread(tid).Poll(); ok && event.Kind == ptrace.Exited && tid != g.pid {
					_ = event.Consume() // the tracer finds the thread gone either way
				}
			}
			select {
			case <-done:
				return
			case <-time.After(sweepInterval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}

// Refusal explains why a thread cannot be traced.
func Refusal(pid, tid int, cause error) error {
	if status, err := procfs.ReadStatus(tid); err == nil && status.Tracer != 0 {
		tracer, _ := procfs.ReadStatus(status.Tracer)
		task, _ := procfs.ReadTask(tracer.Process, tracer.Process)
		return fault.Failed.Errorf("process %d is already traced by %q (pid %d): detach that first", pid, task.Name, tracer.Process)
	}
	if !errors.Is(cause, os.ErrPermission) {
		return fault.Failed.Errorf("cannot trace process %d: %w", pid, cause)
	}
	return fault.Failed.Errorf("no permission to trace process %d: run tlv as root or with CAP_SYS_PTRACE "+
		"(in a container, --cap-add=SYS_PTRACE); for a process of your own, Yama's "+
		"/proc/sys/kernel/yama/ptrace_scope must otherwise be 0", pid)
}

// halt brings every thread to rest, except those that will not stop.
func (g *Group) halt(ctx context.Context) error { return g.haltThen(ctx, func() {}) }

// haltThen is halt, and calls progress whenever more threads may have stopped.
func (g *Group) haltThen(ctx context.Context, progress func()) error {
	start := time.Now()
	for {
		awaited := g.interrupt()
		if len(awaited) == 0 {
			return nil
		}
		for _, t := range awaited {
			if err := g.await(ctx, t, start, progress); err != nil {
				return err
			}
		}
		progress()
	}
}

// interrupt asks the running threads to stop, and returns those that it had not asked before.
func (g *Group) interrupt() []*thread {
	var asked []*thread
	for _, t := range g.threads {
		if !t.stopped && !t.halting {
			t.halting = true
			_ = t.Interrupt() // if it has gone, waiting for it says so
			asked = append(asked, t)
		}
	}
	return asked
}

// await handles a thread's events until it is at rest, gone, or given up on.
func (g *Group) await(ctx context.Context, t *thread, start time.Time, progress func()) error {
	for g.has(t) && !t.stopped {
		handled, err := g.next(ctx, t, progress)
		if err != nil {
			return err
		}
		if handled {
			continue
		}
		// A thread that was seized just as its exec ended has a new id, and no event.
		if err := g.memory.Check(); err != nil && !g.controlled {
			return err
		}
		task, err := procfs.ReadTask(g.pid, int(t.Thread))
		waited := time.Since(start)
		switch {
		case err == nil && task.State == 'Z' && int(t.Thread) == g.pid:
			g.forget(t) // a main thread's exit is reported only after all the others'
		case waited > runnableLimit || waited > blockedLimit && task.State == 'D':
			g.monitor.Warnf("%v; its registers and thread-locals cannot be read (its name is %q)", WillNotStop(int(t.Thread)), task.Name)
			return nil
		}
	}
	return nil
}

// next handles one event of t. If none comes soon, it handles the other threads' instead,
// since an exec or exit in t may be waiting for them.
func (g *Group) next(ctx context.Context, t *thread, progress func()) (handled bool, err error) {
	event, ok, err := t.Poll()
	if !ok && err == nil {
		progress()
		soon, cancel := context.WithTimeout(ctx, sweepInterval)
		defer cancel()
		event, err = g.Wait(soon, t.Thread)
	}
	switch {
	case err == nil:
		return true, g.handle(event)
	case errors.Is(err, syscall.ECHILD):
		g.forget(t)
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return false, g.sweep()
	}
	return false, fmt.Errorf("waiting for thread %d: %w", t.Thread, err)
}

func (g *Group) sweep() error {
	for _, t := range g.all() {
		if err := g.poll(t.Thread); err != nil {
			return err
		}
	}
	return nil
}

// poll handles a thread's event if it has a new one.
func (g *Group) poll(id ptrace.Thread) error {
	event, ok, err := id.Poll()
	if t := g.threads[id]; !ok || t != nil && t.stopped && event.Kind == ptrace.Signalled {
		return unlessGone(err)
	}
	return g.handle(event)
}
