package heap

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// walkStep is how much a walk reads at a time. It is small, since large blocks are skipped.
const walkStep = 64 << 10

// runs lists the blocks from the one at from to the one that covers until-1, with the free lists
// applied. Beyond any damage, the rest of the extent is one Unwalked run.
func (e *Extent) runs(w *Window, from, until uint64, runs []Run) []Run {
	runs = runs[:0]
	if e.damage == nil || from < e.walkedTo {
		var damage *Damage
		runs, damage = e.Blocks(w, from, until, runs)
		if damage == nil {
			return e.markFree(runs)
		}
		e.damage, e.walkedTo = damage, from
		if len(runs) > 0 {
			e.walkedTo = runs[len(runs)-1].End()
		}
	}
	if runs = e.markFree(runs); e.walkedTo < e.End {
		runs = append(runs, Run{Start: e.walkedTo, Size: e.End - e.walkedTo, Count: 1, State: Unwalked})
	}
	return runs
}

// markFree splits the live runs around the blocks that are on a free list.
func (e *Extent) markFree(runs []Run) []Run {
	if len(runs) == 0 {
		return runs
	}
	first, _ := slices.BinarySearch(e.Free, runs[0].Start)
	free := e.Free[first:]
	if len(free) == 0 || free[0] >= runs[len(runs)-1].End() {
		return runs
	}
	split := make([]Run, 0, 2*len(runs))
	for _, r := range runs {
		for ; len(free) > 0 && free[0] < r.End(); free = free[1:] {
			if free[0] < r.Start || r.State != Live && r.State != Unknown {
				continue
			}
			index := (free[0] - r.Start) / r.Size
			if index > 0 {
				split = append(split, r.slice(0, index))
			}
			block := r.slice(index, 1)
			block.State = Free
			split, r = append(split, block), r.slice(index+1, r.Count-index-1)
		}
		if r.Count > 0 {
			split = append(split, r)
		}
	}
	return split
}

// walk visits an extent's runs from a checkpoint on, until visit returns false.
func (h *Heap) walk(e *Extent, from uint64, visit func(Run) bool) error {
	w := h.newWindow(0)
	if !e.fixed {
		w = h.newWindow(walkStep)
	}
	var runs []Run
	for from < e.End {
		if err := h.Monitor.Context().Err(); err != nil {
			return err
		}
		if from > e.checkpoints[len(e.checkpoints)-1] {
			e.checkpoints = append(e.checkpoints, from)
		}
		until := e.End
		if !e.fixed {
			until = min(from+walkStep, e.End)
			h.loadPopulated(w, from, until)
		}
		runs = e.runs(w, from, until, runs)
		for _, r := range runs {
			if !visit(r) {
				return nil
			}
		}
		from = runs[len(runs)-1].End()
	}
	return nil
}

// loadPopulated loads a window as far as memory is populated. A failure shows when a word is read.
func (h *Heap) loadPopulated(w *Window, start, end uint64) {
	mapping, _ := h.MappingAt(start)
	populated, _ := h.Populated(mapping)
	if parts := ranges(populated).within(start, end); len(parts) > 0 {
		_ = w.load(h.Target, parts[0].Start, parts[0].End)
	}
}

// Block is one block of an arena.
type Block struct {
	Run
	Arena *Arena
}

// BlockAt returns the block around an address. Its Arena is nil if no allocator has the address.
func (h *Heap) BlockAt(addr uint64) (Block, error) {
	e, err := h.extentAt(addr)
	if e == nil {
		return Block{}, err
	}
	block := Block{Arena: e.arena}
	err = h.walk(e, e.checkpointBefore(addr), func(r Run) bool {
		if addr < r.End() {
			block.Run = r.blockAt(addr)
		}
		return addr >= r.End()
	})
	return block, err
}

func (e *Extent) checkpointBefore(addr uint64) uint64 {
	return e.checkpoints[sort.Search(len(e.checkpoints), func(i int) bool { return e.checkpoints[i] > addr })-1]
}

// SizeToLocate returns about how many bytes Locate reads to find the block at an address.
func (h *Heap) SizeToLocate(addr uint64) uint64 {
	addr = h.Target.Arch().Untagged(addr)
	e, _ := h.extentAt(addr) // Locate reports the error
	if e == nil || e.fixed {
		return 0
	}
	mapping, _ := h.MappingAt(addr)
	populated, _ := h.Populated(mapping)
	return ranges(populated).within(e.checkpointBefore(addr), addr).size()
}

// Usage is what an arena holds. Its sizes include headers and rounding.
type Usage struct {
	*Arena
	Used, Free uint64
	// Unknown is what damage keeps from being counted as either.
	Unknown uint64
	Sizes   []SizeClass // ascending
}

// SizeClass counts the blocks of one size.
type SizeClass struct{ Size, Live, Free uint64 }

// Usage walks all blocks of an arena.
func (h *Heap) Usage(arena *Arena) (Usage, error) {
	extents, err := arena.load()
	if err != nil {
		return Usage{}, err
	}
	usage, classes := Usage{Arena: arena, Free: arena.Spare}, map[uint64]*SizeClass{}
	var recent [256]*SizeClass // saves most lookups in the map
	classOf := func(size uint64) *SizeClass {
		slot := &recent[size/16%uint64(len(recent))]
		if *slot == nil || (*slot).Size != size {
			if classes[size] == nil {
				classes[size] = &SizeClass{Size: size}
			}
			*slot = classes[size]
		}
		return *slot
	}
	progress := h.startProgress("walking the heap", extentRanges(extents).size())
	defer progress.end()
	var unreported uint64
	for _, e := range extents {
		err := h.walk(e, e.Start, func(r Run) bool {
			bytes := r.Size * r.Count
			switch r.State {
			case Live:
				usage.Used += bytes
				classOf(r.Size).Live += r.Count
			case Free:
				usage.Free += bytes
				classOf(r.Size).Free += r.Count
			case Unknown, Unwalked:
				usage.Unknown += bytes
			case Overhead:
			}
			unreported += bytes
			if unreported >= walkStep {
				progress.add(unreported)
				unreported = 0
			}
			return true
		})
		if err != nil {
			return Usage{}, err
		}
	}
	for _, class := range slices.SortedFunc(maps.Values(classes), func(a, b *SizeClass) int { return cmp.Compare(a.Size, b.Size) }) {
		usage.Sizes = append(usage.Sizes, *class)
	}
	return usage, nil
}

func extentRanges(extents []*Extent) ranges {
	regions := make(ranges, len(extents))
	for i, e := range extents {
		regions[i] = region(e.Start, e.End)
	}
	return rangesOf(regions)
}
