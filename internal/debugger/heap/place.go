package heap

import (
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Kind is a sort of place.
type Kind string

// The kinds of place.
const (
	InTLS      Kind = "tls"
	InStack    Kind = "stack"
	InHeap     Kind = "heap"
	InModule   Kind = "module"
	InMapping  Kind = "mapping"
	InRegister Kind = "register"
)

// Place says what an address is. Fields that do not apply to its Kind are zero.
type Place struct {
	Kind Kind
	program.Owner
	Mapping backend.Mapping

	// Frames share the physical frame that holds the address, the innermost first. Frame is the last one's number.
	Frames []stack.Frame
	Frame  int
	// Unused means that the address is below the stack pointer.
	Unused bool

	Block Block
	// Class is that of the object at the start of the block, if it has a vtable.
	Class string
	// Field is the path to the member of that object which holds the address.
	Field    string
	InHeader bool
	// MayBeHeap marks a mapping that may belong to an allocator which tlv does not know or cannot read.
	MayBeHeap bool
}

// LocateVariable is Locate for the threads' TLS and the modules' symbols. It fails with fault.NoSymbol for any other address.
func LocateVariable(p *program.Program, threads []backend.Thread, addr uint64) (Place, error) {
	owner, err := p.Locate(p.Target.Arch().Untagged(addr), threads)
	if owner.Thread != 0 {
		return Place{Kind: InTLS, Owner: owner}, err
	}
	return Place{Kind: InModule, Owner: owner}, err
}

// Locate says what an address is. It fails with fault.NoSymbol if the address is not mapped.
func (h *Heap) Locate(addr uint64) (Place, error) {
	addr = h.Target.Arch().Untagged(addr)
	if place, err := LocateVariable(h.Program, h.Threads, addr); !errors.Is(err, fault.NoSymbol) {
		return place, err
	}
	block, err := h.BlockAt(addr)
	if err := h.tolerate(err); err != nil {
		return Place{}, err
	}
	return h.outsideVariables(addr, block)
}

// PlaceOf is Locate for a match, and much quicker.
func (h *Heap) PlaceOf(match Match) (Place, error) {
	if match.Register != "" {
		return Place{Kind: InRegister, Owner: program.Owner{Thread: match.Thread}}, nil
	}
	thread, inTLS := h.tlsAt(match.Address)
	if inTLS || h.ModuleAt(match.Address) != nil {
		var threads []backend.Thread
		if inTLS {
			threads = append(threads, thread)
		}
		if place, err := LocateVariable(h.Program, threads, match.Address); !errors.Is(err, fault.NoSymbol) {
			return place, err
		}
	}
	return h.outsideVariables(match.Address, match.block)
}

func (h *Heap) outsideVariables(addr uint64, block Block) (Place, error) {
	mapping, mapped := h.MappingAt(addr)
	m := h.ModuleAt(addr)
	mayBeHeap := func() bool { return mapping.Write && (h.allocatorErr != nil || h.HasUnknownAllocator()) }
	inGap := m != nil && len(segmentsOf(m).within(addr, addr+1)) == 0
	if inGap && (mapping.Path == "" || mayBeHeap()) {
		m = nil
	}
	if place, ok := h.inStack(addr, block.Arena == nil && m == nil); ok {
		return place, nil
	}
	switch {
	case block.Arena != nil:
		return h.inBlock(addr, block)
	case m != nil:
		return Place{Kind: InModule, Owner: program.Owner{Module: m, Offset: addr - m.Start}, Mapping: mapping}, nil
	case mapped:
		return Place{Kind: InMapping, Owner: program.Owner{Offset: addr - mapping.Start}, Mapping: mapping, MayBeHeap: (inGap || mapping.Path == "") && mayBeHeap()}, nil
	default:
		return Place{}, fault.NoSymbol.Errorf("%#x is not mapped", addr)
	}
}

func segmentsOf(m *program.Module) ranges {
	if m.Segments == nil {
		return ranges{region(m.Start, m.End)}
	}
	return rangesOf(slices.Clone(m.Segments))
}

// inStack finds the thread whose frames hold an address. With wholeMapping, the rest of a stack's mapping counts too.
func (h *Heap) inStack(addr uint64, wholeMapping bool) (Place, bool) {
	var nearest *threadMemory
	for _, t := range h.threads() {
		if addr < t.stack.Start || addr >= t.stack.End {
			continue
		}
		if number := h.frameAt(t, addr); number >= 0 {
			first := number
			for first > 0 && t.frames[first-1].Inlined {
				first--
			}
			return Place{Kind: InStack, Owner: program.Owner{Thread: t.id}, Frames: t.frames[first : number+1], Frame: number}, true
		}
		if nearest == nil || t.stack.End < nearest.stack.End {
			nearest = t
		}
	}
	if nearest == nil || !wholeMapping || !h.isStackMapping(nearest) {
		return Place{}, false
	}
	return Place{Kind: InStack, Owner: program.Owner{Thread: nearest.id}, Unused: addr < nearest.registers.SP()}, true
}

// isStackMapping tells a thread's own stack from a pool of memory in which it runs a fiber or a signal handler.
func (h *Heap) isStackMapping(t *threadMemory) bool {
	const maxInUse = 64 << 20
	mapping, _ := h.MappingAt(t.stack.Start)
	return mapping.Path == "" && t.stack.End-t.registers.SP() < maxInUse
}

func (h *Heap) inBlock(addr uint64, block Block) (Place, error) {
	place := Place{Kind: InHeap, Block: block}
	if threads := block.Arena.Threads; len(threads) == 1 {
		place.Thread = threads[0]
	}
	if block.State == Unwalked || block.State == Overhead {
		return place, nil
	}
	place.Offset, place.InHeader = addr-min(addr, block.Address()), addr < block.Address()
	vtable, err := h.Word(block.Address())
	if err != nil || block.State == Free || !h.isPrimary(vtable) {
		return place, nil
	}
	place.Class, err = h.ClassName(vtable)
	if t, _ := h.DynamicType(vtable); t != nil && place.Offset >= wordSize {
		place.Field, _ = value.PathAt(t, place.Offset)
	}
	return place, err
}
