package tracee

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
)

func (g *Group) breaksAt(addr uint64) bool {
	return g.traps[addr] != nil || slices.Contains(g.hardware, addr)
}

// SetBreakpoint stops any thread that reaches addr. Setting one twice changes nothing.
func (g *Group) SetBreakpoint(addr uint64) error {
	if g.breaksAt(addr) {
		return nil
	}
	if addr%uint64(len(Host.Debug.Trap)) != 0 {
		return fault.Failed.Errorf("cannot break at %#x: no instruction starts there", addr)
	}
	if err := g.memory.Read(addr, make([]byte, len(Host.Debug.Trap))); err != nil {
		return err
	}
	if !g.PreferHardware {
		return g.plant(addr)
	}
	g.hardware = append(g.hardware, addr)
	if err := g.loadAllTriggers(); err != nil {
		return errors.Join(err, g.ClearBreakpoint(addr))
	}
	return nil
}

// ClearBreakpoint removes a breakpoint, and its hits that are not reported yet. Those threads
// have not run the instruction, so they hit it again if it is set again.
func (g *Group) ClearBreakpoint(addr uint64) error {
	g.pending = slices.DeleteFunc(g.pending, func(s backend.Stop) bool {
		return s.Reason == backend.AtBreakpoint && s.Addr == addr
	})
	if g.traps[addr] != nil {
		return g.lift(addr)
	}
	g.hardware = slices.DeleteFunc(g.hardware, func(other uint64) bool { return other == addr })
	return g.loadAllTriggers()
}

// demote turns the newest hardware breakpoint into a trap instruction.
func (g *Group) demote() error {
	last := len(g.hardware) - 1
	if err := g.plant(g.hardware[last]); err != nil {
		return err
	}
	g.hardware = g.hardware[:last]
	g.monitor.Warnf("the debug registers are all in use, so tlv is writing trap instructions into process %d: "+
		"if tlv is killed with SIGKILL they stay, and the process and its later children crash on reaching one", g.pid)
	return nil
}

func (g *Group) plant(addr uint64) error {
	original := make([]byte, len(Host.Debug.Trap))
	if err := g.memory.Read(addr, original); err != nil {
		return err
	}
	if err := g.memory.Write(addr, Host.Debug.Trap); err != nil {
		return err
	}
	g.traps[addr] = original
	return nil
}

func (g *Group) lift(addr uint64) error {
	original := g.traps[addr]
	delete(g.traps, addr)
	return restore(g.memory, addr, original)
}

// restore puts an instruction back, unless its library has been unloaded meanwhile.
func restore(memory *Memory, addr uint64, original []byte) error {
	found := make([]byte, len(original))
	if mapped := memory.Read(addr, found) == nil; !mapped || !bytes.Equal(found, Host.Debug.Trap) {
		return nil
	}
	return memory.Write(addr, original)
}

// onBreakpoint leaves a thread as it was just before the instruction at addr.
func (g *Group) onBreakpoint(t *thread, regs *machine.Registers, addr uint64) error {
	if debug := &Host.Debug; debug.TrapAdvancesPC || debug.ResumeFlag != 0 {
		regs.Set(Host.PC, addr)
		if debug.ResumeFlag != 0 { // it would skip a hit that is dropped and must come again
			*regs.Named(debug.Flags) &^= debug.ResumeFlag
		}
		if err := t.setGeneral(regs); err != nil {
			return err
		}
	}
	switch {
	case t.guest:
		t.passing = addr
	case t.pace == freely && t.passing != addr && !t.finishing:
		g.report(t, backend.Stop{Reason: backend.AtBreakpoint, Addr: addr})
	}
	return nil
}

// Hide replaces the traps in buf, which was read at addr, with the program's own bytes.
func (g *Group) Hide(addr uint64, buf []byte) {
	for at, original := range g.traps {
		for i, b := range original {
			if offset := at + uint64(i) - addr; offset < uint64(len(buf)) {
				buf[offset] = b
			}
		}
	}
}

// WriteMemory changes memory, and keeps the traps that are in it.
func (g *Group) WriteMemory(addr uint64, data []byte) error {
	trapped, replaced := slices.Clone(data), map[*byte]byte{}
	for at, original := range g.traps {
		for i := range original {
			if offset := at + uint64(i) - addr; offset < uint64(len(data)) {
				trapped[offset], replaced[&original[i]] = Host.Debug.Trap[i], data[offset]
			}
		}
	}
	if err := g.memory.Write(addr, trapped); err != nil {
		return err
	}
	for original, b := range replaced {
		*original = b
	}
	return nil
}

// code returns the program's own instructions at addr, as far as a step needs and they are mapped.
func (g *Group) code(addr uint64) []byte {
	const smallestPage = 4096
	code := make([]byte, 4*disasm.LongestSequence)
	if g.memory.Read(addr, code) != nil {
		code = code[:min(uint64(len(code)), smallestPage-addr%smallestPage)]
		if g.memory.Read(addr, code) != nil {
			return nil
		}
	}
	g.Hide(addr, code)
	return code
}
