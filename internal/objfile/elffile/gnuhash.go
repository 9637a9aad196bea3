package elffile

import (
	"iter"
	"slices"
)

// gnuHash is the loader's index of the symbols that a file exports.
type gnuHash struct {
	first   int      // the first symbol that is indexed
	buckets []uint32 // the first symbol of each chain, or 0
	hashes  []uint32 // for each symbol from first on; the low bit ends a chain
}

// parseGNUHash returns nil if data does not start with such a table.
func parseGNUHash(data []byte) *gnuHash {
	const headerWords = 4
	words := records[uint32](data)
	if len(words) < headerWords {
		return nil
	}
	buckets, first, bloomWords := int(words[0]), int(words[1]), 2*int(words[2])
	if buckets == 0 || headerWords+bloomWords+buckets > len(words) {
		return nil
	}
	words = words[headerWords+bloomWords:]
	return &gnuHash{first: first, buckets: words[:buckets], hashes: words[buckets:]}
}

// chain yields the symbols of the chain that starts at symbol, with their hashes.
func (h *gnuHash) chain(symbol int) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		for i := symbol; i > 0 && i >= h.first && i-h.first < len(h.hashes); i++ {
			if hash := h.hashes[i-h.first]; !yield(i, hash) || hash&1 != 0 {
				return
			}
		}
	}
}

// candidates yields the symbols whose names hash as name does.
func (h *gnuHash) candidates(name string) iter.Seq[int] {
	want := uint32(5381)
	for i := range len(name) {
		want = want*33 + uint32(name[i])
	}
	return func(yield func(int) bool) {
		for symbol, hash := range h.chain(int(h.buckets[want%uint32(len(h.buckets))])) {
			if hash|1 == want|1 && !yield(symbol) {
				return
			}
		}
	}
}

// symbolCount returns the length of the symbol table, which ends with the last chain.
func (h *gnuHash) symbolCount() int {
	count := h.first
	for symbol := range h.chain(int(slices.Max(h.buckets))) {
		count = symbol + 1
	}
	return count
}
