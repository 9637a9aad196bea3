package heap

import (
	"encoding/binary"
	"sort"

	"github.com/tlv/tlv/internal/target/backend"
)

const (
	wordSize = 8
	// windowSize fits a processor's second-level cache, so a window is still there when it is scanned.
	windowSize = 256 << 10
)

// Word reads one word.
func (h *Heap) Word(addr uint64) (uint64, error) {
	var word [wordSize]byte
	err := h.Target.ReadMemory(addr, word[:])
	return binary.LittleEndian.Uint64(word[:]), err
}

// Mappings lists the address space in ascending order.
func (h *Heap) Mappings() []backend.Mapping { return h.mappings }

// MappingAt returns the mapping that holds an address.
func (h *Heap) MappingAt(addr uint64) (backend.Mapping, bool) {
	i := sort.Search(len(h.mappings), func(i int) bool { return h.mappings[i].End > addr })
	if i == len(h.mappings) || h.mappings[i].Start > addr {
		return backend.Mapping{}, false
	}
	return h.mappings[i], true
}

// Populated returns the parts of a mapping that are worth reading: no holes, and no untouched pages.
func (h *Heap) Populated(m backend.Mapping) ([]backend.Region, error) {
	if known, ok := h.populated[m.Start]; ok || m.Present == 0 {
		return known, nil
	}
	regions, err := h.Target.Space.Populated(m)
	if err == nil {
		h.populated[m.Start] = regions
	}
	return regions, err
}

// populatedWhere joins the populated parts of some mappings.
func (h *Heap) populatedWhere(wanted func(backend.Mapping) bool) (ranges, error) {
	var all []backend.Region
	for _, m := range h.mappings {
		if !wanted(m) {
			continue
		}
		regions, err := h.Populated(m)
		if err != nil {
			return nil, err
		}
		all = append(all, regions...)
	}
	return rangesOf(all), nil
}

func writable(m backend.Mapping) bool { return m.Write }

// Size returns about how many bytes a scan reads: of some threads' memory, or with nil of all.
func (h *Heap) Size(threads []int) (uint64, error) {
	memory, err := h.populatedWhere(writable)
	if err != nil || threads == nil {
		return memory.size(), err
	}
	owned, err := h.memoryOf(threads)
	return memory.intersect(owned).size(), err
}

// Window holds a stretch of memory, so that reading the words in it costs no system call.
type Window struct {
	heap  *Heap
	start uint64
	data  []byte
	runs  []Run // of the latest walk, kept for its room
}

// Bytes returns what the window holds, and its address.
func (w *Window) Bytes() (start uint64, data []byte) { return w.start, w.data }

// Word reads a word, which may lie outside the window.
func (w *Window) Word(addr uint64) (uint64, error) {
	if offset := addr - w.start; offset < uint64(len(w.data)) && offset+wordSize <= uint64(len(w.data)) {
		return binary.LittleEndian.Uint64(w.data[offset:]), nil
	}
	return w.heap.Word(addr)
}

func (h *Heap) newWindow(size int) *Window { return &Window{heap: h, data: make([]byte, 0, size)} }

// load leaves the window empty if it fails.
func (w *Window) load(memory backend.Memory, start, end uint64) error {
	w.start, w.data = start, w.data[:end-start]
	err := memory.ReadMemory(start, w.data)
	if err != nil {
		w.data = w.data[:0]
	}
	return err
}
