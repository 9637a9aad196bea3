// Package stdhash computes what std::hash gives for a string on a 64-bit target. Each library's ABI fixes that.
package stdhash

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at:]) }
func fold(x uint64) uint64            { return x ^ x>>47 }
func right(x uint64, n int) uint64    { return bits.RotateLeft64(x, -n) }

// Libstdcxx is MurmurHash64A with libstdc++'s seed.
func Libstdcxx(data []byte) uint64 {
	const seed, multiplier = 0xc70f6907, 0xc6a4a7935bd1e995
	hash := seed ^ uint64(len(data))*multiplier
	for chunk := range slices.Chunk(data, 8) {
		var padded [8]byte
		copy(padded[:], chunk)
		next := word(padded[:], 0)
		if len(chunk) == 8 {
			next = fold(next*multiplier) * multiplier
		}
		hash = (hash ^ next) * multiplier
	}
	return fold(fold(hash) * multiplier)
}

// CityHash's primes.
const (
	k0 uint64 = 0xc3a5c85c97cb3127
	k1 uint64 = 0xb492b66fbe98f273
	k2 uint64 = 0x9ae16a3b2f90404f
	k3 uint64 = 0xc949d7c7509e6557
)

// Libcxx is CityHash64 1.0.3. For 4 to 8 bytes there are two results, since version 1 of libc++'s ABI drops
// three bits there, and nothing in a program tells its version.
func Libcxx(data []byte) []uint64 {
	n, size := len(data), uint64(len(data))
	switch {
	case n == 0:
		return []uint64{k2}
	case n < 4:
		low, high := uint64(data[0])|uint64(data[n/2])<<8, size+uint64(data[n-1])<<2
		return []uint64{fold(low*k2^high*k3) * k2}
	case n <= 8:
		first, last := binary.LittleEndian.Uint32(data), uint64(binary.LittleEndian.Uint32(data[n-4:]))
		return slices.Compact([]uint64{combine(size+uint64(first<<3), last), combine(size+uint64(first)<<3, last)})
	case n <= 16:
		last := word(data, n-8)
		return []uint64{combine(word(data, 0), right(last+size, n)) ^ last}
	case n <= 32:
		a, b, c, d := word(data, 0)*k1, word(data, 8), word(data, n-8)*k2, word(data, n-16)*k0
		return []uint64{combine(right(a-b, 43)+right(c, 30)+d, a+right(b^k3, 20)-c+size)}
	case n <= 64:
		front, frontSum := half(word(data, 0)+(size+word(data, n-16))*k0, word(data, 8), word(data, 16), word(data, 24))
		back, backSum := half(word(data, 16)+word(data, n-32), word(data, n-24), word(data, n-16), word(data, 24)+word(data, n-8))
		return []uint64{fold(fold((front+backSum)*k2+(back+frontSum)*k0)*k0+frontSum) * k2}
	default:
		return []uint64{long(data)}
	}
}

func combine(a, b uint64) uint64 {
	const multiplier = 0x9ddfea08eb382d69
	return fold((b^fold((a^b)*multiplier))*multiplier) * multiplier
}

// half mixes 32 bytes of a string that has at most 64.
func half(a, b, c, d uint64) (plain, rotated uint64) {
	return a + b + c + d, right(a+d, 52) + right(a+b+c, 31) + right(a, 37) + right(a+b, 7)
}

// block mixes the first 32 bytes of data with two seeds.
func block(data []byte, a, b uint64) [2]uint64 {
	start, last := a+word(data, 0), word(data, 24)
	sum := start + word(data, 8) + word(data, 16)
	return [2]uint64{sum + last, right(b+start+last, 21) + right(sum, 44) + start}
}

// long starts from the last 64 bytes, and then takes 64 at a time from the front.
func long(data []byte) uint64 {
	n, size := len(data), uint64(len(data))
	x, y, z := word(data, n-40), word(data, n-16)+word(data, n-56), combine(word(data, n-48)+size, word(data, n-24))
	v, w := block(data[n-64:], size, z), block(data[n-32:], y+k1, x)
	x = x*k1 + word(data, 0)
	for chunk := range slices.Chunk(data[:(n-1)&^63], 64) {
		mixed := right(x+y+v[0]+word(chunk, 8), 37)*k1 ^ w[1]
		y = right(y+v[1]+word(chunk, 48), 42)*k1 + v[0] + word(chunk, 40)
		x, z = right(z+w[0], 33)*k1, mixed
		v, w = block(chunk, v[1]*k1, z+w[0]), block(chunk[32:], x+w[1], y+word(chunk, 16))
	}
	return combine(combine(v[0], w[0])+fold(y)*k1+z, combine(v[1], w[1])+x)
}
