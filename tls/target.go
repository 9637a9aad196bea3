package tls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/machine"
)

const (
	wordSize          = 8
	pageSize          = 4096 // the smallest that Linux uses
	programHeaderSize = 56

	// The public parts of r_debug and link_map, from <link.h>.
	debugFirstMap     = 8
	debugState        = 24
	linkMapNext       = 24
	linkMapPublicSize = 40

	// maxModules bounds the lists and tables that have an entry for each module.
	maxModules = 1 << 16
	// maxLinkMapSize is how much of a link map is searched for its TLS fields.
	maxLinkMapSize = 2048
)

// target is the process, with what both C libraries need to read it.
type target struct {
	Process
	arch  *machine.Arch
	abi   *machine.TLS
	debug uint64
}

func (t target) words(addr uint64, count int, what string) ([]uint64, error) {
	buf := make([]byte, count*wordSize)
	if err := t.ReadMemory(t.arch.Untagged(addr), buf); err != nil {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	words := make([]uint64, count)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(buf[i*wordSize:])
	}
	return words, nil
}

func (t target) word(addr uint64, what string) (uint64, error) {
	words, err := t.words(addr, 1, what)
	if err != nil {
		return 0, err
	}
	return words[0], nil
}

// window reads the words of a range that need not all be mapped. Missing ones are zero.
func (t target) window(addr, size uint64) []uint64 {
	words := make([]uint64, size/wordSize)
	for i := 0; i < len(words); {
		at := addr + uint64(i)*wordSize
		count := min(len(words)-i, max(1, int(pageSize-at%pageSize)/wordSize))
		if part, err := t.words(at, count, "memory"); err == nil {
			copy(words[i:], part)
		}
		i += count
	}
	return words
}

// findSegment returns the offset in a module's link map at which both loaders keep a copy
// of its PT_TLS header: the image's address, the two sizes and the alignment.
func (t target) findSegment(m Module) (uint64, error) {
	if _, err := t.word(m.LinkMap, "the link map"); err != nil {
		return 0, err
	}
	want := []uint64{m.Bias + m.Segment.Vaddr, m.Segment.Filesz, m.Segment.Memsz, m.Segment.Align}
	words := t.window(m.LinkMap, maxLinkMapSize)
	for i := range len(words) - len(want) {
		if slices.Equal(words[i:i+len(want)], want) {
			return uint64(i) * wordSize, nil
		}
	}
	return 0, fmt.Errorf("%w: the link map at %#x does not describe the module's TLS segment", errors.ErrUnsupported, m.LinkMap)
}
