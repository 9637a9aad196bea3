package access

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
)

// Effect is what an instruction does with an address.
type Effect = disasm.Effect

// The effects of a use. An instruction that updates memory has the first two.
const (
	Reads  = disasm.Reads
	Writes = disasm.Writes
	// PassesFirst is a call with the address where an object to construct would be: as the
	// first argument, or as the place for the result.
	PassesFirst Effect = iota
	PassesSecond
)

// Use is an access together with its effect. For a call, PC is that of the call itself.
type Use struct {
	Access
	Effect Effect
	// Size is the number of bytes that are read or written.
	Size uint64
	// Callee is where a direct call leads.
	Callee uint64
	// Lingering means that the register was also used to access memory, and so may not be an argument.
	Lingering bool
}

// Overlaps reports whether a read or write covers a byte of a range in the module's block.
func (u Use) Overlaps(offset, size uint64) bool {
	return u.Import == "" && u.Model != Emulated && u.Offset < offset+size && offset < u.Offset+u.Size
}

// A useLog collects uses. To find them, a tracer also follows addresses through the stack
// frame and out of the emulated-TLS runtime.
type useLog struct {
	uses  map[Use]uint64 // with the origin of the address
	bases map[uint64]bool
	// throughCalls keeps the registers that a callee is free to overwrite.
	throughCalls bool
}

// Uses is like ScanRange, but says what the code of a linked file does with each address.
func (s *Scanner) Uses(start, end uint64) []Use {
	j := &useLog{uses: map[Use]uint64{}, bases: map[uint64]bool{}}
	s.scan(start, end, map[Access]bool{}, j)
	uses := make([]Use, 0, len(j.uses))
	for use, origin := range j.uses {
		use.Lingering = use.Effect >= PassesFirst && j.bases[origin]
		uses = append(uses, use)
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Offset, b.Offset))
	})
	return uses
}

func (t *tracer) record(addr value, use Use) {
	if addr = t.resolve(addr); t.log == nil || addr.Kind != disasm.Address {
		return
	}
	var inside bool
	if use.Access, inside = t.access(t.PC, addr.Target, !addr.Indexed); inside {
		t.log.uses[use] = addr.Origin
	}
}

func (t *tracer) recordCall(callee uint64) {
	t.callee = callee
	t.record(t.Registers[t.isa.Arguments[0]], Use{Effect: PassesFirst, Callee: callee})
	t.record(t.Registers[t.isa.Arguments[1]], Use{Effect: PassesSecond, Callee: callee})
	if place := t.isa.IndirectResult; place != t.isa.Arguments[0] && t.log != nil && !t.log.throughCalls && !t.log.bases[t.Registers[place].Origin] {
		t.record(t.Registers[place], Use{Effect: PassesFirst, Callee: callee})
	}
}

// emulatedIn returns the variable whose control object a register points to.
func (t *tracer) emulatedIn(register int) (target, bool) {
	v := t.Registers[register]
	control := t.layout.References[v.Offset]
	return control.Target, t.log != nil && v.Kind == disasm.Number && control.Control
}
