package glibc

import (
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/debugger/heap"
)

// A chunk starts with the size of the chunk before, which is valid only if that is free, and with
// its own size. The low bits of that are flags.
const (
	word        = 8
	chunkHeader = 2 * word
	alignment   = 16
	minChunk    = 32
	// fencepost is the size of the dummy chunks that end a segment which lacks the top chunk.
	fencepost = chunkHeader

	previousInUse, isMapped, nonMainArena = 1, 2, 4
	sizeFlags                             = previousInUse | isMapped | nonMainArena

	unlimited = 1 << 62
)

// chunks is a segment of an arena.
type chunks struct {
	arena      *arena
	start, end uint64
}

// blocks implements heap.Extent.Blocks. A block runs from a chunk's size field to the next one's.
func (c chunks) blocks(w *heap.Window, from, until uint64, runs []heap.Run) ([]heap.Run, *heap.Damage) {
	header, err := w.Word(from)
	if err != nil || !c.isValid(from-word, header) {
		return runs, badHeader(from-word, header, err)
	}
	for at := from; at < until; {
		at, header = c.passOrdinary(w, at, header, until, &runs)
		chunk, size := at-word, header&^sizeFlags
		if chunk == c.arena.top {
			return append(runs, heap.Run{Start: at, Size: c.end - at, Count: 1, Header: word, State: heap.Free}), nil
		}
		if size <= fencepost {
			next := c.afterFenceposts(chunk)
			runs, at = append(runs, heap.Run{Start: at, Size: next - at, Count: 1, State: heap.Overhead}), next
			if at < until {
				return c.blocks(w, at, until, runs)
			}
			break
		}
		// Only the next chunk's header says whether this one is in use.
		header, err = w.Word(at + size)
		if err != nil || !c.isValid(chunk+size, header) {
			return append(runs, heap.Run{Start: at, Size: size, Count: 1, Header: word, State: heap.Unknown}), badHeader(chunk+size, header, err)
		}
		state := heap.Live
		if header&previousInUse == 0 {
			if footer, _ := w.Word(chunk + size); footer != size {
				return runs, &heap.Damage{Address: chunk, Reason: fmt.Sprintf("a free chunk has the size %#x at its start, and %#x at its end", size, footer)}
			}
			state = heap.Free
		}
		runs, at = append(runs, heap.Run{Start: at, Size: size, Count: 1, Header: word, State: state}), at+size
	}
	return runs, nil
}

// skip implements heap.Extent.Skip.
func (c chunks) skip(w *heap.Window, from, until uint64) uint64 {
	if header, err := w.Word(from); err == nil && c.isValid(from-word, header) {
		from, _ = c.passOrdinary(w, from, header, until, nil)
	}
	return from
}

// passOrdinary is the inner loop of every scan. From a block with a valid header, it passes the sound chunks that end
// within the window and before until, and returns the next block and its header. runs may be nil.
func (c chunks) passOrdinary(w *heap.Window, at, header, until uint64, runs *[]heap.Run) (uint64, uint64) {
	start, data := w.Bytes()
	until = min(until, start+uint64(max(len(data)-(word-1), 0)))
	bound := c.end - 1
	if top := c.arena.top; at-word < top && top < c.end {
		bound = top
	}
	for {
		size := header &^ sizeFlags
		next := at + size
		if size < minChunk || next < start+word || next >= until {
			return at, header
		}
		following := binary.LittleEndian.Uint64(data[next-start:])
		if following&(alignment-1)&^(previousInUse|nonMainArena) != 0 || following&^sizeFlags > bound-(next-word) || following < minChunk {
			return at, header
		}
		state := heap.Live
		if following&previousInUse == 0 {
			if binary.LittleEndian.Uint64(data[next-word-start:]) != size {
				return at, header
			}
			state = heap.Free
		}
		if runs != nil { // joining equal blocks would cost a branch that cannot be predicted
			*runs = append(*runs, heap.Run{})
			r := &(*runs)[len(*runs)-1]
			r.Start, r.Size, r.Count, r.Header, r.State = at, size, 1, word, state
		}
		at, header = next, following
	}
}

