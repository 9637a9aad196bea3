package die

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/cursor"
)

// UnitsNaming returns the first few units that the file's .debug_names or .gdb_index lists for a
// variable. That is only a hint: these tables leave out variables that have no location, as
// thread-locals on aarch64 do, and most of those in functions. A damaged one gives no units.
func (d *Data) UnitsNaming(name, qualified string, limit int) (units []*Unit) {
	offsets := append(searchDebugNames(newSection(d.source, ".debug_names"), &d.main.str, name),
		searchGdbIndex(newSection(d.source, ".gdb_index"), qualified)...)
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	for _, offset := range offsets[:min(len(offsets), limit)] {
		if offset >= d.main.info.size() {
			break
		}
		extents, _ := d.main.info.extentsUpTo(offset) // a full search reports the errors
		if !slices.ContainsFunc(extents, func(p extent) bool { return p.Start == offset }) {
			continue
		}
		if unit, err := d.compileUnitAt(offset); err == nil {
			units = append(units, unit)
		}
	}
	return units
}

// maxProbes bounds the slots or entries that are read for one name.
const maxProbes = 1 << 10

// word returns an element of a table of 4-byte numbers, or 0 if it cannot be read.
func (s *section) word(base, index uint64) uint64 {
	n, _ := s.element(base, index, 4)
	return n
}

func (s *section) hasString(offset uint64, want string) bool {
	text, err := s.slice(offset, uint64(len(want))+1)
	return err == nil && string(text) == want+"\x00"
}

func lowercase(b byte) uint32 {
	if 'A' <= b && b <= 'Z' {
		b += 'a' - 'A'
	}
	return uint32(b)
}

// searchGdbIndex returns the offsets of the units that have a name, in versions 7 to 9.
func searchGdbIndex(s section, name string) (offsets []uint64) {
	version, units, unitsEnd, table, tableEnd := s.word(0, 0), s.word(0, 1), s.word(0, 2), s.word(0, 4), s.word(0, 5)
	pool := tableEnd
	if version == 9 {
		pool = s.word(0, 6)
	}
	if version < 7 || version > 9 || tableEnd < table+8 {
		return nil
	}
	var hash uint32
	for _, b := range []byte(name) {
		hash = hash*67 + lowercase(b) - 113
	}
	mask := (tableEnd-table)/8 - 1
	for probe := range uint64(maxProbes) {
		slot := (uint64(hash) + probe*(uint64(hash*17)&mask|1)) & mask
		text, list := s.word(table, 2*slot), s.word(table, 2*slot+1)
		if text == 0 && list == 0 {
			break
		} else if !s.hasString(pool+text, name) {
			continue
		}
		for i := range min(s.word(pool+list, 0), maxProbes) {
			number := s.word(pool+list, 1+i) & (1<<24 - 1) // the rest tells the kind of symbol
			if offset, err := s.element(units, 2*number, 8); err == nil && units+16*number < unitsEnd {
				offsets = append(offsets, offset)
			}
		}
		break
	}
	return offsets
}

// searchDebugNames returns the offsets of the units that have a variable with a name.
// Most linkers only join their inputs' tables, so there may be one for each unit.
func searchDebugNames(s section, strings *section, name string) (offsets []uint64) {
	const headerSize, version = 36, 5
	hash := uint32(5381)
	for _, b := range []byte(name) {
		hash = hash*33 + lowercase(b)
	}
	for start := uint64(0); start < s.size() && s.word(start, 1) == version; start += 4 + s.word(start, 0) {
		t := nameTable{section: &s, units: start + headerSize + s.word(start, 8), unitCount: s.word(start, 2)}
		bucketCount, nameCount := s.word(start, 5), s.word(start, 6)
		buckets := t.units + 4*(t.unitCount+s.word(start, 3)) + 8*s.word(start, 4)
		hashes := buckets + 4*bucketCount
		names, entries := hashes+4*nameCount, hashes+8*nameCount
		t.abbrevs = hashes + 12*nameCount
		t.pool = t.abbrevs + s.word(start, 7)
		if bucketCount == 0 {
			continue
		}
		bucket := uint64(hash) % bucketCount
		first := s.word(buckets, bucket) - 1
		for i := first; i < nameCount && i < first+maxProbes && s.word(hashes, i)%bucketCount == bucket; i++ {
			if s.word(hashes, i) == uint64(hash) && strings.hasString(s.word(names, i), name) {
				offsets = append(offsets, t.unitsAt(s.word(entries, i))...)
			}
		}
	}
	return offsets
}

// nameTable says where the parts of one table in .debug_names are.
type nameTable struct {
	*section
	units, unitCount, abbrevs, pool uint64
}

// unitsAt reads a list of entries.
func (t nameTable) unitsAt(list uint64) (offsets []uint64) {
	const compileUnit, window = 1, 4 << 10
	abbrevs, _ := t.slice(t.abbrevs, min(t.pool-t.abbrevs, window))
	data, _ := t.slice(t.pool+list, min(t.size()-t.pool-list, window))
	c, enc := cursor.Cursor{Data: data}, encoding{version: 5, offsetSize: 4, addressSize: 8}
	for code := c.ULEB(); code != 0 && !c.Failed(); code = c.ULEB() {
		a := cursor.Cursor{Data: abbrevs}
		for a.ULEB() != code && a.More() {
			a.ULEB() // the tag
			for index, f := a.ULEB(), a.ULEB(); index|f != 0 && !a.Failed(); {
				index, f = a.ULEB(), a.ULEB()
			}
		}
		tag, number := dwarf.Tag(a.ULEB()), uint64(0) // a table of one unit need not name it
		for index, f := a.ULEB(), a.ULEB(); index|f != 0 && !a.Failed(); index, f = a.ULEB(), a.ULEB() {
			if v := enc.read(&c, form(f)); index == compileUnit {
				number = v.number
			}
		}
		if tag == dwarf.TagVariable && number < t.unitCount && !a.Failed() && !c.Failed() {
			offsets = append(offsets, t.word(t.units, number))
		}
	}
	return offsets
}
