package heap

import (
	"encoding/binary"
	"iter"
	"math/bits"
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

// A vtableFilter rejects nearly all words by one table lookup.
type vtableFilter struct {
	vtables   []program.Vtable
	low, span uint64
	regions   *[1 << 16]uint8 // 1 for each 64 KiB with a vtable, by bits 16 to 31 of the address
	accepted  [256]uint64     // saves most searches in vtables
	marks     [windowSize / 64]byte
}

func newVtableFilter(vtables []program.Vtable) *vtableFilter {
	f := &vtableFilter{vtables: vtables, low: vtables[0].Start, regions: new([1 << 16]uint8)}
	for _, vtable := range vtables {
		f.span = max(f.span, vtable.End-f.low)
		for region := vtable.Start >> 16; region <= vtable.End>>16 && region-vtable.Start>>16 < 1<<16; region++ {
			f.regions[uint16(region)] = 1
		}
	}
	return f
}

// mark returns a bit for each word, set if it may point into a vtable, in whole groups of 64. No processor
// can predict where those words are, so it does not branch on them.
func (f *vtableFilter) mark(words []byte) []byte {
	regions, lines := f.regions, len(words)/64
	bit := func(word []byte) uint { return uint(regions[binary.LittleEndian.Uint16(word[2:])]) }
	marks := f.marks[:lines]
	for i := range marks {
		line := (*[64]byte)(words[i*64 : i*64+64])
		low := ((bit(line[24:])*2+bit(line[16:]))*2+bit(line[8:]))*2 + bit(line[0:])
		high := ((bit(line[56:])*2+bit(line[48:]))*2+bit(line[40:]))*2 + bit(line[32:])
		marks[i] = byte(high<<4 | low)
	}
	marks = f.marks[:(len(words)+511)/512*8]
	clear(marks[lines:])
	for i := lines * 8; i < len(words)/wordSize; i++ {
		marks[lines] |= byte(bit(words[i*wordSize:]) << (i % 8))
	}
	return marks
}

// all yields the address and value of each word in a window that points into a vtable.
func (f *vtableFilter) all(w *Window) iter.Seq2[uint64, uint64] {
	return func(yield func(addr, vtable uint64) bool) {
		skipped := min(-w.start%wordSize, uint64(len(w.data)))
		words := w.data[skipped:]
		marks := f.mark(words)
		for i := 0; i < len(marks); i += 8 {
			for group := binary.LittleEndian.Uint64(marks[i:]); group != 0; group &= group - 1 {
				offset := (i*8 + bits.TrailingZeros64(group)) * wordSize
				if word := binary.LittleEndian.Uint64(words[offset:]); f.accepts(word) && !yield(w.start+skipped+uint64(offset), word) {
					return
				}
			}
		}
	}
}

func (f *vtableFilter) accepts(word uint64) bool {
	return word-f.low <= f.span && (f.accepted[word/wordSize%256] == word || f.search(word))
}

func (f *vtableFilter) search(word uint64) bool {
	_, ok := vtableAt(f.vtables, word)
	if ok {
		f.accepted[word/wordSize%256] = word
	}
	return ok
}
