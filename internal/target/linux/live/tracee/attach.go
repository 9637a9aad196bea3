package tracee

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// Stop seizes and stops every thread of a process. tids are those that it had a moment ago.
func (g *Group) Stop(ctx context.Context, memory *Memory, tids []int) error {
	g.process.pid, g.process.memory = memory.pid, memory
	memory.tracees = g.process.traced
	defer memory.SetStopped(true)
	for {
		before := len(g.process.threads)
		ended, err := g.process.seize(tids)
		if err != nil {
			return err
		}
		if g.HaltedAt.IsZero() {
			g.HaltedAt = time.Now()
		}
		grew := len(g.process.threads) > before
		if err := g.events.halt(ctx); err != nil {
			return err
		}
		if err := errors.Join(memory.Check(), ctx.Err()); err != nil {
			return err
		}
		// Stopped threads create no others, so if the count agrees, none is missing.
		// Threads that have ended can stay listed, but a listing may also skip live ones
		// while others exit, so they count only if they are still there.
		count, err := procfs.CountThreads(g.process.pid)
		if err != nil || g.stops.exited {
			return errExited(g.process.pid)
		}
		if len(g.process.threads) > 0 && (count == len(g.process.threads) || !grew && count == len(g.process.threads)+g.process.stillListed(ended)) {
			return nil
		}
		if tids, err = procfs.Threads(g.process.pid); err != nil {
			return errExited(g.process.pid)
		}
	}
}

// Visit stops some threads of a running process, each only for as long as visit takes.
func (g *Group) Visit(ctx context.Context, memory *Memory, tids []int, visit func(tid int)) error {
	const batchSize = 32 // small enough that no thread waits long for its turn
	g.process.pid, g.process.memory = memory.pid, memory
	visitStopped := func() {
		for _, t := range g.process.all() {
			if t.stopped {
				visit(int(t.Thread))
				_ = g.release(t) // it fails only for a thread that was killed
			}
		}
	}
	for batch := range slices.Chunk(tids, batchSize) {
		if _, err := g.process.seize(batch); err != nil {
			return err
		}
		if err := g.events.haltThen(ctx, visitStopped); err != nil {
			return err
		}
	}
	return memory.Check()
}

// Start starts a program in its own process group, and leaves it stopped by SIGSTOP before its
// first instruction. Go can only ask for the old kind of tracing, which cannot interrupt
// threads, so that stop bridges the gap until the program is seized.
func (g *Group) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	main := ptrace.Thread(cmd.Process.Pid)
	for {
		event, err := g.Wait(context.Background(), main)
		switch {
		case err != nil:
			return err
		case event.Kind == ptrace.Exited:
			return errExited(cmd.Process.Pid)
		case event.Signal == sigTrap:
			return main.Detach(sigStop)
		}
		if err := main.Continue(event.Signal); err != nil {
			return err
		}
	}
}

// RunToEntry takes a program from Start to its entry point, where its libraries are loaded.
func (g *Group) RunToEntry(ctx context.Context, memory *Memory) error {
	const atEntry = 9
	if err := errors.Join(g.Stop(ctx, memory, []int{memory.pid}), syscall.Kill(memory.pid, syscall.SIGCONT)); err != nil {
		return err
	}
	for {
		auxv, err := memory.Auxv()
		if err != nil {
			return err
		}
		if err := g.Traps.insert(auxv[atEntry]); err != nil {
			return err
		}
		stop, err := g.Continue(ctx)
		memory.Forget() // the loader has mapped the libraries meanwhile
		switch {
		case err != nil:
			return err
		case stop.Reason == backend.AtBreakpoint:
			return g.Traps.remove(stop.Addr)
		case stop.Reason == backend.Interrupted:
			return ctx.Err()
		case stop.Signal != 0:
			return fault.Failed.Errorf("it got signal %d (%v) before its entry point", stop.Signal, syscall.Signal(stop.Signal))
		case stop.Reason == backend.Exited:
			return fault.Failed.Errorf("it exited with status %d before its entry point: a library may be missing", stop.ExitCode)
		}
	}
}
