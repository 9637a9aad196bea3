package tracee

import (
	"context"
	"errors"
	"time"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
)

// step runs one instruction or sequence of a thread, past any breakpoint there, while the other
// threads stay stopped. Signals stay queued meanwhile. It takes a system call only as far as
// the kernel's door, and leaves the thread running in it, since the call may block.
func (g *Group) step(t *thread) error {
	regs, err := t.general()
	if err != nil {
		return err
	}
	pc := regs.NextPC()
	systemCall, exits := disasm.For(Host).StepOver(pc, g.code(pc))
	switch {
	case systemCall:
		t.pace = toCallEntry
	case exits != nil:
		t.pace = toTrap
	default:
		t.pace = oneInstruction
	}
	undo, err := g.clearPath(pc, exits)
	if err == nil {
		err = g.runMasked(t)
	}
	err = errors.Join(err, undo())
	entered := t.pace == toCallExit
	t.pace = freely
	if err != nil || !g.has(t) || !t.stopped {
		return err
	}
	if entered {
		t.pace, t.call, t.passing = toCallExit, pc, 0
		return errors.Join(g.loadTriggers(t), g.resume(t))
	}
	// A watchpoint can end the step before the instruction is complete.
	if regs, err = t.general(); err == nil && (regs.PC() != pc || exits == nil && t.writing == 0) {
		t.passing = 0
	}
	return err
}

// clearPath lifts the traps from pc to the last of a sequence's exits, and plants traps at those.
func (g *Group) clearPath(pc uint64, exits []uint64) (undo func() error, err error) {
	end := pc + 1
	if exits != nil {
		end = exits[len(exits)-1]
	}
	var lifted, planted []uint64
	for addr := pc; addr < end; addr++ {
		if g.traps[addr] != nil {
			err = errors.Join(err, g.lift(addr))
			lifted = append(lifted, addr)
		}
	}
	for _, addr := range exits {
		if g.traps[addr] == nil && addr != pc {
			err = errors.Join(err, g.plant(addr))
			planted = append(planted, addr)
		}
	}
	return func() (err error) {
		for _, addr := range planted {
			err = errors.Join(err, g.lift(addr))
		}
		for _, addr := range lifted {
			err = errors.Join(err, g.plant(addr))
		}
		if g.memory.Check() != nil {
			return nil // the program was killed, and its traps went with it
		}
		return err
	}, err
}

// runMasked runs a thread at its pace with all but faults blocked. A handler that ran first
// would return to the same breakpoint, and make one hit look like two.
func (g *Group) runMasked(t *thread) error {
	mask, err := t.SignalMask()
	if err != nil {
		return err
	}
	if err := errors.Join(g.loadTriggers(t), t.SetSignalMask(mask|^faultSignals)); err != nil {
		return errors.Join(err, t.SetSignalMask(mask))
	}
	err = errors.Join(g.resume(t), g.awaitFully(t))
	if t.signal != 0 {
		mask &^= signalBit(t.signal) // as the kernel does for a fault
	}
	return errors.Join(err, t.SetSignalMask(mask))
}

// awaitFully waits for a thread that is in the middle of something, however long a page fault
// takes. One that spins, as a sequence can while it waits for a stopped thread, is interrupted.
func (g *Group) awaitFully(t *thread) error {
	start := time.Now()
	for g.has(t) && !t.stopped {
		if _, err := g.next(context.Background(), t, func() {}); err != nil {
			return err
		}
		if t.pace == toTrap && !t.halting && !t.stopped && time.Since(start) > blockedLimit {
			t.halting = true
			_ = t.Interrupt() // if it has gone, waiting for it says so
		}
	}
	return nil
}

// enterHandler delivers the signal that a thread holds, and stops at the handler's start.
func (g *Group) enterHandler(t *thread) error {
	t.pace = oneInstruction
	err := errors.Join(g.loadTriggers(t), g.resume(t), g.awaitFully(t))
	t.pace = freely
	return err
}

// onCall handles the entry to and exit from a system call that is being stepped.
func (g *Group) onCall(t *thread) error {
	if t.pace == toCallEntry {
		t.pace, t.stopped = toCallExit, true
		return nil
	}
	regs, err := t.general()
	if err != nil {
		return err
	}
	restarting := regs.Restarting()
	if restarting {
		t.passing = t.call // starting again is not another hit
	}
	switch {
	case !t.finishing:
		t.pace, t.halting = freely, t.halting || g.attention
		return g.proceed(t, 0)
	case restarting && !t.halting:
		return g.resumeCall(t)
	case !restarting:
		t.finishing = false
		g.report(t, backend.Stop{Reason: backend.Stepped})
	}
	return g.settle(t)
}

// resumeCall lets a thread take the signal that broke off its stepped system call. It comes
// to rest holding a signal that has a handler, or else at the call again.
func (g *Group) resumeCall(t *thread) error {
	undo, err := g.clearPath(t.call+1, []uint64{t.call})
	t.pace, g.attention = toTrap, true
	err = errors.Join(err, g.proceed(t, 0), g.awaitFully(t), undo())
	t.pace = freely
	return err
}
