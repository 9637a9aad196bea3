package glibc

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/debugger/heap"
)

const (
	pageSize    = 4096 // the smallest
	maxHeapInfo = 64
	// The fields of struct heap_info after the pointer to its arena.
	previousHeapAt, heapSizeAt = word, 2 * word
)

// heapAlignments are the usual alignment of a thread arena's heaps, and those with huge pages.
var heapAlignments = []uint64{64 << 20, 8 << 20, 128 << 20, 2 << 30, 4 << 30}

// findSegments finds the ranges that an arena divides into chunks.
func (m *malloc) findSegments(a *arena) error {
	if a.systemMemory == 0 {
		return nil
	}
	a.Spare = word // the first word of the top chunk, which the block before it may use
	end := a.top + m.word(a.top+word)&^sizeFlags
	switch {
	case !a.isMain():
		m.findHeaps(a)
	case m.word(a.address)&flagNonContiguous != 0:
		return m.findScattered(a)
	default:
		m.findBreak(a, end)
	}
	return nil
}

// findBreak adds the one segment of a main arena that has grown by sbrk.
func (m *malloc) findBreak(a *arena, end uint64) {
	mapping, mapped := m.MappingAt(a.top)
	if !mapped {
		a.damagef(a.address+m.layout.topAt, "the top chunk is at %#x, which is not mapped", a.top)
		return
	}
	// An overflow of the last block overwrites the top chunk's size. The heap still ends with its mapping.
	_, endsMapped := m.MappingAt(end - 1)
	if end%pageSize != 0 || end <= a.top || !endsMapped || end-a.top > a.systemMemory {
		end = mapping.End
	}
	if end < a.systemMemory || end-a.systemMemory > a.top {
		a.damagef(a.address+m.layout.systemMemoryAt, "the arena cannot have a size of %d bytes", a.systemMemory)
		return
	}
	m.sbrkBase = end - a.systemMemory
	a.addSegment(alignUp(m.sbrkBase, alignment), end)
}

// findHeaps adds a thread arena's heaps, from the one with the top chunk back to the one with the arena itself.
func (m *malloc) findHeaps(a *arena) {
	first := a.address &^ (pageSize - 1)
	info := a.top
	for _, alignment := range heapAlignments {
		if base := a.top &^ (alignment - 1); m.pointer(base) == a.address {
			info = base
			break
		}
	}
	for seen := map[uint64]bool{}; ; info = m.pointer(info + previousHeapAt) {
		size := m.word(info + heapSizeAt)
		_, endsMapped := m.MappingAt(info + size - 1)
		if seen[info] || m.pointer(info) != a.address || size == 0 || size%pageSize != 0 || size > a.systemMemory || !endsMapped {
			a.damagef(info, "this is no heap of the arena at %#x, so its earlier heaps are missing", a.address)
			return
		}
		seen[info] = true
		if info == first {
			a.addSegment(alignUp(a.address+m.layout.arenaSize(), alignment), info+size)
			return
		}
		a.addSegment(info+a.address-first, info+size)
	}
}

// findScattered handles a main arena that fell back on mmap when sbrk failed. Nothing records
// those segments, so it looks for pages that start a chain of chunks with a proper end.
func (m *malloc) findScattered(a *arena) error {
	var found uint64
	err := eachPage(m.Heap, true, func(page uint64) (next uint64, more bool) {
		end, ok := a.chainEnd(page, unlimited)
		if !ok {
			return page + pageSize, true
		}
		a.addSegment(page, end)
		found += end - page
		return alignUp(end, pageSize), found < a.systemMemory
	})
	if found+pageSize <= a.systemMemory {
		a.damagef(a.address, "the arena is in several pieces, and %d of its bytes were not found", a.systemMemory-found)
	}
	return err
}

// eachPage visits the populated pages of private anonymous memory. Unless all is set, it leaves a
// stretch of pages once visit has skipped none.
func eachPage(h *heap.Heap, all bool, visit func(page uint64) (next uint64, more bool)) error {
	var page uint64
	for _, mapping := range h.Mappings() {
		if !mapping.Write || mapping.Shared || mapping.Path != "" && !mapping.Deleted {
			continue
		}
		populated, err := h.Populated(mapping)
		if err != nil {
			return err
		}
		for _, r := range populated {
			for page = max(page, r.Start&^(pageSize-1)); page < r.End; {
				if err := h.Monitor.Context().Err(); err != nil {
					return err
				}
				next, more := visit(page)
				if !more {
					return nil
				}
				if !all && next == page+pageSize {
					break
				}
				page = next
			}
		}
	}
	return nil
}

func (a *arena) addSegment(start, end uint64) { a.segments = append(a.segments, chunks{a, start, end}) }

// extents start at the first chunk's size field, since the word before that belongs to the chunk before.
func (a *arena) extents() []*heap.Extent {
	extents := make([]*heap.Extent, len(a.segments))
	for i, s := range a.segments {
		extents[i] = &heap.Extent{Start: s.start + word, End: s.end, Blocks: s.blocks, Skip: s.skip, Free: a.malloc.cached, WasBlock: s.wasBlock}
		if a.malloc.brokenBins != nil {
			extents[i].Blocks = s.blocksInDoubt
		}
	}
	return extents
}

// arenaOf returns the arena that has a chunk, or nil.
func (m *malloc) arenaOf(chunk uint64) *arena {
	s, _ := m.segmentAt(chunk)
	return s.arena
}

func (m *malloc) segmentAt(chunk uint64) (chunks, bool) {
	if m.bySegment == nil {
		for _, a := range m.arenas {
			m.bySegment = append(m.bySegment, a.segments...)
		}
		slices.SortFunc(m.bySegment, func(a, b chunks) int { return cmp.Compare(a.start, b.start) })
	}
	i := sort.Search(len(m.bySegment), func(i int) bool { return m.bySegment[i].end > chunk })
	if i == len(m.bySegment) || m.bySegment[i].start > chunk {
		return chunks{}, false
	}
	return m.bySegment[i], true
}

func alignUp(n, alignment uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
