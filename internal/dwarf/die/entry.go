package die

import (
	"debug/dwarf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/cursor"
)

// Entry is one debugging information entry. Its attributes are decoded when asked for.
type Entry struct {
	Ref  Ref
	Tag  dwarf.Tag
	Unit *Unit

	abbrev     *Abbrev
	start, end int // offsets in the unit
	attrs      []byte
	inherited  *Entry // supplies the attributes that this entry lacks
	err        error
}

// Unreadable is what [Entry.String] returns in place of a string that cannot be read.
const Unreadable = "<unreadable>"

// maxConstant bounds the size of a value that is given by DW_AT_const_value.
const maxConstant = 1 << 24

func allocate(e Entry, err error) (*Entry, error) {
	if err != nil {
		return nil, err
	}
	return &e, nil
}

func (u *Unit) entryAt(offset uint64) (Entry, error) {
	if offset < uint64(u.rootOffset) || offset >= u.size() {
		return Entry{}, u.errorf(0, "offset %#x lies outside this unit's entries", offset)
	}
	for n := uint64(64); ; n *= 8 {
		data, err := u.piece(int(offset), n)
		if err != nil {
			return Entry{}, err
		}
		c := cursor.Cursor{Data: data}
		code := c.ULEB()
		index := u.abbrevs.find(code)
		if index < 0 {
			return Entry{}, u.errorf(int(offset), "no abbreviation has the code %d", code)
		}
		abbrev := &u.abbrevs.list[index]
		if end := u.skip(data, abbrev, c.Pos); !c.Failed() && end <= len(data) {
			var e Entry
			e.set(u, abbrev, int(offset), int(offset)+end, data[c.Pos:end])
			return e, nil
		}
		if offset+uint64(len(data)) == u.size() {
			return Entry{}, u.cutShort(int(offset))
		}
	}
}

// set fills in a new entry, or one that a scan reuses.
func (e *Entry) set(u *Unit, abbrev *Abbrev, start, end int, attrs []byte) {
	e.Ref, e.Tag, e.Unit = u.section.origin+Ref(u.offset)+Ref(start), abbrev.Tag, u
	e.abbrev, e.start, e.end, e.attrs, e.err = abbrev, start, end, attrs, nil
}

func (u *Unit) cutShort(pos int) error {
	return u.errorf(pos, "an entry runs past the end of its unit")
}

// Errorf returns an error that says where the entry is, for a malformed entry.
func (e *Entry) Errorf(format string, args ...any) error {
	return e.Unit.errorf(e.start, format, args...)
}

// Err returns the first failure, interruption included, that String, Uint, Constant or
// DeclFile met. Check it before concluding anything from their results.
func (e *Entry) Err() error { return e.err }

func (e *Entry) check(err error) bool {
	if e.err == nil && err != nil {
		e.err = err
	}
	return err == nil
}

func (e *Entry) ownValue(attr dwarf.Attr) (value, bool) {
	if !e.abbrev.mayHave(attr) {
		return value{}, false
	}
	return e.Unit.attribute(e.abbrev, e.attrs, attr)
}

// attribute decodes one of an entry's attributes.
func (u *Unit) attribute(abbrev *Abbrev, attrs []byte, attr dwarf.Attr) (value, bool) {
	index := abbrev.index(attr)
	if index < 0 {
		return value{}, false
	}
	c := cursor.Cursor{Data: attrs}
	for _, before := range abbrev.specs[:index] {
		if before.width >= 0 {
			c.Pos += int(before.width)
		} else {
			u.read(&c, before.form)
		}
	}
	wanted := abbrev.specs[index]
	v := u.read(&c, wanted.form)
	v.unit = u
	if wanted.form == formImplicitConst {
		v.number = uint64(wanted.implicit)
	}
	return v, true
}

func (e *Entry) value(attr dwarf.Attr) (value, bool) {
	v, ok := e.ownValue(attr)
	if attr == dwarf.AttrDeclaration || attr == dwarf.AttrSibling {
		return v, ok
	}
	for next := e.inherited; !ok && next != nil; next = next.inherited {
		v, ok = next.ownValue(attr)
	}
	return v, ok
}

func (e *Entry) number(attr dwarf.Attr) uint64 {
	v, _ := e.value(attr)
	return v.number
}

func (e *Entry) ownNumber(attr dwarf.Attr) uint64 {
	v, _ := e.ownValue(attr)
	return v.number
}

// Has reports whether the entry has the attribute.
func (e *Entry) Has(attr dwarf.Attr) bool {
	if e.inherited == nil {
		return e.abbrev.Has(attr)
	}
	_, ok := e.value(attr)
	return ok
}

// String returns a string attribute, or "" if it is absent. If it cannot be read, String
// returns [Unreadable] and sets [Entry.Err].
func (e *Entry) String(attr dwarf.Attr) string {
	v, ok := e.value(attr)
	if !ok {
		return ""
	}
	text, err := v.text()
	if !e.check(err) {
		return Unreadable
	}
	return string(text)
}

