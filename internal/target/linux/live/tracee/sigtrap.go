package tracee

import (
	"math/bits"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// The kernel forces the SIGTRAP of a breakpoint, watchpoint or step on a thread. If the thread blocks
// it, the kernel unblocks it; if it is blocked or ignored, the kernel also resets its action. A tracer
// can put a mask back, but only code in the process could do that for an action.

const trapBit uint64 = 1 << (sigTrap - 1)

// lookAtTrapAction notes SIGTRAP's action before threads run, and warns if the next trap will reset it.
func (p *process) lookAtTrapAction(t *thread) procfs.Status {
	status, _ := procfs.ReadStatus(int(t.Thread))
	p.catchesTrap = status.Caught&trapBit != 0
	if status.Ignored&trapBit != 0 {
		p.monitor.Warnf("process %d ignores SIGTRAP, and the kernel undoes that at the first breakpoint, watchpoint or step: "+
			"from then on a SIGTRAP ends the process", p.pid)
	}
	return status
}

// noteMasks records the masks of threads that are about to run freely toward a trap.
func (p *process) noteMasks(threads []*thread) error {
	if len(threads) == 0 {
		return nil
	}
	p.lookAtTrapAction(threads[0])
	for _, t := range threads {
		t.mask, _ = t.SignalMask() // it fails only for a thread that was killed
		if err := t.checkNoTrapWaits(); err != nil {
			return err
		}
		if p.catchesTrap && t.mask&trapBit != 0 {
			p.monitor.Warnf("process %d has a handler for SIGTRAP, and a thread that blocks it: if such a thread hits a breakpoint "+
				"or watchpoint, the kernel removes the handler, and from then on a SIGTRAP ends the process", p.pid)
		}
	}
	return nil
}

// checkNoTrapWaits refuses to run a thread toward a trap that the kernel would merge with the
// program's own blocked SIGTRAP, and deliver.
func (t *thread) checkNoTrapWaits() error {
	if t.mask&trapBit == 0 {
		return nil
	}
	signals, _ := t.PendingSignals() // it fails only for a thread that was killed
	if slices.ContainsFunc(signals, func(s ptrace.Signal) bool { return s.Number == sigTrap }) {
		return fault.Unsupported.Errorf("thread %d has a blocked SIGTRAP waiting, so a breakpoint, watchpoint or step "+
			"would end the process: let it run without any until it has taken the signal", t.Thread)
	}
	return nil
}

// maskForStep blocks all but faults. It lets SIGTRAP through where that saves a handler, unless
// the program's own is waiting.
func (p *process) maskForStep(t *thread, mask uint64) uint64 {
	status := p.lookAtTrapAction(t)
	if p.catchesTrap && status.Pending&trapBit == 0 {
		mask &^= trapBit
	}
	return mask | ^faultSignals
}

// reblockTrap blocks SIGTRAP again in a thread that had it blocked until it hit one of tlv's traps.
func (p *process) reblockTrap(t *thread) error {
	lost := false
	if p.catchesTrap {
		if status, err := procfs.ReadStatus(int(t.Thread)); err != nil || status.Caught&trapBit != 0 {
			return nil // the handler is there, so the signal was not blocked
		}
		p.catchesTrap, lost = false, true
		p.monitor.Warnf("process %d has lost its handler for SIGTRAP, as a thread that blocked the signal hit a breakpoint or watchpoint", p.pid)
	}
	mask, err := t.SignalMask()
	if err != nil || !blockedTrap(t.mask, mask, lost) {
		return err
	}
	return t.SetSignalMask(mask | trapBit)
}

// blockedTrap infers whether a thread blocked SIGTRAP at a hit, of which the kernel keeps no record.
// It has the thread's mask from before it ran, and that after the hit.
func blockedTrap(before, after uint64, handlerLost bool) bool {
	nearlyFull := func(mask uint64) bool { return bits.OnesCount32(uint32(mask)) > 16 }
	switch {
	case before == after:
		return handlerLost
	case before == after|trapBit:
		return true
	case nearlyFull(before) || nearlyFull(after): // it has been in or out of a sigfillset
		return handlerLost || nearlyFull(after)
	}
	return handlerLost || before&trapBit != 0 && before&^after == trapBit
}
