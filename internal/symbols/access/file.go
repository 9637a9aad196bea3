package access

import (
	"debug/elf"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// OfFile returns a scanner for a file, which must stay open while it is used.
func OfFile(f *elffile.File) *Scanner {
	symbols := f.Symbols()
	m := Module{Arch: f.Arch(), Kind: kindOf(f), TLS: f.TLS(), ReadImage: f.ReadImage, Symbols: symbols.ThreadLocals()}
	m.StartsFunction = func(addr uint64) bool {
		function, ok := symbols.At(addr)
		return ok && function.Value == addr
	}
	for _, r := range f.ExecutableRanges() {
		code := f.BytesAt(r.Start)
		m.Code = append(m.Code, disasm.Code{Addr: r.Start, Bytes: code[:min(uint64(len(code)), r.End-r.Start)]})
	}
	if m.Kind == Object {
		m.Relocations = slices.Collect(f.StaticRelocations())
		return NewScanner(m)
	}
	// Relative relocations are the bulk, and are of interest only in the GOT.
	got, _ := f.Section(".got")
	for r := range f.DynamicRelocations() {
		if r.Type != m.Arch.Relocations.Relative || r.Offset-got.Addr < got.Size {
			m.Relocations = append(m.Relocations, r)
		}
	}
	return NewScanner(m)
}

func kindOf(f *elffile.File) Kind {
	switch {
	case f.Type() == elf.ET_REL:
		return Object
	case f.Type() == elf.ET_EXEC:
		return FixedExecutable
	case f.IsLibrary():
		return Library
	}
	return PositionIndependentExecutable
}
