package die

import (
	"debug/dwarf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/objfile/object"
)

// Strings returns the main file's .debug_str.
func (d *Data) Strings() object.Section { return d.main.str.open() }

// StringOffset returns where in [Data.Strings] the entry's own or inherited attribute is,
// without reading it. It reports false if it is absent, elsewhere or unreadable.
func (e *Entry) StringOffset(attr dwarf.Attr) (uint64, bool) {
	if u, specs := e.Unit, e.abbrev.specs; len(specs) > 0 && specs[0].attr == attr && specs[0].form == formStrp && u.offsetSize == 4 {
		return uint64(binary.LittleEndian.Uint32(e.attrs)), u.file == u.file.data.main // as most names are
	}
	last := *e
	for depth := 0; ; depth++ {
		if v, ok := last.ownValue(attr); ok {
			return v.stringOffset()
		}
		origin, ok, _ := last.origin(depth) // reading the string gives the error
		if !ok {
			return 0, false
		}
		last = origin
	}
}

func (v value) stringOffset() (uint64, bool) {
	switch f := v.unit.file; {
	case f != f.data.main:
		return 0, false
	case v.class == classStringIndex:
		offset, err := f.strOffsets.element(v.unit.strOffsetsBase, v.number, v.unit.offsetSize)
		return offset, err == nil
	default:
		return v.number, v.class == classStringOffset
	}
}
