package heap

import (
	"encoding/binary"
	"sort"

	"github.com/tlv/tlv/internal/debugger/program"
)

// isPrimary reports whether a vtable pointer is the one at the start of a whole object. The
// pointers of its other bases have the distance to that start two words before where they point.
func (h *Heap) isPrimary(pointer uint64) bool {
	vtables, _ := h.Vtables() // with none, nothing is an object
	i, ok := vtableAt(vtables, pointer)
	if !ok {
		return false
	}
	// Only offsets precede the primary vtable's type information, and no function does.
	for addr := vtables[i].Start; addr < pointer-2*wordSize; addr += wordSize {
		if word, err := h.Word(addr); err != nil || h.ModuleAt(word) != nil {
			return false
		}
	}
	// A vtable with no function is there for a virtual base, whose offset is not 0.
	if first, _ := h.Word(vtables[i].Start); pointer == vtables[i].End && first == 0 {
		return false
	}
	offsetToTop, err := h.Word(pointer - 2*wordSize)
	return err == nil && offsetToTop == 0
}

func vtableAt(vtables []program.Vtable, pointer uint64) (int, bool) {
	i := sort.Search(len(vtables), func(i int) bool { return vtables[i].End >= pointer })
	return i, i < len(vtables) && pointer >= vtables[i].Start+2*wordSize && pointer%wordSize == 0
}

// A vtableFilter rejects nearly all words by one range test and one table lookup.
type vtableFilter struct {
	vtables   []program.Vtable
	low, span uint64
	pages     *[1 << 16]bool // by the low bits of the page number
	accepted  [256]uint64    // saves most searches in vtables
}

func newVtableFilter(vtables []program.Vtable) *vtableFilter {
	f := &vtableFilter{vtables: vtables, low: vtables[0].Start, pages: new([1 << 16]bool)}
	for _, vtable := range vtables {
		f.span = max(f.span, vtable.End-f.low)
		for page := vtable.Start >> 12; page <= vtable.End>>12 && page-vtable.Start>>12 < 1<<16; page++ {
			f.pages[uint16(page)] = true
		}
	}
	return f
}

func (f *vtableFilter) scan(w *Window, found func(addr, vtable uint64)) {
	low, span, pages, end := f.low, f.span, f.pages, w.start+uint64(len(w.data))
	for data := w.data[min(-w.start%wordSize, uint64(len(w.data))):]; len(data) >= wordSize; data = data[wordSize:] {
		word := binary.LittleEndian.Uint64(data)
		if word-low > span || !pages[uint16(word>>12)] {
			continue
		}
		slot := &f.accepted[word/wordSize%uint64(len(f.accepted))]
		if *slot != word {
			if _, ok := vtableAt(f.vtables, word); !ok {
				continue
			}
			*slot = word
		}
		found(end-uint64(len(data)), word)
	}
}
