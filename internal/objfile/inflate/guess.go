package inflate

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// A guess is a span that was decoded before the one ahead of it, by the method of the pugz and
// rapidgzip papers. It starts at the first bits that look like a block's header, and has
// placeholders for the bytes that it copies from the unknown window. It is used only if the
// span ahead turns out to end on that very bit, so a wrong guess only costs time.
type guess struct {
	reader      Reader
	ok          bool
	first, stop uint64 // bits
	// symbols are bytes, or 256 plus a place in the window. They start with the window's own.
	symbols []uint16
	length  int
	meaning [1 << 16]byte
}

// maxGuess bounds a guess, in average spans. A longer span is inflated in turn.
const maxGuess = 2

var guesses = sync.Pool{New: func() any {
	g := &guess{symbols: make([]uint16, history)}
	for i := range g.symbols {
		g.symbols[i], g.meaning[i] = uint16(256+i), byte(i)
	}
	return g
}}

// make decodes from the first block that starts between two bits to the first boundary past them.
func (g *guess) make(s *Stream, from, limit uint64) {
	r := &g.reader
	g.ok, g.length = false, history
	if room := int(maxGuess*s.spanSize) + spare; len(g.symbols) < history+room {
		g.symbols = append(make([]uint16, 0, history+room), g.symbols[:history]...)[:history+room]
	}
	if !g.findBlock(s, from, limit) {
		return
	}
	for !r.reached(limit) {
		if r.fetch() != nil || r.drained || g.length >= len(g.symbols)-spare {
			return
		}
		const storedBlock = 0
		if r.between && (r.peek()>>1&3 == storedBlock || r.blockHeader() != nil) || g.decode() != nil {
			return
		}
	}
	g.ok, g.stop = true, r.position()
}

// findBlock leaves the reader past the first plausible header of a block that has its own codes.
func (g *guess) findBlock(s *Stream, from, limit uint64) bool {
	const step = 7 // bytes whose bits are tested at once
	r := &g.reader
	for from < limit && r.enter(s, from) == nil && r.inEnd > spare {
		at := 0
		for ; at < r.inEnd-spare && from+8*uint64(at) < limit; at += step {
			word := binary.LittleEndian.Uint64(r.input[at:])
			// Such a block starts with the bits 0, 0, 1, unless it is the last.
			for starts := ^word & ^(word >> 1) & (word >> 2) & (1<<(8*step) - 1); starts != 0; starts &= starts - 1 {
				bit := 8*at + bits.TrailingZeros64(starts)
				if !startsWithCompleteCode(r.input[:], bit) {
					continue
				}
				r.bits, r.count, r.in = 0, 0, bit/8
				r.take(uint(bit % 8))
				g.first = r.position()
				if r.blockHeader() == nil {
					return g.first < limit
				}
			}
		}
		from += 8 * uint64(at)
	}
	return false
}

// codeSpace says how many 128ths of all bit sequences four codes take, by their lengths of 3 bits each.
var codeSpace = sync.OnceValue(func() *[1 << 12]uint16 {
	var space [1 << 12]uint16
	for i := 1; i < len(space); i++ {
		space[i] = space[i>>3] + 128>>(i&7)&127
	}
	return &space
})

// startsWithCompleteCode checks the code in which a header at bit gives its code lengths. Few other places pass.
func startsWithCompleteCode(input []byte, bit int) bool {
	load := func(bit int) uint64 { return binary.LittleEndian.Uint64(input[bit/8:]) >> (bit % 8) }
	listed := 4 + load(bit+13)&15
	lengths, space := load(bit+17)&(1<<(3*listed)-1), codeSpace()
	return space[lengths&0xfff]+space[lengths>>12&0xfff]+space[lengths>>24&0xfff]+space[lengths>>36&0xfff]+space[lengths>>48&0xfff] == 128
}

// decode is codedBlock for symbols.
func (g *guess) decode() error {
	const wide = 8 // symbols copied at once
	r, symbols, out := &g.reader, g.symbols, g.length
	bits, count, in := r.refill(r.bits, r.count, r.in)
	e := r.literals[bits%(1<<literalBits)]
	for in <= r.inEnd-32 && out < len(symbols)-spare {
		bits, count, in = r.refill(bits, count, in)
		if e&isLiteral != 0 {
			symbols[out], bits, count, out = uint16(e>>16), bits>>e.width(), count-e.width(), out+1
			e = r.literals[bits%(1<<literalBits)]
			if e&isLiteral != 0 {
				symbols[out], bits, count, out = uint16(e>>16), bits>>e.width(), count-e.width(), out+1
				e = r.literals[bits%(1<<literalBits)]
				if e&isLiteral != 0 {
					symbols[out], bits, count, out = uint16(e>>16), bits>>e.width(), count-e.width(), out+1
					e = r.literals[bits%(1<<literalBits)]
					continue
				}
			}
			bits, count, in = r.refill(bits, count, in)
		}
		if e&isNumber == 0 {
			if e&isSubtable == 0 {
				r.bits, r.count, r.in, g.length = bits, count, in, out
				return r.lastCode(e)
			}
			e = r.literals.long(e, bits, literalBits)
			continue
		}
		end := out + e.number(bits)
		bits, count = bits>>e.width(), count-e.width()
		e = r.distances[bits%(1<<distanceBits)]
		if e&isNumber == 0 {
			if e&isSubtable == 0 {
				return errCorrupt
			}
			e = r.distances.long(e, bits, distanceBits)
		}
		from := out - e.number(bits)
		bits, count = bits>>e.width(), count-e.width()
		e = r.literals[bits%(1<<literalBits)]
		if out-from >= min(end-out, wide) {
			for ; out < end; out, from = out+wide, from+wide {
				chunk := [wide]uint16(symbols[from : from+wide])
				*(*[wide]uint16)(symbols[out : out+wide]) = chunk
			}
		} else {
			for ; out < end; out, from = out+1, from+1 {
				symbols[out] = symbols[from]
			}
		}
		out = end
	}
	r.bits, r.count, r.in, g.length = bits, count, in, out
	return nil
}

// fits reports whether the guess is the span at start, in a stream that inflates to size bytes.
func (g *guess) fits(start point, size uint64) bool {
	return g.ok && g.first == start.bit && len(start.window) == history && uint64(g.length-history) <= size-start.offset
}

// end learns the window, and returns the point after the span. This is the only step that spans take in turn.
func (g *guess) end(start point) point {
	copy(g.meaning[256:], start.window)
	window := make([]byte, history)
	g.translate(window, g.symbols[g.length-history:g.length])
	return point{bit: g.stop, offset: start.offset + uint64(g.length-history), last: g.reader.lastBlock, window: window}
}

// resolve returns the span's bytes in data's memory. It comes after end.
func (g *guess) resolve(data []byte) []byte {
	data = slices.Grow(data, g.length-history)[:g.length-history]
	g.translate(data, g.symbols[history:g.length])
	return data
}

func (g *guess) translate(data []byte, symbols []uint16) {
	m := &g.meaning
	for ; len(symbols) >= 8 && len(data) >= 8; data, symbols = data[8:], symbols[8:] {
		data[0], data[1], data[2], data[3] = m[symbols[0]], m[symbols[1]], m[symbols[2]], m[symbols[3]]
		data[4], data[5], data[6], data[7] = m[symbols[4]], m[symbols[5]], m[symbols[6]], m[symbols[7]]
	}
	for i, symbol := range symbols {
		data[i] = m[symbol]
	}
}
