package die

import (
	"cmp"
	"debug/dwarf"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Language is a unit's DW_AT_language. The partial units that dwz makes have none.
type Language uint16

// IsC reports whether the language is some version of C.
func (l Language) IsC() bool {
	return l == 0x01 || l == 0x02 || l == 0x0c || l == 0x1d || l == 0x2c || l == 0x3e
}

// IsCPlusPlus reports whether the language is some version of C++.
func (l Language) IsCPlusPlus() bool {
	return l == 0x04 || l == 0x19 || l == 0x1a || l == 0x21 || l == 0x2a || l == 0x2b || l == 0x3a
}

// IsRust reports whether the language is Rust.
func (l Language) IsRust() bool { return l == 0x1c }

// IsFortran reports whether the language is some version of Fortran.
func (l Language) IsFortran() bool {
	return l == 0x07 || l == 0x08 || l == 0x0e || l == 0x22 || l == 0x23 || l == 0x2d || l == 0x41
}

// LowerBound returns the first subscript of an array whose entry gives none.
func (l Language) LowerBound() int64 {
	switch l {
	case 0x03, 0x0d, 0x2e, 0x2f, // Ada
		0x05, 0x06, 0x09, 0x0a, 0x0f, 0x17, 0x1f: // Cobol, Pascal, Modula, PL/I and Julia
		return 1
	}
	if l.IsFortran() {
		return 1
	}
	return 0
}

// Unit is a compilation, partial or type unit. There is one Unit for each, so pointers can be compared.
type Unit struct {
	// Root also has the attributes of a split unit's skeleton.
	Root                    *Entry
	Name, CompDir, Producer string
	Language                Language
	Version                 int
	AddressSize             int
	Is64                    bool

	header
	section  *unitSection
	file     *file
	content  atomic.Pointer[[]byte] // all of the unit with its header, or nil while it is read in pieces
	sweep    *sweep                 // set if the unit is only lent
	abbrevs  *abbrevTable
	skeleton *Unit

	strOffsetsBase, addrBase, rnglistsBase, loclistsBase uint64

	splitPart lazy[*Unit]
	outlines  sync.Map // by the offset of their region
	parents   sync.Map // the offsets of some entries, to those of their parents
	program   lazy[*lineProgram]
	lines     lazy[*LineTable]
	sequences lazy[*sequenceIndex]
}

// The kinds of unit that have more in their headers.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// header is what comes before a unit's first entry.
type header struct {
	encoding
	offset, end  uint64
	kind         byte
	abbrevOffset uint64
	id           uint64 // a type's signature, or the id that links a skeleton to its split unit
	typeOffset   uint64
	rootOffset   int
}

const maxHeaderSize = 40

func (h *header) isType() bool { return h.kind == unitType || h.kind == unitSplitType }

func (s *unitSection) headerAt(offset uint64) (header, error) {
	h := header{offset: offset}
	err := s.decode(offset, maxHeaderSize, func(c *cursor.Cursor) error { return h.parse(c, s) })
	return h, err
}

func (h *header) size() uint64 { return h.end - h.offset }

func (h *header) extent() extent {
	if h.isType() {
		return extent{h.offset, h.end, h.id}
	}
	return extent{Start: h.offset, End: h.end}
}

func (h *header) parse(c *cursor.Cursor, s *unitSection) error {
	var length uint64
	length, h.offsetSize = initialLength(c)
	if length > s.size()-h.offset-uint64(c.Pos) {
		return fault.Unreadable.Errorf("a unit of %d bytes runs past the end of the section", length)
	}
	h.end = h.offset + uint64(c.Pos) + length
	h.version = int(c.Fixed(2))
	switch h.version {
	case 2, 3, 4:
		h.abbrevOffset, h.addressSize = c.Fixed(h.offsetSize), int(c.Byte())
		if s == s.file.types {
			h.kind = unitType
		}
	case 5:
		h.kind, h.addressSize, h.abbrevOffset = c.Byte(), int(c.Byte()), c.Fixed(h.offsetSize)
	default:
		return fault.Unsupported.Errorf("DWARF version %d is not one of 2 to 5", h.version)
	}
	if h.isType() {
		h.id, h.typeOffset = c.Fixed(8), c.Fixed(h.offsetSize)
	} else if h.kind == unitSkeleton || h.kind == unitSplitCompile {
		h.id = c.Fixed(8)
	}
	h.rootOffset = c.Pos
	if h.offset+uint64(c.Pos) > h.end {
		return fault.Unreadable.Errorf("a unit is shorter than its header")
	}
	if h.addressSize != 4 && h.addressSize != 8 {
		return fault.Unsupported.Errorf("addresses of %d bytes", h.addressSize)
	}
	return nil
}

func (s *unitSection) load(offset uint64) (*Unit, error) {
	h, err := s.headerAt(offset)
	if err != nil {
		return nil, err
	}
	var data []byte
	if s.streamer() == nil {
		data, err = s.slice(offset, h.size())
		if err != nil {
			return nil, err
		}
	}
	u, err := s.newUnit(h, data, nil)
	if err != nil {
		return nil, err
	}
	root := *u.Root
	u.Name, u.CompDir, u.Producer = root.String(dwarf.AttrName), root.String(dwarf.AttrCompDir), root.String(dwarf.AttrProducer)
	if err := root.Err(); err != nil {
		return nil, err
	}
	return u, nil
}

func (s *unitSection) newUnit(h header, data []byte, lender *sweep) (u *Unit, err error) {
	u = &Unit{header: h, section: s, file: s.file, sweep: lender, Version: h.version, AddressSize: h.addressSize, Is64: h.offsetSize == 8}
	if data != nil {
		u.content.Store(&data)
	}
	u.abbrevs, err = u.abbrevTable()
	if err != nil {
		return nil, err
	}
	u.Root, err = u.EntryAt(uint64(h.rootOffset))
	if err != nil {
		return nil, err
	}
	if s.skeleton != nil && !h.isType() {
		u.skeleton, u.Root.inherited = s.skeleton, s.skeleton.Root
	}
	u.readBases()
	u.Language = Language(u.Root.number(dwarf.AttrLanguage))
	return u, nil
}

// piece returns the bytes from pos on: n or more, unless the unit ends first. A section that is
// streamed keeps what is read from it, so its units are read in pieces where that will do.
func (u *Unit) piece(pos int, n uint64) ([]byte, error) {
	if data := u.content.Load(); data != nil {
		return (*data)[pos:], nil
	}
	return u.section.slice(u.offset+uint64(pos), min(n, u.size()-uint64(pos)))
}

// whole returns all of the unit's bytes.
func (u *Unit) whole() ([]byte, error) {
	if data := u.content.Load(); data != nil {
		return *data, nil
	}
	data, err := u.section.slice(u.offset, u.size())
	if err == nil {
		u.content.Store(&data)
	}
	return data, err
}

func (u *Unit) readBases() {
	root := u.Root
	u.id = cmp.Or(u.id, root.ownNumber(attrGNUDwoID))
	u.addrBase = cmp.Or(root.number(dwarf.AttrAddrBase), root.number(attrGNUAddrBase))
	u.strOffsetsBase = root.ownNumber(dwarf.AttrStrOffsetsBase)
	u.rnglistsBase = root.ownNumber(dwarf.AttrRnglistsBase)
	u.loclistsBase = root.ownNumber(dwarf.AttrLoclistsBase)
	if u.file.split && u.version >= 5 {
		// A split unit's tables start right after their headers.
		u.strOffsetsBase = uint64(2 * u.offsetSize)
		u.rnglistsBase = u.strOffsetsBase + 4
		u.loclistsBase = u.rnglistsBase
	}
}

// Address returns an element of the unit's table in .debug_addr.
func (u *Unit) Address(index uint64) (uint64, error) {
	return u.file.data.main.addr.element(u.addrBase, index, u.addressSize)
}

// EntryAt returns the entry at an offset from the start of the unit, as expressions name them.
func (u *Unit) EntryAt(offset uint64) (*Entry, error) { return allocate(u.entryAt(offset)) }

// Ranges returns the addresses of the unit's code.
func (u *Unit) Ranges() ([][2]uint64, error) { return u.Root.Ranges() }

// IsPartial reports whether the unit holds entries that other units share. See [Unit.Importers].
func (u *Unit) IsPartial() bool { return u.Root.Tag == dwarf.TagPartialUnit }

// IsSplit reports whether the unit comes from a .dwo or .dwp file.
func (u *Unit) IsSplit() bool { return u.file.split }

// Position returns how much of [Data.Size] lies before the end of this unit, or 0 if it is
// in another file and has no skeleton.
func (u *Unit) Position() uint64 {
	switch main := u.file.data.main; {
	case u.skeleton != nil:
		return u.skeleton.end
	case u.section == main.info:
		return u.end
	case u.section == main.types:
		return main.info.size() + u.end
	default:
		return 0
	}
}

// Release hints that the unit will not be read again soon.
// It ends the life of one that [Data.Sweep] has lent.
func (u *Unit) Release() {
	if u.sweep != nil {
		u.sweep.takeBack(u.offset)
	} else {
		u.section.open().Release(u.section.base+u.offset, u.size())
	}
}

func (u *Unit) errorf(pos int, format string, args ...any) error {
	return u.section.errorf(u.offset+uint64(pos), format, args...)
}
