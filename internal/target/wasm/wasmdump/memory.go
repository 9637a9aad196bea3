package wasmdump

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/wasmfile/wasmbin"
)

// maxMemory is all that 32 bits can address.
const maxMemory = 1 << 32

// A memory is zeros, except for its pieces.
type memory struct {
	size   uint64
	pieces []piece // in order, and apart
}

type piece struct {
	start uint64
	data  []byte
}

func (p piece) end() uint64 { return p.start + uint64(len(p.data)) }

func newMemory(size uint64, index uint32, segments []wasmbin.Segment) (*memory, error) {
	if size > maxMemory {
		return nil, fault.Unreadable.Errorf("it is damaged: its memory claims %d bytes", size)
	}
	m := &memory{size: size}
	for _, s := range segments {
		if !s.Address.Known || s.Address.Relative {
			return nil, fault.Unreadable.Errorf("it is damaged: a segment has no address")
		}
		if s.Memory == index && len(s.Data) > 0 {
			m.pieces = append(m.pieces, piece{uint64(s.Address.Value), s.Data})
		}
	}
	if len(m.pieces) == 0 {
		return nil, errNoMemory
	}
	slices.SortFunc(m.pieces, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	for i, p := range m.pieces {
		if p.end() > size || i > 0 && p.start < m.pieces[i-1].end() {
			return nil, fault.Unreadable.Errorf("it is damaged: the segment at %#x overlaps another, or the memory's end", p.start)
		}
	}
	return m, nil
}

func (m *memory) Size() uint64 { return m.size }

func (m *memory) ReadMemory(addr uint64, buf []byte) error {
	if addr > m.size || uint64(len(buf)) > m.size-addr {
		return fault.Unreadable.Errorf("cannot read %d bytes at %#x: the memory ends at %#x", len(buf), addr, m.size)
	}
	clear(buf)
	first := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].end() > addr })
	for _, p := range m.pieces[first:] {
		if p.start >= addr+uint64(len(buf)) {
			break
		}
		from := max(p.start, addr)
		copy(buf[from-addr:], p.data[from-p.start:])
	}
	return nil
}
