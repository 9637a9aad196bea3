package glibc

import (
	"fmt"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/debugger/heap"
)

// mappedChunks finds the blocks that have a mapping to themselves. Nothing lists them, and the
// kernel merges their mappings, so it looks for their headers and checks the total against malloc's own.
func mappedChunks(h *heap.Heap, copies []*malloc, arena *heap.Arena) ([]*heap.Extent, error) {
	want, counterAt := mappedBytes(copies)
	var runs []heap.Run
	var found uint64
	for _, everyPage := range []bool{false, true} {
		if counterAt != 0 && found == want {
			break
		}
		runs, found = nil, 0
		err := eachPage(h, everyPage, func(page uint64) (next uint64, more bool) {
			for _, m := range copies {
				if s, ok := m.segmentAt(page + pageSize - 1); ok {
					return alignUp(s.end, pageSize), true
				}
			}
			run, ok := copies[0].mappedChunkAt(page)
			if !ok {
				return page + pageSize, true
			}
			runs, found = append(runs, run), found+run.Size
			return run.End(), counterAt == 0 || found != want
		})
		if err != nil {
			return nil, err
		}
	}
	if counterAt != 0 && found != want {
		arena.Damage = append(arena.Damage, heap.Damage{
			Address: counterAt, Reason: fmt.Sprintf("malloc counts %d bytes of mmapped blocks, and %d were found", want, found),
		})
	}
	return heap.ExtentsOf(runs, nil)
}

// mappedBytes reads mp_.mmapped_mem, which is two words before mp_.sbrk_base. The address is 0 if it is not found.
func mappedBytes(copies []*malloc) (bytes, counterAt uint64) {
	if len(copies) != 1 || copies[0].sbrkBase == 0 {
		return 0, 0
	}
	m := copies[0]
	for addr, value := range words(m.data...) {
		if value != m.sbrkBase {
			continue
		}
		now, peak := m.word(addr-2*word), m.word(addr-word)
		count, peakCount := uint32(m.word(addr-4*word)), uint32(m.word(addr-3*word))
		if now%pageSize == 0 && peak%pageSize == 0 && now <= peak && count <= peakCount && (count == 0) == (now == 0) && m.word(addr-4*word)>>32 != 0 {
			return now, addr - 2*word
		}
	}
	return 0, 0
}

func (m *malloc) mappedChunkAt(page uint64) (heap.Run, bool) {
	header := m.word(page + word)
	// Since glibc 2.43 the size leaves out a header's worth at the end.
	size := alignUp(header&^sizeFlags, pageSize)
	if header&sizeFlags != isMapped || size == 0 || !slices.Contains([]uint64{0, chunkHeader}, size-header&^sizeFlags) || m.word(page) > 1 {
		return heap.Run{}, false
	}
	if last, ok := m.MappingAt(page + size - 1); !ok || !last.Write || page+size < page {
		return heap.Run{}, false
	}
	run := heap.Run{Start: page, Size: size, Count: 1, Header: chunkHeader, State: heap.Live}
	// memalign moves the chunk up, and records by how much in the new header.
	for align := uint64(2 * alignment); align < min(size, 1<<31); align *= 2 {
		for _, lead := range []uint64{alignUp(page+chunkHeader, align), alignUp(page+chunkHeader+minChunk, align)} {
			lead -= page + chunkHeader
			if lead < size && m.isPopulated(page+lead) && m.word(page+lead)&^1 == lead && m.word(page+lead+word) == header-lead {
				run.Header = uint32(lead + chunkHeader)
			}
		}
	}
	return run, true
}

// isPopulated keeps a search from touching pages that the process never has.
func (m *malloc) isPopulated(addr uint64) bool {
	mapping, _ := m.MappingAt(addr)
	populated, _ := m.Populated(mapping)
	i := sort.Search(len(populated), func(i int) bool { return populated[i].End > addr })
	return i < len(populated) && populated[i].Start <= addr
}