func (c chunks) isValid(chunk, header uint64) bool {
	size, top := header&^sizeFlags, c.arena.top
	switch {
	case header&isMapped != 0 || size%alignment != 0:
		return false
	case chunk == top:
		return size == c.end-chunk
	case size == 0:
		return chunk == c.end-chunkHeader
	case size == fencepost && !c.mayBeFencepost(chunk):
		return false
	case chunk < top && top < c.end:
		return size <= top-chunk
	default:
		return size < c.end-chunk || size == fencepost && chunk == c.end-fencepost
	}
}

// mayBeFencepost tells one from a size that an overflow wrote. In the middle of a segment, they come in pairs.
func (c chunks) mayBeFencepost(chunk uint64) bool {
	return chunk+2*fencepost >= c.end || c.arena.isMain() && c.arena.malloc.sizeOf(chunk+fencepost+chunkHeader) == fencepost
}

func badHeader(chunk, header uint64, err error) *heap.Damage {
	if err != nil {
		return &heap.Damage{Address: chunk, Reason: err.Error()}
	}
	return &heap.Damage{Address: chunk, Reason: fmt.Sprintf("a chunk cannot have the size %#x; the block before it may have overflowed", header)}
}

// afterFenceposts returns where the next block starts. In the middle of a segment, fenceposts
// precede memory that the program took with its own call of sbrk.
func (c chunks) afterFenceposts(chunk uint64) uint64 {
	const enough = 32 // chunks in a row, to rule out chance
	for next := chunk + 2*fencepost; next <= c.arena.top && c.arena.top < c.end; next += alignment {
		if _, ok := c.arena.chainEnd(next, enough); ok {
			return next + word
		}
	}
	return c.end
}

// chainEnd reports whether the first chunk of a main arena's segment may be at addr, and where that
// segment ends. It takes limit chunks in a row as proof, and then returns no end.
func (a *arena) chainEnd(addr uint64, limit int) (end uint64, ok bool) {
	m := a.malloc
	for n := range limit {
		header := m.word(addr + word)
		size := header &^ sizeFlags
		switch {
		case header&(isMapped|nonMainArena) != 0 || size%alignment != 0 || size > a.systemMemory || n == 0 && header&previousInUse == 0:
			return 0, false
		case addr == a.top:
			return addr + size, size > 0
		case size < minChunk:
			return addr + 2*fencepost, n > 0 && size == fencepost && m.word(addr+size+word)&^sizeFlags == fencepost
		}
		addr += size
	}
	return 0, true
}

// wasBlock implements heap.Extent.WasBlock. Merging free chunks leaves their old headers in place.
// Each leads forward or back to another header, or was the top chunk's and leads to the end of a page.
func (c chunks) wasBlock(w *heap.Window, addr uint64) bool {
	sizeAt := func(chunk uint64) uint64 {
		header, _ := w.Word(chunk + word)
		size := header &^ sizeFlags
		if size < minChunk || size%alignment != 0 || size > c.arena.peakMemory || header&isMapped != 0 || header&nonMainArena != 0 && c.arena.isMain() {
			return 0
		}
		return size
	}
	if addr%alignment != 0 {
		return false
	}
	chunk := addr - chunkHeader
	size := sizeAt(chunk)
	if size == 0 {
		return false
	}
	next := chunk + size
	before, _ := w.Word(chunk)
	followsFree := before >= minChunk && before%alignment == 0 && before <= chunk-c.start
	// A header has either this flag or a size before it, and a program's round numbers seldom do.
	if header, _ := w.Word(chunk + word); header&previousInUse == 0 && !followsFree {
		return false
	}
	return next%pageSize == 0 && size > pageSize || next < c.end && sizeAt(next) != 0 || followsFree && sizeAt(chunk-before) != 0
}
