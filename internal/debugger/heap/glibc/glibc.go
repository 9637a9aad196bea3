// Package glibc reads the records of glibc's malloc. It needs no symbols: it recognizes the
// structures by their own pointers, and learns from those which version's layout they have.
package glibc

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/debugger/program"
)

// Allocator is glibc's malloc.
type Allocator struct{}

// Name implements heap.Allocator.
func (Allocator) Name() string { return "glibc" }

// A malloc is the allocator of one copy of the C library.
type malloc struct {
	*heap.Heap
	module *program.Module
	data   []segment // the module's writable memory
	layout layout
	arenas []*arena // the main one first
	// cached lists the blocks in threads' caches and in fast bins, whose headers say that they are in use.
	cached []uint64
	// brokenBins has those with a list that could not be followed to its end.
	brokenBins []uint64

	sbrkBase  uint64   // 0 unless the main arena is in one piece
	bySegment []chunks // all segments, ascending
}

// Arenas implements heap.Allocator. The blocks that have a mapping to themselves make one more arena.
func (Allocator) Arenas(h *heap.Heap) ([]*heap.Arena, error) {
	var all []*heap.Arena
	var copies []*malloc
	for _, module := range candidates(h) {
		m := &malloc{Heap: h, module: module}
		found, err := m.load()
		if err != nil {
			return nil, err
		}
		if !found {
			continue
		}
		copies = append(copies, m)
		for _, a := range m.arenas {
			all = append(all, a.Arena)
		}
	}
	if copies == nil {
		return nil, nil
	}
	mapped := &heap.Arena{Name: "mmapped"}
	mapped.Extents = func() ([]*heap.Extent, error) { return mappedChunks(h, copies, mapped) }
	return append(all, mapped), nil
}

// candidates returns the modules that may hold the allocator: each namespace's C library, or else a static program.
func candidates(h *heap.Heap) []*program.Module {
	modules := h.Modules()
	libraries := slices.DeleteFunc(slices.Clone(modules), func(m *program.Module) bool {
		if m.TLSSize == 0 {
			return true
		}
		file, err := m.Open()
		return err == nil && len(file.Symbols().Named("gnu_get_libc_version")) == 0
	})
	if len(libraries) == 0 && len(modules) <= 2 { // the other is the vDSO
		return modules[:1]
	}
	return libraries
}

func (m *malloc) load() (found bool, err error) {
	if err := m.readData(); err != nil {
		return false, err
	}
	main, found := m.findMainArena()
	if !found {
		return false, nil
	}
	m.followRing(main)
	for i, a := range m.arenas {
		a.Name = fmt.Sprintf("arena %d", i)
		a.Extents = func() ([]*heap.Extent, error) { return a.extents(), nil }
		if err := m.findSegments(a); err != nil {
			return false, err
		}
	}
	m.arenas[0].Name = "main arena"
	for _, a := range m.arenas {
		m.readFastBins(a)
	}
	for _, thread := range m.Threads {
		m.readThread(thread.ID)
	}
	slices.Sort(m.cached)
	return true, m.Monitor.Context().Err()
}

// word returns 0 for memory that cannot be read, which no check accepts as a pointer or a size.
func (m *malloc) word(addr uint64) uint64 {
	word, err := m.Word(addr)
	if err != nil {
		return 0
	}
	return word
}

// pointer reads a word without its tag.
func (m *malloc) pointer(addr uint64) uint64 { return m.Target.Arch().Untagged(m.word(addr)) }

func (a *arena) damagef(addr uint64, format string, args ...any) {
	a.Damage = append(a.Damage, heap.Damage{Address: addr, Reason: fmt.Sprintf(format, args...)})
}
