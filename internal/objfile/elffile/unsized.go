package elffile

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
)

// An extent is what a symbol without a size is taken to cover: all up to the next symbol, or to its section's end.
type extent struct {
	entry      int
	section    uint16
	start, end uint64 // as the entries' values count
}

func (e extent) compare(section uint16, value uint64) int {
	return cmp.Or(cmp.Compare(e.section, section), cmp.Compare(e.start, value))
}

// extents holds the symbols without a size that cover anything.
type extents struct {
	sizes map[int]uint64 // by entry
	spans []span         // of functions and data, by address
}

// isMarker reports whether a thread-local symbol without a size is the toolchain's own, and no variable.
func (t *table) isMarker(i int) bool {
	return t.hasPrefix(i, "$") || t.hasPrefix(i, ".L") || t.hasPrefix(i, "_TLS_MODULE_BASE_")
}

// sectionRange returns the bounds of a symbol's section, as its value counts.
func (t *table) sectionRange(i int) (start, end uint64) {
	s := t.section(i)
	switch {
	case s == nil || t.entries[i].Shndx == uint16(elf.SHN_XINDEX):
		return 0, 0
	case t.file.Type() == elf.ET_REL:
		return 0, s.Size
	case s.Flags&elf.SHF_TLS != 0 && t.file.TLS() != nil:
		return s.Addr - t.file.TLS().Addr, s.Addr - t.file.TLS().Addr + s.Size
	default:
		return s.Addr, s.Addr + s.Size
	}
}

func (t *table) findExtents() extents {
	// Without the statics, the next symbol may be far beyond a function's end. A variable still needs a size.
	complete := t.locals > 1 && t.hasStatics()
	var all []extent
	for i, entry := range t.entries {
		if entry.Size > 0 {
			continue
		}
		_, listed := t.kind(i)
		isVariable := elf.ST_TYPE(entry.Info) == elf.STT_OBJECT || elf.ST_TYPE(entry.Info) == elf.STT_TLS
		if start, end := t.sectionRange(i); listed && (complete || isVariable) && start <= entry.Value && entry.Value < end {
			all = append(all, extent{i, entry.Shndx, entry.Value, end})
		}
	}
	slices.SortFunc(all, func(a, b extent) int {
		return cmp.Or(a.compare(b.section, b.start), t.compareAliases(a.entry, b.entry))
	})
	t.trim(all)

	found := extents{sizes: map[int]uint64{}}
	for _, e := range all {
		found.sizes[e.entry] = e.end - e.start
		if complete && e.end > e.start && elf.ST_TYPE(t.entries[e.entry].Info) != elf.STT_TLS {
			found.spans = append(found.spans, span{start: t.value(e.entry), maxEnd: t.value(e.entry) + e.end - e.start, entry: e.entry})
		}
	}
	slices.SortStableFunc(found.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return found
}

// trim ends each of the sorted extents at the next symbol. One that starts inside a symbol with a size is only a label.
func (t *table) trim(all []extent) {
	coveredTo := make([]uint64, len(all)) // by the symbols that start after the extent before
	for i, entry := range t.entries {
		if _, listed := t.kind(i); !listed {
			continue
		}
		next := sort.Search(len(all), func(n int) bool { return all[n].compare(entry.Shndx, entry.Value) >= 0 })
		if next > 0 && all[next-1].section == entry.Shndx {
			all[next-1].end = min(all[next-1].end, entry.Value)
		}
		if next < len(all) && all[next].section == entry.Shndx {
			coveredTo[next] = max(coveredTo[next], entry.Value+entry.Size)
		}
	}
	for n := range all {
		if n > 0 && all[n-1].section == all[n].section {
			coveredTo[n] = max(coveredTo[n], coveredTo[n-1])
		}
		if all[n].start < coveredTo[n] {
			all[n].end = all[n].start
		}
	}
	for n := len(all) - 1; n > 0; n-- {
		if all[n-1].compare(all[n].section, all[n].start) == 0 { // aliases
			all[n-1].end = all[n].end
		}
	}
}

// unsizedAt returns the entry without a size whose extent covers addr.
func (t *table) unsizedAt(addr uint64) (entry int, ok bool) {
	spans := t.extents().spans
	i := sort.Search(len(spans), func(n int) bool { return spans[n].start > addr }) - 1
	if i < 0 || addr >= spans[i].maxEnd {
		return 0, false
	}
	return spans[i].entry, true
}
