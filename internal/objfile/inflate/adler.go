package inflate

import (
	"encoding/binary"
	"slices"
)

// adler is the Adler-32 checksum. Package hash/adler32 adds a byte at a time, which would take
// a sixth as long as inflating; this adds eight, in the 16-bit lanes of two words.
type adler struct{ low, high uint64 }

const modulus = 65521

func checksum(data []byte) uint32 {
	sum := adler{low: 1}
	for part := range slices.Chunk(data, outputSize) {
		sum.add(part)
	}
	return sum.value()
}

// joinSums returns the checksum of two runs of bytes, from that of each and the length of the second.
func joinSums(first, second uint32, length uint64) uint32 {
	carried := uint64(first&0xffff) + modulus - 1
	low := (carried + uint64(second&0xffff)) % modulus
	high := (uint64(first>>16) + uint64(second>>16) + length%modulus*carried) % modulus
	return uint32(high<<16 | low)
}

func (a *adler) value() uint32 { return uint32(a.high<<16 | a.low) }

// add takes up to outputSize bytes, which cannot overflow the sums.
func (a *adler) add(data []byte) {
	const (
		run    = 128 // few enough bytes for the lanes to hold their sums
		bytes  = 0x00ff00ff00ff00ff
		halves = 0x0000ffff0000ffff
		// Multiplying by these leaves in the top lane the sum of all lanes, and that of each times its number.
		total, weighted = 0x0001000100010001, 0x0000000100020003
	)
	low, high := a.low, a.high
	for ; len(data) >= run; data = data[run:] {
		var even, odd, evenSums, oddSums uint64
		for i := 0; i <= run-8; i += 8 {
			word := binary.LittleEndian.Uint64(data[i : i+8])
			even, odd = even+word&bytes, odd+word>>8&bytes
			evenSums, oddSums = evenSums+even, oddSums+odd
		}
		// A byte counts once for each byte from it to the end: 8 for each word, less its place in its own.
		sums := evenSums&halves + evenSums>>16&halves + oddSums&halves + oddSums>>16&halves
		places := 2*((even+odd)*weighted>>48) + odd*total>>48
		high += run*low + 8*(sums>>32+sums&(1<<32-1)) - places
		low += (even + odd) * total >> 48
	}
	for _, b := range data {
		low += uint64(b)
		high += low
	}
	a.low, a.high = low%modulus, high%modulus
}
