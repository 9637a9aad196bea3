package loaded

import (
	"debug/elf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/target/backend"
)

// glibc's link map has private fields that tell one load from the next, and how far a load has got.
// Their offsets differ from build to build, so each is found by neighbors whose values are known.

const maxLinkMapWords = 256

// findInLinkMap returns the offset of the first word in a link map that matches, given it and the next.
func findInLinkMap(memory backend.Memory, linkMap uint64, matches func(word, next uint64) bool) (offset uint64, ok bool) {
	word, err := Word(memory, linkMap)
	for offset = 0; err == nil && offset < 8*maxLinkMapWords; offset += 8 {
		var next uint64
		next, err = Word(memory, linkMap+offset+8)
		if err == nil && matches(word, next) {
			return offset, true
		}
		word = next
	}
	return 0, false
}

// SerialField is the offset of l_serial, the number of loads before this one. It is 0 if unknown.
type SerialField uint64

// FindSerial measures the field in one image's link map, where it follows the RELRO range.
func FindSerial(memory backend.Memory, linkMap uint64, image *Image) SerialField {
	relro, ok := image.Segment(elf.PT_GNU_RELRO)
	if !ok {
		return 0
	}
	offset, ok := findInLinkMap(memory, linkMap, func(word, next uint64) bool { return word == relro.Vaddr && next == relro.Memsz })
	if !ok {
		return 0
	}
	return SerialField(offset + 16)
}

// Read returns a link map's serial number, or 0 if that is unknown.
func (f SerialField) Read(memory backend.Memory, linkMap uint64) uint64 {
	if f == 0 {
		return 0
	}
	serial, _ := Word(memory, linkMap+uint64(f)) // an entry that has vanished has none
	return serial
}

// Stage is how far glibc has got with loading a module.
type Stage int

// The stages, in order. A module falls back to Relocated when its destructors are called.
const (
	Mapped Stage = iota
	Relocated
	Initialized // its constructors have been called, and may still run
)

// StageField locates the bits l_relocated and l_init_called.
type StageField struct {
	offset    uint64
	relocated uint32
}

// FindStage measures the field in the link map of an executable. It reports false before the
// program's start-up is complete, and with another C library.
func FindStage(memory backend.Memory, linkMap uint64, executable *Image) (StageField, bool) {
	const entryToBits = 108
	offset, ok := findInLinkMap(memory, linkMap, func(word, next uint64) bool {
		return word == executable.Entry && int(uint16(next)) == len(executable.Headers) // l_entry, l_phnum
	})
	field := StageField{offset: offset + entryToBits}
	bits, err := field.bits(memory, linkMap)
	// After the type, which is 0, come three set bits: relocated, initialized and global. glibc 2.36 put another before them.
	switch {
	case !ok || err != nil:
		return StageField{}, false
	case bits&0b111011 == 0b111000:
		field.relocated = 1 << 3
	case bits&0b111111 == 0b011100:
		field.relocated = 1 << 2
	}
	return field, field.relocated != 0
}

func (f StageField) bits(memory backend.Memory, linkMap uint64) (uint32, error) {
	var buf [4]byte
	err := memory.ReadMemory(linkMap+f.offset, buf[:])
	return binary.LittleEndian.Uint32(buf[:]), err
}

// Read returns the stage of a link map's module.
func (f StageField) Read(memory backend.Memory, linkMap uint64) (Stage, error) {
	bits, err := f.bits(memory, linkMap)
	switch {
	case bits&f.relocated == 0:
		return Mapped, err
	case bits&(f.relocated<<1) == 0:
		return Relocated, err
	}
	return Initialized, err
}
