package tracee

import (
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

// breakpoints shares the debug registers between breakpoints and watchpoints, and falls back on traps.
type breakpoints struct {
	process  *process
	stops    *stopQueue
	traps    *traps
	options  *Options
	hardware []uint64 // breakpoints in debug registers
}

func (b *breakpoints) breaksAt(addr uint64) bool {
	return b.traps.original[addr] != nil || slices.Contains(b.hardware, addr)
}

// any reports whether there is a breakpoint or a watchpoint.
func (b *breakpoints) any() bool {
	return len(b.traps.original)+len(b.hardware) > 0 || slices.ContainsFunc(b.process.all(), func(t *thread) bool { return len(t.watches) > 0 })
}

// Set stops any thread that reaches addr. Setting one twice changes nothing.
func (b *breakpoints) Set(addr uint64) error {
	if b.breaksAt(addr) {
		return nil
	}
	if addr%uint64(len(Host.Debug.Trap)) != 0 {
		return fault.Failed.Errorf("cannot break at %#x: no instruction starts there", addr)
	}
	if err := b.process.memory.Read(addr, make([]byte, len(Host.Debug.Trap))); err != nil {
		return err
	}
	if !b.options.PreferHardware {
		return b.traps.insert(addr)
	}
	b.hardware = append(b.hardware, addr)
	if err := b.loadAllTriggers(); err != nil {
		return errors.Join(err, b.Clear(addr))
	}
	return nil
}

// Clear removes a breakpoint, and its hits that are not reported yet. Those threads have not
// run the instruction, so they hit it again if it is set again.
func (b *breakpoints) Clear(addr uint64) error {
	b.stops.pending = slices.DeleteFunc(b.stops.pending, func(s backend.Stop) bool {
		return s.Reason == backend.AtBreakpoint && s.Addr == addr
	})
	if b.traps.original[addr] != nil {
		return b.traps.remove(addr)
	}
	b.hardware = slices.DeleteFunc(b.hardware, func(other uint64) bool { return other == addr })
	return b.loadAllTriggers()
}

// moveToSoftware turns the newest hardware breakpoint into a trap instruction.
func (b *breakpoints) moveToSoftware() error {
	last := len(b.hardware) - 1
	if err := b.traps.insert(b.hardware[last]); err != nil {
		return err
	}
	b.hardware = b.hardware[:last]
	b.process.monitor.Warnf("the debug registers are all in use, so tlv is writing trap instructions into process %d: "+
		"if tlv is killed with SIGKILL they stay, and the process and its later children crash on reaching one", b.process.pid)
	return nil
}

// onBreakpoint leaves a thread as it was just before the instruction at addr.
func (b *breakpoints) onBreakpoint(t *thread, regs *machine.Registers, addr uint64) error {
	if debug := &Host.Debug; debug.TrapAdvancesPC || debug.ResumeFlag != 0 {
		*regs.Numbered(Host.PC) = addr
		if debug.ResumeFlag != 0 { // it would skip a hit that is dropped and must come again
			*regs.Named(debug.Flags) &^= debug.ResumeFlag
		}
		if err := t.setGeneral(regs); err != nil {
			return err
		}
	}
	switch {
	case t.sharer:
		t.passing = addr
	case t.mode == freeRun && t.passing != addr && !t.finishing:
		b.stops.report(t, backend.Stop{Reason: backend.AtBreakpoint, Addr: addr})
	}
	return nil
}
