package access

import (
	"cmp"
	"slices"
)

// Effect is what an instruction does with an address.
type Effect uint8

// The effects. An instruction that updates memory has the first two.
const (
	Reads Effect = iota
	Writes
	// PassesFirst is a call with the address where an object to construct would be: as the
	// first argument, or as the place for the result.
	PassesFirst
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
	// Lingering means that the register has also served to reach memory, and so may be no argument.
	Lingering bool
}

// Overlaps reports whether a read or write covers a byte of a range in the module's block.
func (u Use) Overlaps(offset, size uint64) bool {
	return u.Import == "" && u.Model != Emulated && u.Offset < offset+size && offset < u.Offset+u.Size
}

// A journal collects uses. To find them, a tracer also follows addresses through the stack
// frame and out of the emulated-TLS runtime.
type journal struct {
	uses    map[Use]uint64 // with the origin of the address
	bases   map[uint64]bool
	spilled map[slot]value
}

// A slot is a word in the stack frame.
type slot struct {
	register int
	offset   uint64
}

// Uses is like ScanRange, but says what the code of a linked file does with each address.
func (s *Scanner) Uses(start, end uint64) []Use {
	j := &journal{uses: map[Use]uint64{}, bases: map[uint64]bool{}, spilled: map[slot]value{}}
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
	if addr = t.resolve(addr); t.journal == nil || addr.kind != address {
		return
	}
	var inside bool
	if use.Access, inside = t.access(t.pc, addr.target, !addr.indexed); inside {
		t.journal.uses[use] = addr.origin
	}
}

func (t *tracer) recordCall(callee uint64) {
	t.callee = callee
	t.record(t.registers[t.isa.arguments[0]], Use{Effect: PassesFirst, Callee: callee})
	t.record(t.registers[t.isa.arguments[1]], Use{Effect: PassesSecond, Callee: callee})
	if place := t.isa.resultPlace; place != t.isa.arguments[0] && t.journal != nil && !t.journal.bases[t.registers[place].origin] {
		t.record(t.registers[place], Use{Effect: PassesFirst, Callee: callee})
	}
}

// emulatedIn returns the variable whose control object a register points to.
func (t *tracer) emulatedIn(register int) (target, bool) {
	v := t.registers[register]
	control := t.landmarks[v.offset]
	return control.target, t.journal != nil && v.kind == number && control.control
}

func (j *journal) spill(to slot, v value) {
	if delete(j.spilled, to); v.kind > number || v.origin != 0 {
		j.spilled[to] = v
	}
}
