package heap

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/debugger/program"
)

// The loops that take many words at a time must agree with a plain one, at any alignment and length.
func TestBulkLoopsMissNoWord(t *testing.T) {
	const first, last = 0x7f00_0001_fff0, 0x7f00_0002_0010
	random := rand.New(rand.NewPCG(1, 2))
	filter := newVtableFilter([]program.Vtable{{Start: first - 2*wordSize, End: last}})
	for _, length := range append(random.Perm(1100), windowSize) {
		w := &Window{start: 0x1000 + random.Uint64N(16), data: make([]byte, length)}
		var want, vtables, numbers []uint64
		for at := -w.start % wordSize; at+wordSize <= uint64(length); at += wordSize {
			word := first + random.Uint64N(32)*wordSize - 64 + random.Uint64N(2)<<32
			binary.LittleEndian.PutUint64(w.data[at:], word)
			if first <= word && word <= last {
				want = append(want, w.start+at)
			}
		}
		for addr := range filter.all(w) {
			vtables = append(vtables, addr)
		}
		(&Search{Low: first, High: last, Width: wordSize}).numbersIn(w.start, w.data, func(addr, _ uint64) { numbers = append(numbers, addr) })
		if !slices.Equal(vtables, want) || !slices.Equal(numbers, want) {
			t.Fatalf("in %d bytes at %#x: got the vtables %x and the numbers %x, want %x", length, w.start, vtables, numbers, want)
		}
	}
}
