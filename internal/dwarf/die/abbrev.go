package die

import (
	"debug/dwarf"
	"math"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Limits on one abbreviation table. Compilers need a few thousand, of a few dozen attributes.
const (
	maxAbbrevs    = 1 << 20
	maxAttributes = 256
)

// Abbrev is an abbreviation: the tag and attribute forms that its entries share.
type Abbrev struct {
	Tag      dwarf.Tag
	children bool
	// linked means that an entry's last 4 bytes give the offset of its sibling, as gcc has it.
	linked bool
	// To skip an entry, take each of steps and then tail bytes. Most abbreviations have no steps.
	tail  int32
	steps []step
	specs []spec
}

// step is a run of fixed-width attributes and the variable-width one that follows them.
type step struct {
	fixed uint16
	form  form
	leb   bool
}

type spec struct {
	attr     dwarf.Attr
	form     form
	width    int16
	implicit int64
}

// Has reports whether entries of this abbreviation have the attribute.
func (s *Abbrev) Has(attr dwarf.Attr) bool { return s.index(attr) >= 0 }

// HasBlock reports whether they have it as a block or an expression, and not as a list.
func (s *Abbrev) HasBlock(attr dwarf.Attr) bool {
	i := s.index(attr)
	return i >= 0 && (s.specs[i].form.class() == classBlock || s.specs[i].form == formIndirect)
}

// HasSignature reports whether they have it as a reference to a type unit.
func (s *Abbrev) HasSignature(attr dwarf.Attr) bool {
	i := s.index(attr)
	return i >= 0 && s.specs[i].form.class() == classSignature
}

func (s *Abbrev) index(attr dwarf.Attr) int {
	for i := range s.specs {
		if s.specs[i].attr == attr {
			return i
		}
	}
	return -1
}

type abbrevTable struct {
	list []Abbrev
	// sparse maps codes to indexes, for those that are not simply numbered from 1.
	sparse map[uint64]int
	dense  uint64
}

// find returns the index of a code's abbreviation, or -1.
func (t *abbrevTable) find(code uint64) int {
	if code-1 < t.dense {
		return int(code - 1)
	}
	if i, ok := t.sparse[code]; ok {
		return i
	}
	return -1
}

type abbrevKey struct {
	path     string
	section  string
	offset   uint64
	encoding encoding
}

// abbrevTable returns the table at offset. Type units and dwz's units share tables.
func (f *file) abbrevTable(offset uint64, enc encoding) (*abbrevTable, error) {
	key := abbrevKey{f.abbrev.path, f.abbrev.name, f.abbrev.base + offset, enc}
	if table, ok := f.data.abbreviations.Load(key); ok {
		return table.(*abbrevTable), nil
	}
	table := new(abbrevTable)
	err := f.abbrev.decode(offset, 32<<10, func(c *cursor.Cursor) error { return table.parse(c, enc) })
	if err != nil {
		return nil, err
	}
	f.data.abbreviations.Store(key, table)
	return table, nil
}

func (t *abbrevTable) parse(c *cursor.Cursor, enc encoding) error {
	*t = abbrevTable{sparse: map[uint64]int{}}
	var pool []spec
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		abbrev := Abbrev{Tag: dwarf.Tag(c.ULEB()), children: c.Byte() != 0}
		if cap(pool)-len(pool) < 32 {
			pool = make([]spec, 0, 256)
		}
		specs, err := parseSpecs(c, enc, pool)
		if err != nil {
			return err
		}
		abbrev.specs, pool = specs, specs[len(specs):]
		abbrev.compile()
		if index := len(t.list); code == uint64(index)+1 && t.dense == uint64(index) {
			t.dense++
		} else {
			t.sparse[code] = index
		}
		t.list = append(t.list, abbrev)
		if len(t.list) > maxAbbrevs {
			return fault.Unreadable.Errorf("more than %d abbreviations", maxAbbrevs)
		}
	}
	return nil
}

func parseSpecs(c *cursor.Cursor, enc encoding, specs []spec) ([]spec, error) {
	for len(specs) <= maxAttributes {
		attr, f := c.ULEB(), form(min(c.ULEB(), math.MaxUint16))
		if attr == 0 && f == 0 {
			return specs, nil
		}
		if f.class() == classUnknown && f != formIndirect {
			return nil, fault.Unsupported.Errorf("unknown attribute form %#x", uint16(f))
		}
		s := spec{attr: dwarf.Attr(attr), form: f, width: int16(enc.width(f))}
		if f == formImplicitConst {
			s.implicit = c.SLEB()
		}
		specs = append(specs, s)
	}
	return nil, fault.Unreadable.Errorf("an abbreviation has more than %d attributes", maxAttributes)
}

// compile merges the fixed-width attributes, so that most entries are skipped with one addition.
func (s *Abbrev) compile() {
	for _, spec := range s.specs {
		if spec.width >= 0 {
			s.tail += int32(spec.width)
			continue
		}
		s.steps = append(s.steps, step{fixed: uint16(s.tail), form: spec.form, leb: spec.width == widthLEB})
		s.tail = 0
	}
	if i := s.index(dwarf.AttrSibling); i >= 0 {
		s.linked = i == len(s.specs)-1 && s.specs[i].form == formRef4
	}
}

// skip returns the end of the attributes that start at pos. It is past the end of the unit
// if they are cut short.
func (u *Unit) skip(s *Abbrev, pos int) int {
	data := u.data
	for _, step := range s.steps {
		pos += int(step.fixed)
		if pos >= len(data) {
			return len(data) + 1
		}
		switch {
		case step.leb:
			for pos < len(data) && data[pos] >= 0x80 {
				pos++
			}
			pos++
		case step.form == formExprloc && data[pos] < 0x80:
			pos += 1 + int(data[pos])
		default:
			c := cursor.Cursor{Data: data, Pos: pos}
			if step.form == formString {
				c.CString()
			} else {
				u.read(&c, step.form)
			}
			pos = c.Pos
			if c.Failed() {
				return len(data) + 1
			}
		}
	}
	return pos + int(s.tail)
}
