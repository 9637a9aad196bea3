package tracee

import (
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

type thread struct {
	ptrace.Thread
	stopped    bool
	halting    bool // it is to stay stopped when it next stops
	jobStopped bool // by SIGSTOP or the like
	followed   bool
	starting   bool
	signal     int                // to deliver when it resumes
	fatal      backend.SignalInfo // that signal, if it will kill the process
	mode       mode
	mask       uint64 // its blocked signals when it last began to run freely
	stepped    bool   // the kernel will trap its next instruction too, even if tlv has died

	// A sharer is another process that shares this memory, and so its traps, as after vfork.
	sharer bool
	waitOn *thread // the vfork child that must exec or exit before this thread goes on

	passing   uint64 // a breakpoint that it must get past without another report
	call      uint64 // the system call instruction that it was stepped into
	finishing bool   // a step ends when that call does

	watches   []watch
	triggers  []ptrace.Trigger // as loaded in its debug registers
	writing   uint64           // arm64: where the write is that a watchpoint has held up
	unwatched bool             // its watchpoints are off, to let that write happen
}

// mode is how far a thread runs when it is resumed.
type mode int

const (
	freeRun mode = iota
	oneInstruction
	toCallEntry
	toCallExit
	toTrap // through a sequence that cannot be single-stepped
)

// proceed continues a thread in its mode. Any event cancels a request to stop, so it asks again.
func (t *thread) proceed(signal int) error {
	if t.halting {
		if err := t.Interrupt(); err != nil {
			return err
		}
	}
	t.stepped = t.mode == oneInstruction
	switch t.mode {
	case oneInstruction:
		return t.Step(signal)
	case toCallEntry, toCallExit:
		return t.ContinueToCall(signal)
	default:
		return t.Continue(signal)
	}
}

// resume continues a stopped thread.
func (t *thread) resume() error {
	signal := t.signal
	t.stopped, t.halting, t.signal, t.fatal = false, false, 0, ""
	if t.jobStopped && t.mode == freeRun {
		// It reports at once whether job control still holds it.
		if err := t.Interrupt(); err != nil {
			return unlessGone(err)
		}
	}
	return unlessGone(t.proceed(signal))
}
