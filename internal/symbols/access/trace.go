package access

import (
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
)

// maxSteps bounds the instructions followed from one seed.
const maxSteps = 2000

// path is a branch that has yet to be followed.
type path struct {
	pc        uint64
	registers disasm.RegisterFile
}

// tracer follows register values through one run of code.
type tracer struct {
	*Scanner
	disasm.CPU
	found map[Access]bool
	log   *useLog // nil unless uses are wanted

	// The path being followed.
	seed    uint64
	callee  uint64 // of the last call
	visited map[uint64]bool
	waiting []path

	// An address that escapes counts as an access only if nothing else explains why it was
	// computed: a section anchor may be left in an argument register. Both go by origin.
	escaped  map[Access]bool
	consumed map[uint64]bool

	jumpTargets map[uint64]bool
}

func newTracer(s *Scanner, code disasm.Code, found map[Access]bool) *tracer {
	t := &tracer{
		Scanner: s, found: found, visited: map[uint64]bool{},
		escaped: map[Access]bool{}, consumed: map[uint64]bool{}, jumpTargets: map[uint64]bool{},
	}
	t.CPU = disasm.CPU{Analysis: t, Module: &s.layout, Code: code}
	return t
}

// follow explores the paths from an instruction for as long as a register is of interest. It
// takes each instruction once, so a pointer that a loop advances is seen at its start alone.
func (t *tracer) follow(seed uint64, initial disasm.RegisterFile) {
	t.seed, t.PC, t.Registers = seed, seed, initial
	clear(t.visited)
	clear(t.Spilled)
	t.waiting = t.waiting[:0]
	for len(t.visited) < maxSteps {
		if t.Code.From(t.PC) == nil || t.visited[t.PC] {
			if len(t.waiting) == 0 {
				return
			}
			last := &t.waiting[len(t.waiting)-1]
			t.PC, t.Registers, t.waiting = last.pc, last.registers, t.waiting[:len(t.waiting)-1]
			continue
		}
		t.visited[t.PC] = true
		to := t.isa.Step(&t.CPU)
		if !t.interested() {
			continue // this instruction is visited now, so the path ends
		}
		switch {
		case to.Jump == 0:
		case t.isTailCall(to):
			t.recordCall(to.Jump)
			t.EscapeArguments()
		default:
			t.waiting = append(t.waiting, path{to.Jump, t.Registers})
		}
		if to.Next != 0 {
			t.PC = to.Next
		}
	}
}

// isTailCall reports whether a jump leaves the function. On arm64, an unlinked one leads to itself.
func (t *tracer) isTailCall(to disasm.Successors) bool {
	return t.Code.From(to.Jump) == nil || to.Jump == t.PC ||
		to.Next == 0 && t.module.StartsFunction != nil && t.module.StartsFunction(to.Jump)
}

func (t *tracer) interested() bool {
	for i := range t.Registers {
		if v := &t.Registers[i]; v.Kind > disasm.Number || v.Kind == disasm.Number && v.Origin == t.seed {
			return true
		}
	}
	return len(t.Spilled) > 0
}

func (t *tracer) finish() {
	for a := range t.escaped {
		if !t.consumed[a.PC] {
			t.found[a] = true
		}
	}
}

// access describes the use of a target, unless it lies outside the block.
func (t *tracer) access(pc uint64, to target, exact bool) (Access, bool) {
	inside := to.Import != "" || to.Model == Emulated || t.module.TLS != nil && to.Offset < t.module.TLS.Size
	return Access{PC: pc, Model: to.Model, Import: to.Import, Offset: to.Offset, Exact: exact}, inside
}

func (t *tracer) report(to target, exact bool) {
	if a, ok := t.access(t.PC, to, exact); ok {
		t.found[a] = true
	}
}

// Touch notes a read or write at an address.
func (t *tracer) Touch(addr value, size uint64, effects ...Effect) {
	if addr = t.resolve(addr); addr.Kind == disasm.Address {
		t.report(addr.Target, !addr.Indexed)
		for _, effect := range effects {
			t.record(addr, Use{Effect: effect, Size: size})
		}
	}
}

// Load returns the word at an address.
func (t *tracer) Load(addr value) value {
	if addr.Kind != disasm.Number {
		return value{}
	}
	switch slot := t.layout.References[addr.Offset]; {
	case slot.Model == machine.InitialExec:
		return value{Kind: disasm.PointerOffset, Target: slot.Target, Origin: t.PC}
	case slot.Model == Emulated && !slot.Control:
		t.report(slot.Target, true)
		if t.log != nil && slot.Import == "" {
			addr.Offset = slot.Offset
			return addr
		}
	}
	return value{}
}

// Formed notes that the code has put together a whole address, which may be a control object's.
func (t *tracer) Formed(v value) value {
	if v.Kind == disasm.Number && t.layout.References[v.Offset].Control {
		t.report(t.layout.References[v.Offset].Target, true)
	}
	return v
}

// Escape notes that a value goes where it cannot be followed.
func (t *tracer) Escape(v value) {
	if v = t.resolve(v); v.Kind == disasm.Address && !v.Base {
		if a, ok := t.access(v.Origin, v.Target, false); ok {
			t.escaped[a] = true
		}
	}
}

// EscapeArguments lets the argument registers escape.
func (t *tracer) EscapeArguments() {
	for _, register := range t.isa.Arguments {
		t.Escape(t.Registers[register])
	}
}

// slotIn returns the target of the GOT slot that a register points to, if it has that model.
func (t *tracer) slotIn(register int, model machine.Model) (target, bool) {
	v := t.Registers[register]
	if v.Kind != disasm.Number {
		return target{}, false
	}
	slot := t.layout.References[v.Offset]
	return slot.Target, slot.Model == model
}

// Call interprets a call, and returns where execution goes on.
func (t *tracer) Call(callee, next uint64) disasm.Successors {
	if to, ok := t.slotIn(t.isa.Result, machine.Descriptor); ok { // a descriptor's function preserves all else
		t.Registers[t.isa.Result] = value{Kind: disasm.PointerOffset, Target: to, Origin: t.PC}
		return disasm.Successors{Next: next}
	}
	to, resolves := t.slotIn(t.isa.Arguments[0], machine.GeneralDynamic)
	if !resolves {
		to, resolves = t.emulatedIn(t.isa.Arguments[0])
	}
	if !resolves {
		t.recordCall(callee)
		t.EscapeArguments()
	}
	for register := range t.Registers {
		if !t.survivesCall(register) {
			t.Registers[register] = value{}
		}
	}
	if resolves {
		t.Registers[t.isa.Result] = value{Kind: disasm.Address, Target: to, Origin: t.PC}
	} else if t.interested() && t.mayNotReturn(next) {
		// The other way in may be only the end of a loop, so a search for uses tries this one last.
		if t.log != nil {
			t.waiting = slices.Insert(t.waiting, 0, path{next, t.Registers})
		}
		return disasm.Successors{}
	}
	return disasm.Successors{Next: next}
}

// mayNotReturn reports whether the code after a call has another way in. If the callee never
// returns, that code gives the registers another meaning; if it does, the other way leads there too.
func (t *tracer) mayNotReturn(next uint64) bool {
	isTarget, known := t.jumpTargets[next]
	if !known {
		isTarget = t.Code.From(next) == nil || t.isa.IsJumpTarget(t.Code, next)
		t.jumpTargets[next] = isTarget
	}
	return isTarget
}