// LinkageName returns the name of the entry's symbol in any version of DWARF, as String does.
func (e *Entry) LinkageName() string {
	if e.Has(dwarf.AttrLinkageName) {
		return e.String(dwarf.AttrLinkageName)
	}
	return e.String(AttrMIPSLinkageName)
}

// Uint returns a constant, an address or a section offset. A negative constant comes sign-extended.
func (e *Entry) Uint(attr dwarf.Attr) (uint64, bool) {
	switch v, _ := e.value(attr); v.class {
	case classUnsigned, classSigned, classAddress, classOffset:
		return v.number, true
	case classAddressIndex:
		addr, err := v.address()
		return addr, e.check(err)
	default:
		return 0, false
	}
}

// Int returns a constant. The fixed-width forms have no sign, so they are zero-extended.
func (e *Entry) Int(attr dwarf.Attr) (int64, bool) {
	if v, _ := e.value(attr); v.class == classUnsigned || v.class == classSigned {
		return int64(v.number), true
	}
	return 0, false
}

// SignedInt is like Int, but sign-extends the fixed-width forms, as LLVM intends for a variant's tag.
func (e *Entry) SignedInt(attr dwarf.Attr) (int64, bool) {
	v, _ := e.value(attr)
	n, ok := e.Int(attr)
	if ok && v.width > 0 {
		n = cursor.SignExtend(v.number, 8*int(v.width))
	}
	return n, ok
}

// Flag reports whether a flag is present and set.
func (e *Entry) Flag(attr dwarf.Attr) bool { return e.number(attr) != 0 }

// Block returns a block, an expression or a 16-byte constant. The bytes are read-only.
func (e *Entry) Block(attr dwarf.Attr) ([]byte, bool) {
	if v, _ := e.value(attr); v.class == classBlock {
		return v.data, true
	}
	return nil, false
}

// UnitOf returns the unit that an attribute comes from, which for a merged entry may not be
// its own. Indexes and offsets in an expression are relative to that unit.
func (e *Entry) UnitOf(attr dwarf.Attr) *Unit {
	if v, ok := e.value(attr); ok {
		return v.unit
	}
	return e.Unit
}

// Constant returns DW_AT_const_value as the bytes of an object of the given size.
func (e *Entry) Constant(size uint64) ([]byte, bool) {
	v, ok := e.value(dwarf.AttrConstValue)
	if !ok || size > maxConstant {
		return nil, false
	}
	data, result := v.data, make([]byte, size)
	var err error
	switch v.class {
	case classBlock:
	case classUnsigned, classSigned, classFlag:
		if v.class == classSigned && int64(v.number) < 0 {
			for i := range result {
				result[i] = 0xff
			}
		}
		data = binary.LittleEndian.AppendUint64(nil, v.number)[:min(size, 8)]
	default:
		data, err = v.text()
	}
	if !e.check(err) || len(data) > len(result) {
		return nil, false
	}
	copy(result, data)
	return result, true
}

// Follow returns the entry that an attribute refers to, or nil if the attribute is absent.
func (e *Entry) Follow(attr dwarf.Attr) (*Entry, error) {
	v, ok := e.value(attr)
	if !ok {
		return nil, nil
	}
	return allocate(v.target())
}

// maxOrigins bounds a chain of origins. Under LTO, a real one has four links.
const maxOrigins = 32

// origin returns the entry that this one completes or refers to by signature.
func (e *Entry) origin(depth int) (origin Entry, ok bool, err error) {
	for _, attr := range [...]dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrSignature} {
		if v, ok := e.ownValue(attr); ok {
			if depth >= maxOrigins {
				return Entry{}, false, e.Errorf("this entry is its own origin, or has more than %d", maxOrigins)
			}
			origin, err = v.target()
			return origin, err == nil, err
		}
	}
	return Entry{}, false, nil
}

// Merged returns a copy that also has the attributes that the entry inherits through
// DW_AT_specification, DW_AT_abstract_origin and DW_AT_signature, except DW_AT_declaration.
func (e *Entry) Merged() (*Entry, error) {
	merged := *e
	merged.err = nil
	for last, depth := &merged, 0; ; depth++ {
		origin, ok, err := last.origin(depth)
		if err != nil {
			return nil, err
		}
		if !ok {
			return &merged, nil
		}
		last.inherited = &origin
		last = &origin
	}
}

// Declaration returns the end of the chain that Merged follows. Its parents give the entry's scope.
func (e *Entry) Declaration() (*Entry, error) {
	last := *e
	for depth := 0; ; depth++ {
		origin, ok, err := last.origin(depth)
		if !ok {
			return allocate(last, err)
		}
		last = origin
	}
}

// Name returns the entry's own or inherited DW_AT_name, read-only, without allocating.
func (e *Entry) Name() ([]byte, error) {
	last := *e
	for depth := 0; ; depth++ {
		if v, ok := last.ownValue(dwarf.AttrName); ok {
			return v.text()
		}
		origin, ok, err := last.origin(depth)
		if !ok {
			return nil, err
		}
		last = origin
	}
}
