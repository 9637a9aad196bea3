package inflate

import "math/bits"

const (
	maxCodeLength   = 15
	literalSymbols  = 286 // literals, the end of a block, and lengths of matches
	distanceSymbols = 30
	// A table is indexed by this many bits of input. Longer codes go on in a subtable.
	literalBits  = 11
	distanceBits = 9
	// tableSize has room for a subtable forevery two symbols, which is the most that there can be.
	tableSize = 8 << 10
)

// table says, for the next bits of input, which code they start with.
type table [tableSize]entry

// An entry holds, from the top, a value of 16 bits, the flags, the code's length in 4 bits,
// and in the last byte its width: the length of the code and the extra bits that follow it.
type entry uint32

// The flags. An entry that has none stands for a code that is not allowed.
const (
	isLiteral  entry = 1 << (12 + iota)
	isNumber         // a length or a distance: the value plus the extra bits
	isSubtable       // the value is where it starts
	isEnd
)

func (e entry) value() int  { return int(e >> 16) }
func (e entry) width() uint { return uint(e & 63) }

// number decodes a length or distance whose code is at the start of input.
func (e entry) number(input uint64) int {
	return e.value() + int(input&^(^uint64(0)<<e.width())>>(e>>8&15))
}

func numberFrom(base, extraBits int) entry { return entry(base<<16|extraBits) | isNumber }

func literalMeaning(symbol int) entry {
	switch n := symbol - 257; {
	case symbol < 256:
		return entry(symbol<<16) | isLiteral
	case symbol == 256:
		return isEnd
	case n < 8:
		return numberFrom(3+n, 0)
	case n < 28:
		return numberFrom(3+(4+n%4)<<(n/4-1), n/4-1)
	case n == 28:
		return numberFrom(258, 0)
	default:
		return 0
	}
}

func distanceMeaning(n int) entry {
	switch {
	case n < 4:
		return numberFrom(1+n, 0)
	case n < distanceSymbols:
		return numberFrom(1+(2+n%2)<<(n/2-1), n/2-1)
	default:
		return 0
	}
}

// long returns the entry for a code of more than rootBits, whose start led to e.
func (t *table) long(e entry, input uint64, rootBits uint) entry {
	return t[uint(e.value()+int(input%(1<<maxCodeLength)>>rootBits))%tableSize]
}

// build fills the table from each symbol's code length, and reports whether those make a code.
func (t *table) build(lengths []byte, rootBits int, meaning func(symbol int) entry) bool {
	next, ok := firstCodes(lengths)
	if !ok {
		return false
	}
	root, free := t[:1<<rootBits], 1<<rootBits
	clear(root)
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		code := int(bits.Reverse16(uint16(next[length])) >> (16 - length))
		next[length]++
		slots, stride := root, 1<<length
		if int(length) > rootBits {
			link, size := &root[code%len(root)], 1<<(maxCodeLength-rootBits)
			if *link == 0 {
				*link, free = entry(free<<16)|isSubtable, free+size
			}
			slots, code, stride = t[link.value():][:size], code>>rootBits, stride>>rootBits
		}
		for e := meaning(symbol) + entry(length)<<8 + entry(length); code < len(slots); code += stride {
			slots[code] = e
		}
	}
	return true
}

// firstCodes returns the lowest code of each length. The codes must use up all sequences
// of bits, unless there is none, or just one of one bit.
func firstCodes(lengths []byte) (first [maxCodeLength + 1]int, ok bool) {
	var counts [maxCodeLength + 1]int
	for _, length := range lengths {
		counts[length]++
	}
	code := 0
	for length := 1; length <= maxCodeLength; length++ {
		first[length] = code << 1
		code = first[length] + counts[length]
	}
	return first, code == 1<<maxCodeLength || code == 0 || counts[1] == 1 && counts[0] == len(lengths)-1
}
