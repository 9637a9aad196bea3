package heap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

// MaxText bounds the bytes that Find looks for.
const MaxText = 4096

// Search says what Find looks for: Text at any address if that is set, and otherwise an aligned
// number of Width bytes from Low to High, inclusive.
type Search struct {
	Text      []byte
	Low, High uint64
	Width     int
	// Threads, unless it is nil, limits the search to these threads' registers, stacks, TLS and arenas.
	Threads []int
	Limit   int

	ignored uint64 // the bits of a pointer's tag
}

// Match is a place that holds what was searched for.
type Match struct {
	Address uint64
	Value   uint64 // unless the search was for text
	// Register and Thread stand in for Address.
	Register string
	Thread   int

	block Block
}

// Find returns the matches in registers, and then those in memory by address. more reports that
// the limit cut the list short.
func (h *Heap) Find(search Search) (matches []Match, more bool, err error) {
	if err := h.prepare(&search); err != nil {
		return nil, false, err
	}
	pieces, err := h.piecesFor(search)
	if err != nil {
		return nil, false, err
	}
	var lists []*[]Match
	var count atomic.Int64
	err = h.scan("searching memory", pieces, func() visitor {
		list := new([]Match)
		lists = append(lists, list)
		return func(p *piece, w *Window) bool {
			before := len(*list)
			search.inWindow(p, w, func(addr, value uint64) { *list = append(*list, Match{Address: addr, Value: value}) })
			p.setBlocks(w, (*list)[before:])
			return count.Add(int64(len(*list)-before)) <= int64(search.Limit)
		}
	})
	for _, list := range lists {
		matches = append(matches, *list...)
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Address, b.Address) })
	matches = append(h.inRegisters(search), matches...)
	return matches[:min(len(matches), search.Limit)], len(matches) > search.Limit, err
}

// prepare checks a search, and makes one for an address ignore tags.
func (h *Heap) prepare(s *Search) error {
	arch := h.Target.Arch()
	if s.Text != nil {
		if len(s.Text) > MaxText || len(bytes.Trim(s.Text, "\x00")) == 0 {
			return fault.Syntax.Errorf("the text must have 1 to %d bytes, not all of them zero", MaxText)
		}
		return nil
	}
	switch {
	case !slices.Contains([]int{1, 2, 4, wordSize}, s.Width):
		return fault.Syntax.Errorf("the width must be 1, 2, 4 or 8 bytes, not %d", s.Width)
	case s.Low > s.High:
		return fault.Syntax.Errorf("the range is empty")
	case s.Low == 0:
		return fault.Unsupported.Errorf("most of memory holds 0; search for another value, or a range that starts above 0")
	case s.Width < wordSize && s.High>>(8*s.Width) != 0:
		return fault.Syntax.Errorf("%#x does not fit in %d bytes", s.High, s.Width)
	}
	if _, isAddress := h.MappingAt(arch.Untagged(s.Low)); isAddress && s.Width == wordSize && s.Low&arch.TagMask == s.High&arch.TagMask {
		s.Low, s.High, s.ignored = arch.Untagged(s.Low), arch.Untagged(s.High), arch.TagMask
	}
	return nil
}

func (h *Heap) piecesFor(s Search) ([]piece, error) {
	memory, err := h.populatedWhere(func(backend.Mapping) bool { return true })
	if err != nil {
		return nil, err
	}
	// Without the allocator's records, the matches are still worth having.
	_, err = h.Arenas()
	if err := h.tolerate(err); err != nil {
		return nil, err
	}
	var constant []piece
	if s.Threads == nil {
		constant = h.filePieces(memory, s.Text != nil)
	} else {
		owned, err := h.memoryOf(s.Threads)
		if err != nil {
			return nil, err
		}
		memory = memory.intersect(owned)
	}
	pieces, rest, err := h.heapPieces(memory)
	return slices.Concat(pieces, cut(rest, piece{source: h.Target}), constant), err
}

func (p *piece) setBlocks(w *Window, matches []Match) {
	if len(matches) == 0 || p.extent == nil {
		p.skip(w)
		return
	}
	runs := p.walk(w)
	for i := range matches {
		addr := matches[i].Address
		run := runs[sort.Search(len(runs), func(i int) bool { return runs[i].End() > addr })]
		matches[i].block = Block{run.blockAt(addr), p.extent.arena}
	}
}

func (s *Search) inWindow(p *piece, w *Window, found func(addr, value uint64)) {
	if s.Text == nil {
		s.numbersIn(w.start, w.data, found)
		return
	}
	s.textIn(w.start, w.data, found)
	// A match that starts in this piece may end in the next.
	for kept := min(len(s.Text)-1, len(w.data)); kept > 0; kept-- {
		if !bytes.HasSuffix(w.data, s.Text[:kept]) {
			continue
		}
		rest := make([]byte, len(s.Text)-kept)
		if p.source.ReadMemory(p.end, rest) == nil && bytes.Equal(rest, s.Text[kept:]) {
			found(p.end-uint64(kept), 0)
		}
	}
}

func (s *Search) textIn(addr uint64, data []byte, found func(addr, value uint64)) {
	for offset := 0; ; offset++ {
		i := bytes.Index(data[offset:], s.Text)
		if i < 0 {
			return
		}
		offset += i
		found(addr+uint64(offset), 0)
	}
}

func (s *Search) numbersIn(addr uint64, data []byte, found func(addr, value uint64)) {
	low, span, kept, end := s.Low, s.High-s.Low, ^s.ignored, addr+uint64(len(data))
	data = data[min(-addr%uint64(s.Width), uint64(len(data))):]
	for ; s.Width == wordSize; data = data[wordSize:] {
		data = data[withoutMatch(data, kept, low, span):]
		if len(data) < wordSize {
			return
		}
		if word := binary.LittleEndian.Uint64(data); word&kept-low <= span {
			found(end-uint64(len(data)), word)
		}
	}
	for ; len(data) >= s.Width; data = data[s.Width:] {
		if number := cursor.LittleEndian(data[:s.Width]); number-low <= span {
			found(end-uint64(len(data)), number)
		}
	}
}

// withoutMatch returns the length of a prefix that holds no matching word. It takes eight words at a time, to spare the loop's own cost.
func withoutMatch(data []byte, kept, low, span uint64) (length int) {
	for ; length+64 <= len(data); length += 64 {
		line := (*[64]byte)(data[length : length+64])
		has := func(offset int) bool { return binary.LittleEndian.Uint64(line[offset:])&kept-low <= span }
		if has(0) || has(8) || has(16) || has(24) || has(32) || has(40) || has(48) || has(56) {
			break
		}
	}
	return length
}

func (h *Heap) inRegisters(s Search) (matches []Match) {
	for _, thread := range h.threads() {
		if thread.registers == nil || s.Threads != nil && !slices.Contains(s.Threads, thread.id) {
			continue
		}
		for name, data := range thread.registers.All() {
			var first []Match
			found := func(_, value uint64) { first = append(first, Match{Register: name, Thread: thread.id, Value: value}) }
			if s.Text != nil {
				s.textIn(0, data, found)
			} else {
				s.numbersIn(0, data, found)
			}
			matches = append(matches, first[:min(len(first), 1)]...)
		}
	}
	return matches
}
