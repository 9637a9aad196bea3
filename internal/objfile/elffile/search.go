package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"hash/crc32"
	"math"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/objfile/object"
)

// scansBeforeIndex is about how many scans for a name or an address cost as much as indexing them all.
const scansBeforeIndex = 32

// Sizes of a table's names. A small one costs little to keep resident. Mapping a large one again costs little beside a search of it.
const smallTable, largeTable = 64 << 10, 1 << 20

// named returns the defined entries whose name, without its version, is name.
func (t *table) named(name string) []int {
	var found []int
	consider := func(i int) {
		if i < len(t.entries) && t.isNamed(i, name) && t.defined(i) {
			found = append(found, i)
		}
	}
	switch {
	case t.hash != nil:
		for i := range t.hash.Candidates(name) {
			consider(i)
		}
	case t.scans.Add(1) <= scansBeforeIndex:
		for _, i := range t.mentioning(name) {
			consider(i)
		}
	default:
		index, key := t.byName(), nameKey([]byte(name))
		for at, _ := slices.BinarySearch(index, key); at < len(index) && index[at]>>32 == key>>32; at++ {
			consider(int(uint32(index[at])))
		}
	}
	return found
}

// emulated returns the control objects of a variable, without another scan of the whole table.
func (t *table) emulated(name string) []int {
	name = emulatedPrefix + name
	const few = 256
	if t.hash != nil || len(t.threadLocals()) > few {
		return t.named(name)
	}
	return slices.DeleteFunc(slices.Clone(t.threadLocals()), func(i int) bool { return !t.isNamed(i, name) })
}

func (t *table) isNamed(i int, name string) bool {
	end := int(t.entries[i].Name) + len(name)
	return end < len(t.names) && (t.names[end] == 0 || t.names[end] == '@') && t.hasPrefix(i, name)
}

// nameKey leaves the low half free for an entry's number.
func nameKey(name []byte) uint64 { return uint64(crc32.ChecksumIEEE(name)) << 32 }

func (t *table) indexNames() []uint64 {
	index := make([]uint64, 0, len(t.entries))
	for i := range t.entries {
		if t.defined(i) {
			index = append(index, nameKey(t.linkName(i))|uint64(i))
		}
	}
	slices.Sort(index)
	return index
}

// mentioning returns the entries whose stored names contain text. It searches the string
// table as a whole. Linkers let a name share the tail of a longer one, so a hit counts for
// every name that starts between its string's start and the hit.
func (t *table) mentioning(text string) []int {
	// The steps of a search for one name ask the same again.
	if last := t.lastMentions.Load(); last != nil && last.text == text {
		return last.entries
	}
	entries := slices.Clip(t.findMentions(text))
	t.lastMentions.Store(&mentions{text, entries})
	return entries
}

type mentions struct {
	text    string
	entries []int
}

// rarestByte returns the index in needle of the byte that is rarest in a sample of names.
func rarestByte(names, needle []byte) (rarest int) {
	samples := min(1024, len(names)/64+1)
	var counts [256]int
	for at := 0; at < len(names); at += len(names)/samples + 1 {
		counts[names[at]]++
	}
	for i, b := range needle {
		if counts[b] < counts[needle[rarest]] {
			rarest = i
		}
	}
	return rarest
}

// indexByAnchor is bytes.Index, for a needle that is sought by its byte at anchor.
func indexByAnchor(names, needle []byte, anchor int) int {
	const maxMisses = 1 << 12 // with this many misses and as few bytes passed, the anchor is not rare
	for at, misses := 0, 0; at+len(needle) <= len(names); at, misses = at+1, misses+1 {
		if len(needle) == 0 || misses > maxMisses+at/16 {
			return bytes.Index(names, needle)
		}
		skip := bytes.IndexByte(names[at+anchor:], needle[anchor])
		if skip < 0 {
			break
		}
		at += skip
		if bytes.HasPrefix(names[at:], needle) {
			return at
		}
	}
	return -1
}

func (t *table) findMentions(text string) []int {
	type starts struct{ first, last int }
	var hits []starts
	needle := []byte(text)
	anchor := rarestByte(t.names, needle)
	for from := 0; from < len(t.names); {
		at := indexByAnchor(t.names[from:], needle, anchor)
		if at < 0 {
			break
		}
		at += from
		rest := stringAt(t.names, uint64(at))
		first := from + bytes.LastIndexByte(t.names[from:at], 0) + 1
		hits = append(hits, starts{first, at + bytes.LastIndex(rest, needle)})
		from = at + len(rest) + 1
	}
	if !t.packed && len(t.names) > largeTable {
		defer t.file.Release()
	}
	if len(hits) == 0 {
		return nil
	}
	var found []int
	if t.packed {
		for _, hit := range hits {
			found = append(found, sort.Search(len(t.entries), func(i int) bool { return int(t.entries[i].Name) >= hit.first }))
		}
		return found
	}
	for i := range t.entries {
		start := int(t.entries[i].Name)
		if at := sort.Search(len(hits), func(n int) bool { return hits[n].last >= start }); at < len(hits) && hits[at].first <= start {
			found = append(found, i)
		}
	}
	return found
}

