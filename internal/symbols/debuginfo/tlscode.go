package debuginfo

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
)

// TLSCode finds the instructions that use thread-locals.
type TLSCode struct {
	file     object.File
	opened   *access.Scanner
	accesses []access.Access
	byOffset []access.Access
	evidence *access.Evidence
}

// Accesses returns the instructions that can be recognized as accesses to thread-locals.
func (c *TLSCode) Accesses() []access.Access {
	if c.accesses == nil && c.scanner() != nil {
		c.accesses = append([]access.Access{}, c.scanner().Scan()...)
	}
	return c.accesses
}

// AccessesTo returns those of Accesses that reach one variable.
func (c *TLSCode) AccessesTo(variable object.Symbol) (found []access.Access) {
	if c.byOffset == nil {
		c.byOffset = slices.SortedStableFunc(slices.Values(c.Accesses()), func(a, b access.Access) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	first, _ := slices.BinarySearchFunc(c.byOffset, variable.Value, func(a access.Access, offset uint64) int { return cmp.Compare(a.Offset, offset) })
	for _, a := range c.byOffset[first:] {
		if a.Offset-variable.Value >= max(variable.Size, 1) {
			break
		}
		if a.Reaches(variable) {
			found = append(found, a)
		}
	}
	return found
}

// scanner returns nil for a file that has no machine code.
func (c *TLSCode) scanner() *access.Scanner {
	if file, native := c.file.(*elffile.File); native && c.opened == nil {
		c.opened = access.OfFile(file)
	}
	return c.opened
}

// evidenceFor yields the instructions that use a thread-local, the most telling kind first. If the code is anchored,
// gcc reaches several variables from the address of one, so a mere mention of that proves nothing.
func (c *TLSCode) evidenceFor(symbol object.Symbol, anchored bool) iter.Seq[[]uint64] {
	reaching := func(accesses []access.Access) (pcs []uint64) {
		// An instruction that moves two neighboring variables has the source position of only one.
		shared := func(a access.Access, other int) bool {
			return other >= 0 && other < len(accesses) && accesses[other].PC == a.PC && !accesses[other].Reaches(symbol)
		}
		for i, a := range accesses {
			if a.Reaches(symbol) && (a.Exact || a.Offset == symbol.Value) && !shared(a, i-1) && !shared(a, i+1) {
				pcs = append(pcs, a.PC)
			}
		}
		return pcs
	}
	return func(yield func([]uint64) bool) {
		if c.scanner() == nil {
			return
		}
		if c.evidence == nil {
			c.evidence = new(c.scanner().Evidence())
		}
		for _, accesses := range [][]access.Access{c.evidence.Transfers, c.evidence.Addresses, c.evidence.Calls} {
			if !yield(reaching(accesses)) {
				return
			}
		}
		if !anchored {
			yield(reaching(c.Accesses()))
		}
	}
}
