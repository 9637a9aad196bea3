// Package access works out how a file's machine code reaches its thread-locals. It finds the
// few instructions that can start an access by their bit patterns, and follows the registers
// from each. What it cannot follow it leaves out, so no access means "unknown", not "unused".
package access

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Model is a way for code to reach a thread-local. In a linked file it is what the linker
// left, which may be cheaper than what the compiler chose.
type Model string

// The models. The dynamic ones call __tls_get_addr.
const (
	LocalExec      Model = "local-exec"
	InitialExec    Model = "initial-exec"
	Descriptor     Model = "TLSDESC"
	LocalDynamic   Model = "local-dynamic"
	GeneralDynamic Model = "general-dynamic"
	Emulated       Model = "emulated"
)

// Access is one instruction that uses a thread-local or its address.
type Access struct {
	PC    uint64
	Model Model
	// Import names a variable that another module defines, as object.Symbol would. It is
	// empty for the module's own.
	Import string
	// Offset counts from the start of the module's block, or of the import. For the module's
	// own emulated variable, it is the address of the control object.
	Offset uint64
	// Exact means that the code reads or writes that very offset, or that a relocation or
	// control object names it. Otherwise it indexes from the address or hands it on, and the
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

// Code is a run of instructions.
type Code struct {
	Addr  uint64
	Bytes []byte
}

// Module is what a scan needs to know of a file.
type Module struct {
	Arch *machine.Arch
	Kind Kind
	TLS  *object.TLS // nil if it has no block of its own
	Code []Code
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
	isa    *instructionSet
	// blockStart is where an executable's block lies, from the thread pointer.
	blockStart uint64
	// landmarks are the GOT slots and control objects, and pages has their 4 KiB pages.
	landmarks map[uint64]landmark
	pages     map[uint64]bool
	// usesDescriptors means that an unlinked object was compiled for the TLSDESC dialect.
	usesDescriptors bool
}

// NewScanner prepares to scan a module. On an architecture that it does not know, it finds nothing.
func NewScanner(m Module) *Scanner {
	s := &Scanner{module: m, isa: instructionSets[m.Arch], landmarks: map[uint64]landmark{}, pages: map[uint64]bool{}}
	switch {
	case s.isa == nil:
	case m.Kind == Object:
		s.usesDescriptors = slices.ContainsFunc(m.Relocations, func(r elffile.Relocation) bool { return s.isa.static[r.Type] == Descriptor })
	default:
		s.findLandmarks()
		if m.TLS != nil {
			s.blockStart = s.isa.blockStart(m.TLS, max(m.TLS.Align, 1))
		}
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
	return slices.SortedFunc(maps.Keys(found), func(a, b Access) int {
		return cmp.Or(cmp.Compare(a.PC, b.PC), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Import, b.Import), cmp.Compare(a.Model, b.Model))
	})
}

func (s *Scanner) scan(start, end uint64, found map[Access]bool, j *journal) {
	if s.module.Kind != Object && !s.hasLocalExec() && len(s.landmarks) == 0 {
		return
	}
	for code := range s.codeIn(start, end) {
		t := newTracer(s, code, found)
		t.journal = j
		if s.module.Kind == Object {
			t.readRelocations()
		} else {
			s.isa.seeds(t, func(pc uint64) { t.follow(pc, registers{}) })
		}
		t.finish()
	}
}

// codeIn yields the code in a range, if it is of a known architecture.
func (s *Scanner) codeIn(start, end uint64) iter.Seq[Code] {
	return func(yield func(Code) bool) {
		for _, code := range s.module.Code {
			first, last := max(start, code.Addr), min(end, code.Addr+uint64(len(code.Bytes)))
			if s.isa != nil && first < last && !yield(Code{first, code.Bytes[first-code.Addr : last-code.Addr]}) {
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

func (s *Scanner) hasLocalExec() bool {
	return s.module.TLS != nil && (s.module.Kind == PositionIndependentExecutable || s.module.Kind == FixedExecutable)
}

// inBlock reports whether an offset from the thread pointer lies in the executable's block.
func (s *Scanner) inBlock(fromPointer uint64) bool {
	return s.hasLocalExec() && fromPointer-s.blockStart < s.module.TLS.Size
}

// instructionSet is what differs between the architectures.
type instructionSet struct {
	blockStart func(tls *object.TLS, align uint64) uint64
	// seeds calls start for each instruction that may begin an access.
	seeds func(t *tracer, start func(pc uint64))
	// step interprets the instruction at t.pc.
	step func(t *tracer) flow
	// isJumpTarget reports whether code nearby jumps to an address, or to just past padding there.
	isJumpTarget func(code Code, addr uint64) bool

	arguments []int // the first is also the argument of __tls_get_addr
	result    int
	// resultPlace points to where a function builds a large result.
	resultPlace int
	preserved   []int
	// dynamic and static give the model that each TLS relocation implies.
	dynamic, static map[uint32]Model
	// globalData and relative are the relocations that put an address in the GOT.
	globalData, relative uint32
}

var instructionSets = map[*machine.Arch]*instructionSet{machine.AMD64: &amd64, machine.ARM64: &arm64}
