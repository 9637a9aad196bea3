package glibc

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
)

const smallBins = 64 // of a thread's cache, each for one size

// cacheLayout is a version of struct tcache_perthread_struct: a counter for each bin, and then each bin's list.
type cacheLayout struct {
	bins, counterSize uint64
	countsDown        bool // a counter holds the room that is left, not the length
}

// cacheLayouts are those since glibc 2.26, 2.30 and 2.42.
var cacheLayouts = []cacheLayout{{smallBins, 1, false}, {smallBins, 2, false}, {smallBins + 12, 2, true}}

func (l cacheLayout) size() uint64 { return l.bins * (l.counterSize + word) }

// readThread finds the thread-locals thread_arena and tcache by what they point to.
func (m *malloc) readThread(tid int) {
	pointer, err := m.Target.ThreadPointer(tid)
	if err == nil && pointer.Owner != 0 {
		return
	}
	block := segment{data: make([]byte, m.module.TLSSize)}
	if err == nil {
		block.start, err = m.Target.Block(tid, m.module.Module, nil)
	}
	if err == nil {
		err = m.Target.ReadMemory(block.start, block.data)
	}
	if err != nil {
		if code := fault.CodeOf(err); code != fault.NotAllocated && code != fault.NotReady {
			m.arenas[0].damagef(pointer.Value, "the cache of thread %d cannot be found, so its free blocks count as live: %v", tid, err)
		}
		return
	}
	for _, value := range words(block) {
		value = m.Target.Arch().Untagged(value)
		if value == m.arenas[0].address {
			m.arenas[0].attach(tid)
		}
		if a := m.arenaOf(value + m.layout.arenaSize() + alignment); a != nil && a.address == value {
			a.attach(tid)
		} else if a := m.arenaOf(value - chunkHeader); a != nil && value%alignment == 0 {
			m.readCache(a, tid, value)
		}
	}
}

func (a *arena) attach(tid int) {
	if !slices.Contains(a.Threads, tid) {
		a.Threads = append(a.Threads, tid)
	}
}

// readCache adds the blocks of a thread's cache, if that is what lies at addr.
func (m *malloc) readCache(a *arena, tid int, addr uint64) {
	size := m.sizeOf(addr)
	// A chunk keeps a remainder that is too small to split off.
	i := slices.IndexFunc(cacheLayouts, func(l cacheLayout) bool { return size-alignUp(l.size()+word, alignment) <= alignment })
	if i < 0 {
		return
	}
	layout := cacheLayouts[i]
	data := make([]byte, layout.size())
	if m.Target.ReadMemory(addr, data) != nil {
		return
	}
	var blocks, brokenBins []uint64
	var broken uint64
	var usedBins int
	for bin := range layout.bins {
		headAt := layout.bins*layout.counterSize + bin*word
		counter := cursor.LittleEndian(data[bin*layout.counterSize:][:layout.counterSize])
		head := binary.LittleEndian.Uint64(data[headAt:])
		list, badLink := m.follow(addr+headAt, head, chunkHeader, bin)
		if len(list) > 0 && (counter > 0 || layout.countsDown) {
			usedBins++
		}
		if badLink == 0 && !layout.countsDown && uint64(len(list)) != counter {
			badLink = addr + headAt
		}
		blocks, broken = append(blocks, list...), cmp.Or(broken, badLink)
		if badLink != 0 {
			brokenBins = append(brokenBins, bin)
		}
	}
	// A static program's own thread-locals are in the same block, and may point to anything of this size.
	if len(brokenBins) > usedBins && m.module == m.Modules()[0] {
		return
	}
	if broken != 0 {
		a.damagef(broken, "a list in the cache of thread %d is broken, so some blocks may be live or free; a block may have been written after it was freed", tid)
	}
	m.cached, m.brokenBins = append(m.cached, blocks...), append(m.brokenBins, brokenBins...)
}

func (m *malloc) readFastBins(a *arena) {
	if m.layout.topAt < fastBins*word {
		return
	}
	for bin := range uint64(fastBins) {
		link := a.address + m.layout.topAt - (fastBins-bin)*word
		list, badLink := m.follow(link, m.word(link), 0, bin)
		if badLink != 0 {
			a.damagef(badLink, "a fast bin's list is broken, so some blocks may be live or free; a block may have been written after it was freed")
			m.brokenBins = append(m.brokenBins, bin)
		}
		m.cached = append(m.cached, list...)
	}
}

// follow returns the blocks in a bin's list, whose pointers lead offset bytes into a chunk. If the
// list is broken, it also returns the address of the link that is.
func (m *malloc) follow(link, head, offset, bin uint64) (blocks []uint64, badLink uint64) {
	untagged := m.Target.Arch().Untagged
	belongs := func(pointer uint64) bool {
		chunk := untagged(pointer) - offset
		if chunk%alignment != 0 || m.arenaOf(chunk) == nil {
			return false
		}
		return fitsBin(m.sizeOf(chunk+chunkHeader), bin)
	}
	var mark uint64 // Brent's cycle detection compares each block with an earlier one
	for next := head; next != 0; {
		block := untagged(next) - offset + chunkHeader
		if !belongs(next) || block == mark {
			return blocks, link
		}
		if len(blocks)&(len(blocks)-1) == 0 {
			mark = block
		}
		blocks, link = append(blocks, block), block
		next = m.word(link)
		// Since glibc 2.32 a link is mixed with its own address.
		if revealed := next ^ link>>12; revealed == 0 || belongs(revealed) {
			next = untagged(revealed)
		}
	}
	return blocks, 0
}

func fitsBin(size, bin uint64) bool {
	return size == minChunk+bin*alignment || bin >= smallBins && size >= minChunk+smallBins*alignment
}

// blocksInDoubt is blocks for a heap with a broken list. The lost part of that may hold any block of its size that starts with a link.
func (c chunks) blocksInDoubt(w *heap.Window, from, until uint64, runs []heap.Run) ([]heap.Run, *heap.Damage) {
	m := c.arena.malloc
	isLink := func(pointer uint64) bool {
		return pointer == 0 || pointer%alignment == 0 && m.arenaOf(m.Target.Arch().Untagged(pointer)) != nil
	}
	runs, damage := c.blocks(w, from, until, runs)
	for i, r := range runs {
		if r.State != heap.Live || !slices.ContainsFunc(m.brokenBins, func(bin uint64) bool { return fitsBin(r.Size, bin) }) {
			continue
		}
		if first, _ := w.Word(r.Address()); isLink(first) || isLink(first^r.Address()>>12) {
			runs[i].State = heap.Unknown
		}
	}
	return runs, damage
}

func (m *malloc) sizeOf(block uint64) uint64 { return m.word(block-word) &^ sizeFlags }
