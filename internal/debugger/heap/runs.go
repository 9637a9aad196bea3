package heap

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
)

const (
	// maxRunsPerExtent keeps the search for one block short.
	maxRunsPerExtent = 64
	// maxListLength ends a free list that is damaged in a way that no check catches.
	maxListLength = 1 << 28
)

// ExtentsOf makes extents of an allocator that can list all its runs in advance. free holds the
// addresses of the blocks in live runs that are free, in any order.
func ExtentsOf(runs []Run, free []uint64) ([]*Extent, error) {
	runs = slices.DeleteFunc(runs, func(r Run) bool { return r.Count == 0 })
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
	slices.Sort(free)
	for i, r := range runs {
		if r.Size <= uint64(r.Header) || r.Count > ^r.Start/r.Size {
			return nil, fault.Unreadable.Errorf("the run at %#x cannot have %d blocks of %d bytes", r.Start, r.Count, r.Size)
		}
		if i > 0 && r.Start < runs[i-1].End() {
			return nil, fault.Unreadable.Errorf("the runs at %#x and %#x overlap", runs[i-1].Start, r.Start)
		}
	}
	var extents []*Extent
	for len(runs) > 0 {
		n := 1
		for n < min(len(runs), maxRunsPerExtent) && runs[n].Start == runs[n-1].End() {
			n++
		}
		extents = append(extents, &Extent{Start: runs[0].Start, End: runs[n-1].End(), Blocks: fixedRuns(runs[:n]).blocks, Free: free, fixed: true})
		runs = runs[n:]
	}
	return extents, nil
}

type fixedRuns []Run

func (all fixedRuns) blocks(_ *Window, from, until uint64, runs []Run) ([]Run, *Damage) {
	for _, r := range all {
		if r.Start < until && r.End() > from {
			first, last := (max(from, r.Start)-r.Start)/r.Size, (min(until, r.End())-1-r.Start)/r.Size
			runs = append(runs, r.slice(first, last-first+1))
		}
	}
	return runs, nil
}

// FollowList appends the addresses in a list in which each block's first word points to the next.
// It records a link that cannot be followed as damage to the arena.
func (h *Heap) FollowList(arena *Arena, head uint64, addresses []uint64) ([]uint64, error) {
	var mark uint64 // Brent's cycle detection compares each address with an earlier one
	for addr, length := head, 0; addr != 0; length++ {
		if addr == mark || length == maxListLength {
			arena.Damage = append(arena.Damage, Damage{addr, "a free list runs in a circle"})
			break
		}
		if length&(length-1) == 0 {
			mark = addr
			if err := h.Monitor.Context().Err(); err != nil {
				return nil, err
			}
		}
		next, err := h.Word(addr)
		if err != nil {
			arena.Damage = append(arena.Damage, Damage{addr, "a free list leads here: " + err.Error()})
			break
		}
		addresses, addr = append(addresses, addr), h.Target.Arch().Untagged(next)
	}
	return addresses, nil
}
