package debuginfo

import (
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
)

// TLSCode finds the instructions that use thread-locals.
type TLSCode struct {
	file     object.File
	opened   *access.Scanner
	accesses []access.Access
	uses     []access.Use
}

// Accesses returns the instructions that can be recognized as accesses to thread-locals.
func (c *TLSCode) Accesses() []access.Access {
	if c.accesses == nil && c.scanner() != nil {
		c.accesses = append([]access.Access{}, c.scanner().Scan()...)
	}
	return c.accesses
}

// scanner returns nil for a file that has no machine code.
func (c *TLSCode) scanner() *access.Scanner {
	if file, native := c.file.(*elffile.File); native && c.opened == nil {
		c.opened = access.OfFile(file)
	}
	return c.opened
}

// accessesTo returns the instructions that read or write a thread-local, or else those that take its address. The
// latter prove nothing where gcc reaches several variables from one section anchor.
func (c *TLSCode) accessesTo(symbol object.Symbol, anchored bool) (pcs []uint64) {
	if c.uses == nil && c.scanner() != nil {
		c.uses = c.scanner().Uses(0, ^uint64(0))
	}
	for _, use := range c.uses {
		if use.Reaches(symbol) && (use.Exact || use.Offset == symbol.Value) && use.Effect <= access.Writes {
			pcs = append(pcs, use.PC)
		}
	}
	if len(pcs) > 0 || anchored {
		return pcs
	}
	for _, a := range c.Accesses() {
		if a.Reaches(symbol) && a.Offset == symbol.Value {
			pcs = append(pcs, a.PC)
		}
	}
	return pcs
}
