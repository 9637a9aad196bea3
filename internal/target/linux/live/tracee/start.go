package tracee

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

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
		auxv, err := procfs.Auxv(g.process.pid)
		if err != nil {
			return err
		}
		if err := g.traps.insert(auxv[atEntry]); err != nil {
			return err
		}
		stop, err := g.Continue(ctx)
		switch {
		case err != nil:
			return err
		case stop.Reason == backend.AtBreakpoint:
			return g.traps.remove(stop.Addr)
		case stop.Reason == backend.Interrupted:
			return ctx.Err()
		case stop.Signal != 0:
			return fault.Failed.Errorf("it got signal %d (%v) before its entry point", stop.Signal, syscall.Signal(stop.Signal))
		case stop.Reason == backend.Exited:
			return fault.Failed.Errorf("it exited with status %d before its entry point: a library may be missing", stop.ExitCode)
		}
	}
}
