package tracee

import (
	"errors"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
)

// stepper moves one thread while the others stay stopped.
type stepper struct {
	process     *process
	stops       *stopQueue
	traps       *traps
	breakpoints *breakpoints
	events      *dispatcher
}

// step runs one instruction or sequence of a thread, past any breakpoint there, while the other
// threads stay stopped. Signals stay queued meanwhile. It takes a system call only as far as
// its entry, and leaves the thread running in it, since the call may block.
func (s *stepper) step(t *thread) error {
	regs, err := t.general()
	if err != nil {
		return err
	}
	pc := regs.NextPC()
	systemCall, exits := disasm.For(Host).StepOver(pc, s.traps.code(pc))
	switch {
	case systemCall:
		t.mode = toCallEntry
	case exits != nil:
		t.mode = toTrap
	default:
		t.mode = oneInstruction
	}
	undo, err := s.traps.clearPath(pc, exits)
	if err == nil {
		err = s.runMasked(t)
	}
	err = errors.Join(err, undo())
	entered := t.mode == toCallExit
	t.mode = freeRun
	if err != nil || !s.process.has(t) || !t.stopped {
		return err
	}
	if entered {
		t.mode, t.call, t.passing = toCallExit, pc, 0
		return errors.Join(s.breakpoints.loadTriggers(t), t.resume())
	}
	// A watchpoint can end the step before the instruction is complete.
	if regs, err = t.general(); err == nil && (regs.PC() != pc || exits == nil && t.writing == 0) {
		t.passing = 0
	}
	return err
}

// runMasked runs a thread in its mode with all but faults blocked. A handler that ran first
// would return to the same breakpoint, and make one hit look like two.
func (s *stepper) runMasked(t *thread) error {
	mask, err := t.SignalMask()
	if err != nil {
		return err
	}
	if err := errors.Join(s.breakpoints.loadTriggers(t), t.SetSignalMask(mask|^faultSignals)); err != nil {
		return errors.Join(err, t.SetSignalMask(mask))
	}
	err = errors.Join(t.resume(), s.events.awaitFully(t))
	if t.signal != 0 {
		mask &^= signalBit(t.signal) // as the kernel does for a fault
	}
	return errors.Join(err, t.SetSignalMask(mask))
}

// enterHandler delivers the signal that a thread holds, and stops at the handler's start.
func (s *stepper) enterHandler(t *thread) error {
	t.mode = oneInstruction
	err := errors.Join(s.breakpoints.loadTriggers(t), t.resume(), s.events.awaitFully(t))
	t.mode = freeRun
	return err
}

// onCall handles the entry to and exit from a system call that is being stepped.
func (d *dispatcher) onCall(t *thread) error {
	if t.mode == toCallEntry {
		t.mode, t.stopped = toCallExit, true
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
		t.mode, t.halting = freeRun, t.halting || d.stops.stopAll
		return t.proceed(0)
	case restarting && !t.halting:
		return d.resumeCall(t)
	case !restarting:
		t.finishing = false
		d.stops.report(t, backend.Stop{Reason: backend.Stepped})
	}
	return d.stopAfterCall(t)
}

// resumeCall lets a thread take the signal that broke off its stepped system call. It stops
// holding a signal that has a handler, or else at the call again.
func (d *dispatcher) resumeCall(t *thread) error {
	undo, err := d.traps.clearPath(t.call+1, []uint64{t.call})
	t.mode, d.stops.stopAll = toTrap, true
	err = errors.Join(err, t.proceed(0), d.awaitFully(t), undo())
	t.mode = freeRun
	return err
}

// pass steps a thread over the breakpoint that it was reported at.
func (s *stepper) pass(t *thread) error {
	if t.passing == 0 || !s.process.has(t) || t.signal != 0 {
		return nil
	}
	regs, err := t.general()
	if err != nil {
		return err
	}
	if regs.NextPC() != t.passing || !s.breakpoints.breaksAt(t.passing) {
		t.passing = 0
		return nil
	}
	return s.step(t)
}
