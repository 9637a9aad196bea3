package tracee

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/machine"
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
	code := s.traps.code(pc)
	systemCall, exits := disasm.For(Host).StepOver(pc, code)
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
	if err := errors.Join(s.hideStepFlag(t, regs, code), s.endStepping(t)); err != nil || !s.process.has(t) {
		return err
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
	t.mask = mask
	if err := t.checkNoTrapWaits(); err != nil {
		return err
	}
	if err := errors.Join(s.breakpoints.loadTriggers(t), t.SetSignalMask(s.process.maskForStep(t, mask))); err != nil {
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
	return errors.Join(err, s.endStepping(t))
}

// endStepping takes a thread out of single-step mode, which the kernel does only when it is resumed,
// and not when its tracer dies. The thread stops again before it runs an instruction.
func (s *stepper) endStepping(t *thread) error {
	if !t.stepped || !t.stopped || t.signal != 0 || !s.process.has(t) {
		return nil
	}
	t.stopped, t.halting = false, true
	return errors.Join(t.proceed(0), s.events.awaitFully(t))
}

// hideStepFlag clears the single-step flag from the flags that a step has pushed. The program would
// restore it later, and die of the trap.
func (s *stepper) hideStepFlag(t *thread, before *machine.Registers, code []byte) error {
	debug := &Host.Debug
	pushes := func(instruction string) bool { return bytes.HasPrefix(code, []byte(instruction)) }
	if !slices.ContainsFunc(debug.PushFlags, pushes) || *before.Named(debug.Flags)&uint64(debug.StepFlag) != 0 {
		return nil
	}
	after, err := t.general()
	if err != nil || after.SP() == before.SP() {
		return err
	}
	var flags [2]byte
	if err := s.process.memory.Read(after.SP(), flags[:]); err != nil {
		return err
	}
	return s.process.memory.Write(after.SP(), order.AppendUint16(nil, order.Uint16(flags[:])&^debug.StepFlag))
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
