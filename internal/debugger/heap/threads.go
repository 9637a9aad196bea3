package heap

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

// redZone is how far below the stack pointer a leaf function may keep its variables.
const redZone = 128

// threadMemory is where one thread keeps its own data.
type threadMemory struct {
	id        int
	registers *machine.Registers // nil if they are not known
	// stack includes the unused part.
	stack backend.Region

	trace  *stack.Trace
	frames []stack.Frame
}

type threadRegion struct {
	backend.Region
	thread backend.Thread
}

// threads reads the threads' registers, and finds their stacks and TLS.
func (h *Heap) threads() []*threadMemory {
	if h.threadMemory != nil {
		return h.threadMemory
	}
	if h.Target.Nonblocking {
		h.Monitor.Warnf("--nonblocking reads no registers, so the stack of a thread counts as a plain mapping")
	}
	for _, thread := range h.Threads {
		t := &threadMemory{id: thread.ID}
		t.registers, _ = h.stacks.Registers(thread.ID) // without them, the thread has no stack
		pointer, err := h.Target.ThreadPointer(thread.ID)
		if err == nil && pointer.Owner == 0 {
			h.addTLS(thread)
		}
		if t.registers != nil {
			t.stack = h.stackAround(h.Target.Arch().Untagged(t.registers.SP()), pointer.Value)
		}
		h.threadMemory = append(h.threadMemory, t)
	}
	slices.SortFunc(h.tls, func(a, b threadRegion) int { return cmp.Compare(a.Start, b.Start) })
	return h.threadMemory
}

func (h *Heap) addTLS(thread backend.Thread) {
	regions, _ := h.Target.CLibrary.ControlBlock(thread.ID) // a thread may have none yet
	regions = slices.Clone(regions)
	for _, m := range h.Modules() {
		if m.TLSSize == 0 {
			continue
		}
		if block, err := h.Target.Block(thread.ID, m.Module, nil); err == nil {
			regions = append(regions, region(block, block+m.TLSSize))
		}
	}
	for _, r := range rangesOf(regions) {
		h.tls = append(h.tls, threadRegion{r, thread})
	}
}

// stackAround takes a stack to be its mapping. The C libraries put a thread's TLS above its stack,
// and what lies above that is another mapping which the kernel has merged with it.
func (h *Heap) stackAround(sp, threadPointer uint64) backend.Region {
	mapping, _ := h.MappingAt(sp)
	if sp < threadPointer && threadPointer < mapping.End {
		return region(mapping.Start, threadPointer)
	}
	return region(mapping.Start, mapping.End)
}

// tlsAt returns the thread whose TLS blocks or control block hold an address.
func (h *Heap) tlsAt(addr uint64) (backend.Thread, bool) {
	h.threads()
	i := sort.Search(len(h.tls), func(i int) bool { return h.tls[i].End > addr })
	if i == len(h.tls) || h.tls[i].Start > addr {
		return backend.Thread{}, false
	}
	return h.tls[i].thread, true
}

// Capture reads all that needs the threads to stand still, so that scans can run while they do not.
func (h *Heap) Capture() error {
	for _, t := range h.threads() {
		h.traceOf(t)
	}
	if len(h.allocators) == 1 { // the C library's needs only memory
		return nil
	}
	arenas, err := h.Arenas()
	for _, arena := range arenas {
		if arena.Capture != nil && err == nil {
			err = arena.Capture()
		}
	}
	return err
}

func (h *Heap) traceOf(t *threadMemory) stack.Trace {
	if t.trace == nil {
		t.trace = new(h.stacks.Trace(t.id, stack.All))
	}
	return *t.trace
}

// frameAt returns the number of the outermost frame that shares the physical frame around an address, or -1.
func (h *Heap) frameAt(t *threadMemory, addr uint64) int {
	physical := slices.IndexFunc(h.traceOf(t).Physical, func(f unwind.Frame) bool {
		sp, ok := f.Word(h.Target.Arch().SP)
		return ok && sp <= addr && addr < f.CFA
	})
	if sp := t.registers.SP(); addr < sp && sp-addr <= redZone {
		physical = 0
	}
	if physical < 0 {
		return -1
	}
	if t.frames == nil {
		t.frames, _ = h.stacks.Expand(*t.trace) // the frames found will do
	}
	return slices.IndexFunc(t.frames, func(f stack.Frame) bool { return f.Physical == physical && !f.Inlined })
}

// memoryOf returns the stacks, TLS and arenas of some threads.
func (h *Heap) memoryOf(ids []int) (ranges, error) {
	arenas, err := h.Arenas()
	if err := h.tolerate(err); err != nil {
		return nil, err
	}
	chosen := map[int]bool{}
	for _, id := range ids {
		chosen[id] = true
	}
	var stackEnds []uint64
	for _, t := range h.threads() {
		stackEnds = append(stackEnds, t.stack.End)
	}
	slices.Sort(stackEnds)
	var regions []backend.Region
	for _, t := range h.threads() {
		if !chosen[t.id] || t.registers == nil {
			continue
		}
		block, _ := h.BlockAt(t.registers.SP()) // without the heap, the mapping is the stack
		if block.Arena != nil {
			regions = append(regions, region(block.Start, block.End()))
		} else {
			regions = append(regions, t.ownPartOfStack(stackEnds))
		}
	}
	for _, r := range h.tls {
		if chosen[r.thread.ID] {
			regions = append(regions, r.Region)
		}
	}
	for _, arena := range arenas {
		if !arena.ServesAny(ids) {
			continue
		}
		extents, err := arena.load()
		if err != nil {
			return nil, err
		}
		regions = append(regions, extentRanges(extents)...)
	}
	return rangesOf(regions), nil
}

// ownPartOfStack leaves out the stacks below, which share the mapping if there are no guard pages.
func (t *threadMemory) ownPartOfStack(stackEnds []uint64) backend.Region {
	own := t.stack
	if below, _ := slices.BinarySearch(stackEnds, own.End); below > 0 {
		own.Start = max(own.Start, stackEnds[below-1])
	}
	return own
}

// ServesAny reports whether one of some threads allocates from the arena.
func (a *Arena) ServesAny(ids []int) bool {
	return slices.ContainsFunc(a.Threads, func(id int) bool { return slices.Contains(ids, id) })
}
