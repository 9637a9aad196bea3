package elfparse

import "iter"

// MaxHashChain bounds a chain of a hash table, which in damaged memory may never end.
const MaxHashChain = 1 << 16

// GNUHash is a DT_GNU_HASH table: the loader's index of the symbols that a file exports.
type GNUHash struct {
	First int // the first symbol that is indexed

	word             func(index int) (uint32, bool)
	buckets, nBucket int // the index of the first bucket's word, and their number
}

// ParseGNUHash returns nil if there is no valid table. word reads the table's 32-bit words, from a
// file or from memory, and reports whether it could.
func ParseGNUHash(word func(index int) (uint32, bool)) *GNUHash {
	const headerWords = 4
	nBucket, _ := word(0)
	first, _ := word(1)
	bloomSize, _ := word(2)
	h := &GNUHash{First: int(first), word: word, buckets: headerWords + 2*int(bloomSize), nBucket: int(nBucket)}
	if _, ok := word(h.buckets + h.nBucket - 1); !ok || nBucket == 0 {
		return nil
	}
	return h
}

// chain yields the symbols of the chain that starts at a symbol, with their hashes.
func (h *GNUHash) chain(start int) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		for i := start; i > 0 && i >= h.First && i-start < MaxHashChain; i++ {
			hash, ok := h.word(h.buckets + h.nBucket + i - h.First)
			if !ok || !yield(i, hash) || hash&1 != 0 { // the low bit ends a chain
				return
			}
		}
	}
}

// Candidates yields the indexes of the symbols whose names have the same hash as name.
func (h *GNUHash) Candidates(name string) iter.Seq[int] {
	want := uint32(5381)
	for i := range len(name) {
		want = want*33 + uint32(name[i])
	}
	return func(yield func(int) bool) {
		start, _ := h.word(h.buckets + int(want)%h.nBucket)
		for symbol, hash := range h.chain(int(start)) {
			if hash|1 == want|1 && !yield(symbol) {
				return
			}
		}
	}
}

// SymbolCount returns the length of the symbol table, which ends with the last chain.
func (h *GNUHash) SymbolCount() int {
	count, last := h.First, 0
	for i := range h.nBucket {
		start, _ := h.word(h.buckets + i)
		last = max(last, int(start))
	}
	for symbol := range h.chain(last) {
		count = symbol + 1
	}
	return count
}
