package wasmfile

import (
	"fmt"
	"math"
	"slices"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
)

// None is the index of something that a module lacks. The linker writes it into DWARF too.
const None = math.MaxUint32

// Threading says how a module's threads find their blocks.
type Threading string

// The threading models.
const (
	// Unthreaded is one thread, whose block has a fixed address.
	Unthreaded Threading = "none"
	// SharedMemory is one instance a thread, each with a global for its base.
	SharedMemory Threading = "shared memory"
	// Cooperative is one instance for all threads, whose bases only the runtime knows.
	Cooperative Threading = "cooperative"
)

// Layout says where a module's variables are found from.
type Layout struct {
	Threading Threading
	// The indexes of the globals __tls_base, __init_tls_base and __memory_base, or None.
	// Only a position-independent module has the last.
	TLSBase, InitTLSBase, MemoryBase uint32
	// StaticBlock is the address of the block that the linker sets aside.
	StaticBlock wasmbin.Const

	block *object.TLS
}

// PIC reports whether the host chooses the address of the module's data.
func (l Layout) PIC() bool { return l.MemoryBase != None }

// BaseGlobals lists the indexes of __tls_base, __init_tls_base and __memory_base, where they exist.
func (l Layout) BaseGlobals() []uint32 {
	return slices.DeleteFunc([]uint32{l.TLSBase, l.InitTLSBase, l.MemoryBase}, func(index uint32) bool { return index == None })
}

func (m *module) layout() Layout {
	start := m.followStart()
	l := Layout{Threading: Unthreaded, TLSBase: m.global("__tls_base"), InitTLSBase: m.global("__init_tls_base"), MemoryBase: None}
	if _, fixed := m.constant(m.global("__memory_base")); !fixed {
		l.MemoryBase = m.global("__memory_base")
	}
	switch {
	case slices.Contains(m.importedFunctions, "__wasm_get_tls_base") || slices.Contains(m.importedFunctions, setterName):
		l.Threading = Cooperative
	case len(m.memories) > 0 && m.memories[0].Shared:
		l.Threading = SharedMemory
		if int64(start.tlsGlobal) < int64(len(m.globals)) {
			l.TLSBase = start.tlsGlobal
		}
	case l.PIC():
		return l // see errUnrelocated
	}

	segment, named := m.segmentNames[".tdata"]
	if !named {
		segment = start.tlsSegment
	}
	block := &object.TLS{}
	if segment != None {
		l.StaticBlock, block.Image = m.segments[segment].Address, m.segments[segment].Data
		block.Size = uint64(len(block.Image))
	}
	// An optimizer may have cut the segment into pieces.
	if size, ok := m.constant(m.global("__tls_size")); ok && uint64(size) > block.Size {
		block = &object.TLS{Size: uint64(size), ImageUnknown: true}
	}
	if align, ok := m.constant(m.global("__tls_align")); ok {
		block.Align = uint64(align)
	}
	if block.Size > 0 {
		l.block = block
	}
	return l
}

// ZeroBaseBug describes the bug of linkers that leave __init_tls_base 0.
const ZeroBaseBug = "the linker left __init_tls_base 0, so code that runs on the initial block keeps its thread-locals " +
	"at address 0; link with a wasm-ld that has the fix of LLVM pull request 208597"

// HasZeroBaseBug reports whether the file alone shows that bug. A position-independent
// module starts with 0 and sets the global at start-up, if it can.
func (f *File) HasZeroBaseBug() bool {
	if f.Threading != Cooperative || f.block == nil || f.InitTLSBase == None {
		return false
	}
	zero := wasmbin.Const{Known: true}
	global := f.globals[f.InitTLSBase]
	return global.Init == zero && f.StaticBlock != zero && (!f.PIC() || !global.Mutable)
}

// Facts returns what `tlv inspect` shows besides the variables.
func (f *File) Facts() []object.Fact {
	facts := []object.Fact{{Key: "threading", Value: string(f.Threading)}}
	add := func(key, format string, args ...any) {
		facts = append(facts, object.Fact{Key: key, Value: fmt.Sprintf(format, args...)})
	}
	if f.PIC() {
		add("__memory_base", "global %d; the module is position-independent", f.MemoryBase)
	}
	if f.TLSBase != None {
		add("__tls_base", "global %d", f.TLSBase)
	}
	if f.StaticBlock.Known {
		add("static block", "%s", formatAddress(f.StaticBlock))
	}
	switch {
	case f.InitTLSBase == None:
	case f.PIC() && !f.HasZeroBaseBug():
		add("__init_tls_base", "set at start-up")
	default:
		add("__init_tls_base", "%s", formatAddress(f.globals[f.InitTLSBase].Init))
	}
	if f.HasZeroBaseBug() {
		facts = append(facts, object.Fact{Key: "linker bug", Value: ZeroBaseBug, Problem: true})
	}
	if f.unrelocated() {
		facts = append(facts, object.Fact{Key: "thread-locals", Value: errUnrelocated.Error(), Problem: true})
	}
	if f.split && f.hasPICCode() {
		facts = append(facts, object.Fact{Key: "split DWARF", Value: errSplitPIC.Error(), Problem: true})
	}
	return facts
}

func formatAddress(address wasmbin.Const) string {
	switch {
	case !address.Known:
		return "imported"
	case address.Relative:
		return fmt.Sprintf("__memory_base + %#x", address.Value)
	default:
		return fmt.Sprintf("%#x", address.Value)
	}
}
