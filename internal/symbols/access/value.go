package access

import (
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
)

type (
	value  = disasm.Value
	target = disasm.Target
)

// Copy returns the result of a move, which consumes the original.
func (t *tracer) Copy(v value) value {
	if v.Kind <= disasm.Number {
		return v
	}
	t.Consume(v)
	return t.Defined(v)
}

// Consume notes that a value has been used, so that it does not count as an access if it escapes.
func (t *tracer) Consume(v value) {
	if v.Kind > disasm.Number && v.Origin != t.PC { // not a partial sum of this instruction
		t.consumed[v.Origin] = true
	}
}

// resolve turns a constant distance from the thread pointer into a place in the block.
func (t *tracer) resolve(v value) value {
	if v.Kind == disasm.ThreadPointer && t.layout.InBlock(v.Offset) {
		v.Kind, v.Target = disasm.Address, target{Model: machine.LocalExec, Offset: v.Offset - t.layout.BlockStart}
	}
	return v
}

// Add returns what is known of a sum.
func (t *tracer) Add(a, b value) value {
	if a.Kind < b.Kind {
		a, b = b, a
	}
	t.Consume(a)
	t.Consume(b)
	if t.log != nil && a.Kind > disasm.Number && a.Origin != t.PC {
		t.log.bases[a.Origin] = true
	}
	switch {
	case a.Model == Emulated: // its offset names the variable, and no place in it
	case b.Kind == disasm.Number:
		a.Offset += b.Offset
		if a.Kind == disasm.Number { // it keeps its origin, which tells whether it comes from the seed
			a.Origin = max(a.Origin, b.Origin)
			return a
		}
	case b.Kind == disasm.ThreadPointer && (a.Kind == disasm.PointerOffset || a.Kind == disasm.Address):
		a.Kind, a.Offset = disasm.Address, a.Offset+b.Offset
	case b.Kind == disasm.Opaque && (a.Kind == disasm.PointerOffset || t.resolve(a).Kind == disasm.Address):
		a = t.resolve(a)
		a.Indexed = true
	default:
		return value{}
	}
	a.Base = false
	return t.Defined(a)
}
