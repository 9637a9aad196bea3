// Package access works out how a file's machine code reaches its thread-locals. It finds the
// few instructions that can start an access by their bit patterns, and follows the registers
// from each. What it cannot follow it leaves out, so no access means "unknown", not "unused".
package access

import (
	"cmp"
	"debug/elf"
	"iter"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Emulated is the model of a variable compiled with -femulated-tls.
const Emulated = machine.Emulated

// Access is one instruction that uses a thread-local or its address.
type Access struct {
	PC    uint64
	Model machine.Model
	// Import names a variable that another module defines, as object.Symbol would. It is
	// empty for the module's own.
	Import string
	// Offset counts from the start of the module's block, or of the import. For the module's
	// own emulated variable, it is the address of the control object.
	Offset uint64
	// Exact means that the code reads or writes exactly that offset, or that a relocation or
	// control object names it. Otherwise it indexes from the address or lets it escape, and the
	// address could be one past the end of the variable before.
	Exact bool
}

// Reaches reports whether the access is to one of the module's own variables.
func (a Access) Reaches(variable object.Symbol) bool {
	if a.Import != "" || (a.Model == Emulated) != (variable.Kind == object.Emulated) {
		return false
	}
	return a.Offset == variable.Value || a.Model != Emulated && a.Offset-variable.Value < variable.Size
}

// Module is what a scan needs to know of a file.
type Module struct {
	Arch *machine.Arch
	Kind Kind
	TLS  *object.TLS // nil if it has no block of its own
	Code []disasm.Code
	// Relocations are the dynamic ones, or the static ones of an Object.
	Relocations []elffile.Relocation
	ReadImage   func(addr uint64, buf []byte) error
	// Symbols need hold only the emulated variables.
	Symbols []object.Symbol
	// StartsFunction tells tail calls from other jumps. It may be nil.
	StartsFunction func(addr uint64) bool
}

// Kind says how far a file is linked.
type Kind int

// The kinds of file.
const (
	Library Kind = iota
	PositionIndependentExecutable
	FixedExecutable
	Object
)

// Scanner finds the accesses of one module. It is safe for concurrent use.
type Scanner struct {
	module Module
	isa    *disasm.Decoder
	layout disasm.Module
	// usesDescriptors means that an unlinked object was compiled for the TLSDESC dialect.
	usesDescriptors bool
}

// NewScanner prepares to scan a module. On an architecture that it does not know, it finds nothing.
func NewScanner(m Module) *Scanner {
	s := &Scanner{module: m, isa: disasm.For(m.Arch)}
	s.layout = disasm.Module{References: map[uint64]disasm.Reference{}, Pages: map[uint64]bool{}, Fixed: m.Kind == FixedExecutable}
	if m.TLS != nil && (m.Kind == PositionIndependentExecutable || m.Kind == FixedExecutable) {
		s.layout.LocalExec, s.layout.BlockSize = true, m.TLS.Size
		s.layout.BlockStart = m.Arch.TLS.ExecutableOffset(m.TLS.Addr, m.TLS.Size, m.TLS.Align)
	}
	if m.Kind == Object {
		s.usesDescriptors = slices.ContainsFunc(m.Relocations, func(r elffile.Relocation) bool {
			return m.Arch.Relocations.Static[r.Type] == machine.Descriptor
		})
	} else {
		s.findReferences()
	}
	return s
}

// Scan returns all the module's accesses, in the order of their addresses.
func (s *Scanner) Scan() []Access { return s.ScanRange(0, ^uint64(0)) }

// ScanRange returns the accesses that lie wholly in the code from start up to end, such as one
// function's. Its work is in proportion to that range.
func (s *Scanner) ScanRange(start, end uint64) []Access {
	found := map[Access]bool{}
	s.scan(start, end, found, nil)
	return inOrder(found)
}

func inOrder(found map[Access]bool) []Access {
	return slices.SortedFunc(maps.Keys(found), func(a, b Access) int {
		return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Import, b.Import), cmp.Compare(a.Model, b.Model))
	})
}

func (s *Scanner) scan(start, end uint64, found map[Access]bool, j *useLog) {
	if s.module.Kind != Object && !s.layout.LocalExec && len(s.layout.References) == 0 {
		return
	}
	for code := range s.codeIn(start, end) {
		t := newTracer(s, code, found)
		if j != nil {
			t.log, t.Spilled = j, map[disasm.StackSlot]value{}
		}
		if s.module.Kind == Object {
			t.readRelocations()
		} else {
			s.isa.Seeds(&s.layout, code, func(pc uint64) { t.follow(pc, disasm.RegisterFile{}) })
		}
		t.finish()
	}
}

// codeIn yields the code in a range, if it is of a known architecture.
func (s *Scanner) codeIn(start, end uint64) iter.Seq[disasm.Code] {
	return func(yield func(disasm.Code) bool) {
		for _, code := range s.module.Code {
			first, last := max(start, code.Addr), min(end, code.Addr+uint64(len(code.Bytes)))
			if s.isa != nil && first < last && !yield(disasm.Code{Addr: first, Bytes: code.Bytes[first-code.Addr : last-code.Addr]}) {
				return
			}
		}
	}
}

// CodeSize returns how many bytes a whole scan reads.
func (s *Scanner) CodeSize() (size int) {
	for _, code := range s.module.Code {
		size += len(code.Bytes)
	}
	return size
}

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
