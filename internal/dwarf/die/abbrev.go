package die

import (
	"debug/dwarf"
	"math"
	"slices"
	"sync"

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
	tail   int32
	common [2]uint64 // a bit for each attribute below 128 that it has
	steps  []step
	specs  []spec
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
func (s *Abbrev) Has(attr dwarf.Attr) bool {
	return s.mayHave(attr) && (attr < 128 || s.index(attr) >= 0)
}

func (s *Abbrev) mayHave(attr dwarf.Attr) bool {
	return attr >= 128 || s.common[attr/64]>>(attr%64)&1 != 0
}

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

	key   abbrevKey // set once it is parsed
	specs slab[spec]
	steps slab[step]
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

// abbrevTable returns the table of a unit. Type units and dwz's units share tables, so they are
// kept. A unit in a sweep borrows one, since all of them take ten times their section's size.
func (u *Unit) abbrevTable() (*abbrevTable, error) {
	f := u.file
	key := abbrevKey{f.abbrev.path, f.abbrev.name, f.abbrev.base + u.abbrevOffset, u.encoding}
	if table, ok := f.data.abbreviations.Load(key); ok {
		return table.(*abbrevTable), nil
	}
	if u.sweep != nil {
		table := u.sweep.lendTable(u.offset, key)
		return table, u.readAbbrevs(table, key)
	}
	draft := abbrevDrafts.Get().(*[]Abbrev)
	defer abbrevDrafts.Put(draft)
	table := &abbrevTable{list: *draft}
	if err := u.readAbbrevs(table, key); err != nil {
		return nil, err
	}
	*draft, table.list = table.list, slices.Clone(table.list)
	f.data.abbreviations.Store(key, table)
	return table, nil
}

// abbrevDrafts are lists that have grown already, since a table does not state its length.
var abbrevDrafts = sync.Pool{New: func() any { return new([]Abbrev) }}

func (u *Unit) readAbbrevs(table *abbrevTable, key abbrevKey) error {
	if table.key == key {
		return nil
	}
	err := u.file.abbrev.decode(u.abbrevOffset, 32<<10, func(c *cursor.Cursor) error { return table.parse(c, u.encoding) })
	table.key = key
	if err != nil {
		table.key = abbrevKey{}
	}
	return err
}

// A slab hands out short slices from chunks, and can start over without allocating.
type slab[T any] struct {
	chunks [][]T
	used   int
	rest   []T // empty, with the capacity that is left
}

// room returns an empty slice to append to. Pass the result to keep.
func (s *slab[T]) room() []T {
	const chunkSize, usual = 256, 24
	if cap(s.rest) < usual {
		if s.used == len(s.chunks) {
			s.chunks = append(s.chunks, make([]T, 0, chunkSize>>max(2-s.used, 0)))
		}
		s.rest, s.used = s.chunks[s.used], s.used+1
	}
	return s.rest
}

func (s *slab[T]) keep(filled []T) []T {
	s.rest = filled[len(filled):]
	return filled
}

// parse reuses the table's memory.
func (t *abbrevTable) parse(c *cursor.Cursor, enc encoding) error {
	*t = abbrevTable{sparse: map[uint64]int{}, list: t.list[:0], specs: slab[spec]{chunks: t.specs.chunks}, steps: slab[step]{chunks: t.steps.chunks}}
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		abbrev := Abbrev{Tag: dwarf.Tag(c.ULEB()), children: c.Byte() != 0, steps: t.steps.room()}
		specs, err := parseSpecs(c, enc, t.specs.room())
		if err != nil {
			return err
		}
		abbrev.specs = t.specs.keep(specs)
		abbrev.compile()
		t.steps.keep(abbrev.steps)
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
		if spec.attr < 128 {
			s.common[spec.attr/64] |= 1 << (spec.attr % 64)
		}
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
func (u *Unit) skip(data []byte, s *Abbrev, pos int) int {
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
