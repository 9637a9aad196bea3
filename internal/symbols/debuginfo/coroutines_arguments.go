package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/machine/disasm"
)

// argumentSlot returns where clang's ramp stores a parameter that cannot change: `this`, a reference or a constant.
// When it optimizes, clang gives no location to a number or a pointer in the frame.
func (c *Coroutine) argumentSlot(parameter Local) (uint64, bool) {
	entry, ok := c.ramp()
	t, err := c.functions.types.Of(parameter.Entry)
	if !ok || err != nil || !parameter.Parameter || c.Index.Type == nil || !isFixedWord(t) && parameter.Name != "this" {
		return 0, false
	}
	calls, _ := c.functions.CallsAt(entry)
	arguments, _ := calls[len(calls)-1].Locals()
	i := slices.IndexFunc(arguments, func(l Local) bool { return l.Parameter && l.Name == parameter.Name })
	if i < 0 {
		return 0, false
	}
	location, _ := arguments[i].Entry.Location(dwarf.AttrLocation, entry)
	pieces, err := new(dwarfeval.Context).Locate(location)
	if err != nil || len(pieces) != 1 || pieces[0].Kind != dwarfeval.InRegister {
		return 0, false
	}
	found := c.follow(run{ramp: true}).Suspensions
	for _, suspension := range found {
		// Another variable's slot may start as a copy. Only one that the ramp alone writes keeps the value.
		for _, offset := range suspension.CopiesOf(pieces[0].Register) {
			if c.onlyRampWrites(offset, found) {
				return offset, true
			}
		}
	}
	return 0, false
}

// isFixedWord reports whether a variable of a type fills a register, and cannot be assigned to.
func isFixedWord(t *ctype.Type) bool {
	scalar := t.Underlying()
	fits := scalar.Size == 8 && (scalar.Kind == ctype.Int || scalar.Kind == ctype.Pointer)
	return scalar.Kind == ctype.Reference || fits && t.Kind == ctype.Qualified && t.Name == "const"
}

// onlyRampWrites reports whether a word of the frame is a field of its own, which no resumption writes.
func (c *Coroutine) onlyRampWrites(offset uint64, first []disasm.Suspension) bool {
	isWord := func(f ctype.Field) bool { return f.Offset == offset && f.Type.Underlying().Kind != ctype.Struct }
	var runs []run
	for _, suspension := range first {
		runs = append(runs, run{guess: true, index: suspension.Index, avoidAt: offset, avoidEnd: offset + 8})
	}
	return slices.ContainsFunc(c.fields, isWord) && c.reachable(runs).untouched()
}