// A subset holds some entries of another table, so that only their names are searched.
type subset struct {
	*table
	indexes []int
}

// variableSubset returns nil if the names overlap so much that copying them would cost too much.
func (t *table) variableSubset() *subset {
	e, size := &subset{table: t.file.newTable(nil, nil)}, 0
	for i := range t.entries {
		if !t.isVariable(i) {
			continue
		}
		if size > len(t.names) {
			return nil
		}
		e.indexes, size = append(e.indexes, i), size+len(t.rawName(i))+1
	}
	e.packed = true
	e.entries, e.names = make([]elf.Sym64, len(e.indexes)), make([]byte, 0, size)
	for n, i := range e.indexes {
		e.entries[n].Name = uint32(len(e.names))
		e.names = append(append(e.names, t.rawName(i)...), 0)
	}
	if len(t.names) > smallTable {
		t.file.Release() // most searches need only the copy
	}
	return e
}

// isVariable is false for C++'s vtables and type information too, which are half of its data's names.
func (t *table) isVariable(i int) bool {
	kind, listed := t.kind(i)
	return listed && kind != object.Function && !t.hasPrefix(i, "_ZT")
}

// variablesMentioning searches the subset, which costs about as much to make as one scan of the table.
func (t *table) variablesMentioning(text string) (found []int) {
	if t.variables() != nil {
		for _, i := range t.variables().mentioning(text) {
			found = append(found, t.variables().indexes[i])
		}
		return found
	}
	for _, i := range t.mentioning(text) {
		if t.isVariable(i) {
			found = append(found, i)
		}
	}
	return found
}

// span places a symbol in the index of addresses.
type span struct {
	start  uint64
	maxEnd uint64 // the highest end of this and all earlier spans
	entry  int
}

// end lets a symbol without a size cover its own address.
func (t *table) end(s span) uint64 {
	return s.start + min(max(t.entries[s.entry].Size, 1), math.MaxUint64-s.start)
}

func (t *table) indexAddresses() []span { return t.spansOverlapping(0, math.MaxUint64) }

// spansFor returns an index that covers addr. The first few addresses get one each.
func (t *table) spansFor(addr uint64) []span {
	t.mu.Lock()
	defer t.mu.Unlock()
	spans, known := t.covering[addr]
	switch {
	case known:
	case len(t.covering) < scansBeforeIndex:
		spans = t.spansOverlapping(addr, addr)
		t.covering[addr] = spans
	default:
		spans = t.byAddress()
	}
	return spans
}

// spansOverlapping indexes the symbols that cover any address from first to last.
func (t *table) spansOverlapping(first, last uint64) []span {
	var spans []span
	if first != last {
		spans = make([]span, 0, len(t.entries))
	}
	relocatable := t.file.Type() == elf.ET_REL
	for i := range t.entries {
		s := span{start: t.file.Arch().Untagged(t.entries[i].Value), entry: i}
		if relocatable {
			s.start = t.value(i)
		}
		if s.start > last || t.end(s) <= first {
			continue
		}
		if kind, listed := t.kind(i); listed && (kind == object.Function || kind == object.Data) {
			spans = append(spans, s)
		}
	}
	slices.SortFunc(spans, func(a, b span) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return t.compareAliases(a.entry, b.entry)
	})
	maxEnd := uint64(0)
	for i, s := range spans {
		maxEnd = max(maxEnd, t.end(s))
		spans[i].maxEnd = maxEnd
	}
	return spans
}

// compareAliases puts last the best name for an address: one with a size, then a public
// one rather than __GI_read or __read, then a global one.
func (t *table) compareAliases(a, b int) int {
	rank := func(i int) (rank int) {
		if t.entries[i].Size > 0 {
			rank += 4
		}
		if !t.hasPrefix(i, "__") {
			rank += 2
		}
		if i >= t.locals {
			rank++
		}
		return rank
	}
	return cmp.Or(rank(a)-rank(b), b-a)
}

// at returns the innermost entry that covers addr.
func (t *table) at(addr uint64) (entry int, ok bool) {
	spans := t.spansFor(addr)
	for i := sort.Search(len(spans), func(n int) bool { return spans[n].start > addr }) - 1; i >= 0 && spans[i].maxEnd > addr; i-- {
		if addr < t.end(spans[i]) {
			return spans[i].entry, true
		}
	}
	return t.unsizedAt(addr)
}

// allAt returns the entry that at does, followed by its aliases.
func (t *table) allAt(addr uint64) (entries []int) {
	best, ok := t.at(addr)
	if !ok {
		return nil
	}
	spans, start := t.spansFor(addr), t.value(best)
	for i := sort.Search(len(spans), func(n int) bool { return spans[n].start > start }) - 1; i >= 0 && spans[i].start == start; i-- {
		if entry := spans[i].entry; entry != best && t.entries[entry].Size == t.entries[best].Size {
			entries = append(entries, entry)
		}
	}
	return append([]int{best}, entries...)
}
