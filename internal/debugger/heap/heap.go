// Package heap answers questions about all of a process's memory: what an address is, which places
// hold a value, and what fills the heap. It knows of no allocator itself: each describes its
// blocks through [Allocator], and the scans are written once against that.
package heap

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
)

// Heap is the memory of one moment. It reads what it needs on first use, and keeps that.
type Heap struct {
	*program.Program
	Threads []backend.Thread

	stacks     *stack.Walker
	allocators []Allocator

	mappings         []backend.Mapping
	populated        map[uint64]ranges // by the start of the mapping
	arenas           [][]*Arena        // for each allocator that has been asked
	threadMemory     []*threadMemory
	tls              []threadRegion // ascending
	unread           uint64
	allocatorErr     error      // that an answer has done without
	stripped         string     // the executable, if a count has done without its symbols
	typesLock        sync.Mutex // for a scan's workers, when they read debug information
	searchRaw        bool
	mallocIsReplaced func() bool
}

// New returns the Heap of a program. Where allocators overlap, the earlier one decides.
func New(p *program.Program, stacks *stack.Walker, threads []backend.Thread, allocators []Allocator) (*Heap, error) {
	if p.Target.Space == nil {
		return nil, fault.Unsupported.Errorf("tlv cannot search the memory of a %s target", p.Target.Arch().Name)
	}
	mappings, err := p.Target.Space.Mappings()
	if err != nil {
		return nil, err
	}
	h := &Heap{Program: p, Threads: threads, stacks: stacks, allocators: allocators, mappings: mappings, populated: map[uint64]ranges{}}
	h.mallocIsReplaced = sync.OnceValue(func() bool { return h.definesMalloc() > 1 })
	return h, nil
}

// Arenas lists the arenas of all allocators.
func (h *Heap) Arenas() ([]*Arena, error) {
	for _, allocator := range h.allocators[len(h.arenas):] {
		arenas, err := allocator.Arenas(h)
		if err != nil {
			return nil, fmt.Errorf("the %s allocator: %w", allocator.Name(), err)
		}
		for _, arena := range arenas {
			arena.Allocator = allocator.Name()
		}
		h.arenas = append(h.arenas, arenas)
	}
	return slices.Concat(h.arenas...), nil
}

func (a *Arena) load() ([]*Extent, error) {
	if a.loaded {
		return a.extents, nil
	}
	extents, err := a.Extents()
	if err != nil {
		return nil, fmt.Errorf("the %s allocator: %w", a.Allocator, err)
	}
	slices.SortFunc(extents, func(a, b *Extent) int { return cmp.Compare(a.Start, b.Start) })
	for _, extent := range extents {
		extent.arena, extent.checkpoints = a, []uint64{extent.Start}
	}
	a.extents, a.loaded = extents, true
	return extents, nil
}

// extentAt returns nil if no allocator has the address.
func (h *Heap) extentAt(addr uint64) (*Extent, error) {
	arenas, err := h.Arenas()
	for _, arena := range arenas {
		if bounds := arena.Bounds; bounds.End != 0 && (addr < bounds.Start || addr >= bounds.End) {
			continue
		}
		extents, err := arena.load()
		if err != nil {
			return nil, err
		}
		if i := sort.Search(len(extents), func(i int) bool { return extents[i].End > addr }); i < len(extents) && extents[i].Start <= addr {
			return extents[i], nil
		}
	}
	return nil, err
}

// AllDamage returns the damage that has been met in the arena so far.
func (a *Arena) AllDamage() []Damage {
	all := slices.Clone(a.Damage)
	for _, extent := range a.extents {
		if extent.damage != nil {
			all = append(all, *extent.damage)
		}
	}
	return all
}

// tolerate lets an answer do without the allocators' records, with a warning.
func (h *Heap) tolerate(err error) error {
	if err != nil && (fault.CodeOf(err) == fault.Interrupted || h.Monitor.Context().Err() != nil) {
		return err
	}
	h.allocatorErr = cmp.Or(h.allocatorErr, err)
	return nil
}

// Warnings says where the answers so far fall short.
func (h *Heap) Warnings() []string {
	var warnings []string
	for _, arena := range slices.Concat(h.arenas...) {
		for _, damage := range arena.AllDamage() {
			warnings = append(warnings, fmt.Sprintf("%s's heap (%s) is damaged or being changed %v", arena.Allocator, arena.Name, damage))
		}
	}
	if h.allocatorErr != nil {
		warnings = append(warnings, fmt.Sprintf("heap blocks cannot be told apart: %v", h.allocatorErr))
	}
	if h.stripped != "" {
		warnings = append(warnings, fmt.Sprintf("%s has no symbols, so its own classes are not counted; give its unstripped file, or --debug-dir", h.stripped))
	}
	if h.unread > 0 {
		warnings = append(warnings, fmt.Sprintf("%d bytes of memory could not be read, and were not searched", h.unread))
	}
	return warnings
}

// SearchRaw is for an Allocator that is in use, but cannot describe its memory.
func (h *Heap) SearchRaw() { h.searchRaw = true }

// HasUnknownAllocator reports whether the program's malloc is one that no Allocator describes. Call Arenas first.
func (h *Heap) HasUnknownAllocator() bool {
	if h.searchRaw {
		return true
	}
	described := slices.IndexFunc(h.arenas, func(arenas []*Arena) bool { return len(arenas) > 0 })
	if described < len(h.allocators)-1 { // the C library's allocator is the last
		return described < 0
	}
	return h.mallocIsReplaced()
}

// definesMalloc counts the modules that define malloc. Any but the C library replaces it.
func (h *Heap) definesMalloc() (count int) {
	for _, m := range h.Modules() {
		file, err := m.Open()
		if err == nil && m.Namespace == 0 && slices.ContainsFunc(file.Symbols().Named("malloc"), func(s object.Symbol) bool { return !s.Local }) {
			count++
		}
	}
	return count
}
