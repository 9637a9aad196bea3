package glibc

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/tlv/tlv/internal/debugger/heap"
)

// These are offsets in struct malloc_state, counted from its field top. What comes before top has changed over time.
const (
	lastBinAt = 2*word + 126*2*word // no chunk is large enough for this bin, so it always points to itself
	nextAt    = lastBinAt + 2*word + 16
	// attachedAt is where glibc before 2.23 has system_mem, and later ones a count of threads before that.
	attachedAt = nextAt + 2*word

	fastBins          = 10
	flagNonContiguous = 2 << 32 // in the word that starts with the lock
	maxArenas         = 1 << 16
)

// topOffsets are the places of top: since glibc 2.43, which has no fast bins; until 2.26; and in between.
var topOffsets = []uint64{word, word + fastBins*word, 2*word + fastBins*word}

type layout struct {
	topAt, systemMemoryAt uint64
}

func (l layout) arenaSize() uint64 { return l.systemMemoryAt + 2*word }

// An arena is one struct malloc_state.
type arena struct {
	*heap.Arena
	malloc       *malloc
	address      uint64
	top          uint64
	systemMemory uint64
	peakMemory   uint64
	segments     []chunks
}

func (a *arena) isMain() bool { return a == a.malloc.arenas[0] }

// A segment is a copy of some memory.
type segment struct {
	start uint64
	data  []byte
}

// readData copies the module's initialized data, which is where main_arena is.
func (m *malloc) readData() error {
	for _, mapping := range m.Mappings() {
		if !mapping.Write || mapping.Start >= m.module.End || mapping.End <= m.module.Start {
			continue
		}
		// A large program's zeroed data is of no interest, and only a qemu-user core cannot tell it by its path.
		if mapping.Path == "" && len(m.data) > 0 {
			break
		}
		const maxData = 256 << 20
		s := segment{mapping.Start, make([]byte, min(min(mapping.End, m.module.End)-mapping.Start, maxData))}
		if err := m.Target.ReadMemory(s.start, s.data); err != nil {
			return fmt.Errorf("its records in %s cannot be read: %w", m.module.Label, err)
		}
		m.data = append(m.data, s)
	}
	return nil
}

// words yields the address and value of each word.
func words(segments ...segment) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		for _, s := range segments {
			for offset := int(-s.start % word); offset+word <= len(s.data); offset += word {
				if !yield(s.start+uint64(offset), binary.LittleEndian.Uint64(s.data[offset:])) {
					return
				}
			}
		}
	}
}

// findMainArena looks for an empty last bin that is followed by a link to an arena.
func (m *malloc) findMainArena() (uint64, bool) {
	for addr, value := range words(m.data...) {
		top := addr - lastBinAt
		if value != addr-chunkHeader || !m.isEmptyBin(addr) {
			continue
		}
		next := m.pointer(top + nextAt)
		for _, topAt := range topOffsets {
			// After any other bin, next would be a bin's link.
			inThread := m.isThreadArena(next) && m.isEmptyBin(next+topAt+lastBinAt) && !m.isEmptyBin(next+topAt+lastBinAt+2*word)
			if next != top-topAt && !inThread {
				continue
			}
			m.layout = layout{topAt, topAt + attachedAt + word}
			if topAt == topOffsets[1] && m.word(top+attachedAt) >= maxArenas {
				m.layout.systemMemoryAt -= word
			}
			return top - topAt, true
		}
	}
	return 0, false
}

func (m *malloc) isEmptyBin(addr uint64) bool {
	return m.pointer(addr) == addr-chunkHeader && m.pointer(addr+word) == addr-chunkHeader
}

// isThreadArena reports whether addr follows a struct heap_info that points to it.
func (m *malloc) isThreadArena(addr uint64) bool {
	return addr%pageSize != 0 && addr%pageSize <= maxHeapInfo && m.pointer(addr&^(pageSize-1)) == addr
}

func (m *malloc) followRing(main uint64) {
	seen := map[uint64]bool{}
	for addr := main; ; {
		seen[addr] = true
		a := &arena{
			Arena: &heap.Arena{}, malloc: m, address: addr,
			top: m.pointer(addr + m.layout.topAt), systemMemory: m.word(addr + m.layout.systemMemoryAt),
			peakMemory: m.word(addr + m.layout.systemMemoryAt + word),
		}
		m.arenas = append(m.arenas, a)
		link := addr + m.layout.topAt + nextAt
		addr = m.pointer(link)
		if addr == main {
			break
		}
		if seen[addr] || len(seen) == maxArenas || !m.isThreadArena(addr) {
			a.damagef(link, "the link to the next arena is %#x, so any later arenas are missing", addr)
			break
		}
	}
	slices.Reverse(m.arenas[1:]) // a new arena is linked in after the main one
}
