package die

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Ranges returns the half-open address ranges of the entry's code, without those that the
// linker discarded.
func (e *Entry) Ranges() ([][2]uint64, error) {
	var ranges [][2]uint64
	if v, ok := e.value(dwarf.AttrRanges); ok {
		items, err := v.list(false)
		for _, item := range items {
			ranges = append(ranges, [2]uint64{item.low, item.high})
		}
		return ranges, err
	}
	lowValue, hasLow := e.value(dwarf.AttrLowpc)
	highValue, hasHigh := e.value(dwarf.AttrHighpc)
	if !hasLow || !hasHigh {
		return nil, nil
	}
	low, err := lowValue.address()
	high := low + highValue.number
	if err == nil && highValue.class != classUnsigned && highValue.class != classSigned {
		high, err = highValue.address()
	}
	if err != nil || !e.Unit.isLive(low, high) {
		return nil, err
	}
	return [][2]uint64{{low, high}}, nil
}

// Location returns the expression that an attribute gives for pc, whether it is a single one
// or a list. It returns nil if none applies.
func (e *Entry) Location(attr dwarf.Attr, pc uint64) ([]byte, error) {
	v, ok := e.value(attr)
	var expression []byte
	if !ok || v.class == classBlock {
		expression = v.data
	} else {
		items, err := v.list(true)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if item.low <= pc && pc < item.high {
				expression = item.expression
				break
			}
			if item.isDefault {
				expression = item.expression
			}
		}
	}
	if len(expression) == 0 {
		return nil, nil
	}
	return expression, nil
}

func (enc encoding) maxAddress() uint64 { return ^uint64(0) >> (64 - 8*enc.addressSize) }

// isTombstone recognizes what linkers write in place of discarded code's address: 0 or -1,
// and 1 or -2 where those have another meaning.
func (enc encoding) isTombstone(addr uint64) bool { return addr <= 1 || addr >= enc.maxAddress()-1 }

func (enc encoding) isLive(low, high uint64) bool { return low < high && !enc.isTombstone(low) }

// listItem is one live element of a range or location list.
type listItem struct {
	low, high  uint64
	expression []byte
	isDefault  bool
}

// list decodes the range or location list that v refers to.
func (v value) list(locations bool) ([]listItem, error) {
	s, offset, err := v.listOffset(locations)
	if err != nil {
		return nil, err
	}
	var base uint64
	if low, ok := v.unit.Root.value(dwarf.AttrLowpc); ok {
		base, err = low.address()
		if err != nil {
			return nil, err
		}
	}
	var r listReader
	err = s.decode(offset, 512, func(c *cursor.Cursor) error {
		r = listReader{Cursor: c, unit: v.unit, locations: locations, base: base}
		next := r.nextTagged
		if v.unit.version < 5 && (!locations || !v.unit.file.split) {
			next = r.nextPair
		}
		for more := true; more && !c.Failed() && r.err == nil; {
			more = next()
		}
		return r.err
	})
	if err != nil {
		return nil, err
	}
	return r.items, nil
}

func (v value) listOffset(locations bool) (s *section, offset uint64, err error) {
	u := v.unit
	if v.class != classOffset && v.class != classListIndex && (v.class != classUnsigned || u.version > 3) {
		return nil, 0, v.wrongClass("a list")
	}
	s, base := &u.file.rnglists, u.rnglistsBase
	switch {
	case u.version >= 5 && locations:
		s, base = &u.file.loclists, u.loclistsBase
	case u.version >= 5:
	case locations:
		return &u.file.loc, v.number, nil
	case u.skeleton != nil:
		return &u.skeleton.file.ranges, v.number + u.skeleton.Root.number(attrGNURangesBase), nil
	default:
		return &u.file.ranges, v.number, nil
	}
	if v.class != classListIndex {
		return s, v.number, nil
	}
	offset, err = s.element(base, v.number, u.offsetSize)
	return s, base + offset, err
}

type listReader struct {
	*cursor.Cursor
	unit      *Unit
	locations bool
	base      uint64
	deadBase  bool
	items     []listItem
	err       error
}

// nextPair reads an element of a list before DWARF 5, and reports whether more follow.
func (r *listReader) nextPair() bool {
	low, high := r.address(), r.address()
	switch low {
	case r.unit.maxAddress():
		// Here a base of 0 is real: it makes the pairs that follow absolute.
		r.base, r.deadBase = high, high != 0 && r.unit.isTombstone(high)
	case 0:
		if high == 0 {
			return false
		}
		fallthrough
	default:
		r.addRelative(low, high)
	}
	return true
}

// The kinds of element in a location list. Range lists lack listDefault, and number those
// after it one lower.
const (
	listEnd = iota
	listBaseIndex
	listStartIndexEndIndex
	listStartIndexLength
	listOffsetPair
	listDefault
	listBase
	listStartEnd
	listStartLength
	listGNUViewPair
)

// nextTagged reads an element of a DWARF 5 list, or of the split location lists that it grew from.
func (r *listReader) nextTagged() bool {
	kind := int(r.Byte())
	if !r.locations && kind >= listDefault {
		kind++
	}
	switch kind {
	case listEnd:
		return false
	case listBaseIndex:
		r.setBase(r.indexed())
	case listBase:
		r.setBase(r.address())
	case listStartIndexEndIndex:
		r.add(r.indexed(), r.indexed())
	case listStartIndexLength:
		low := r.indexed()
		r.add(low, low+r.length(4))
	case listOffsetPair:
		r.addRelative(r.length(4), r.length(4))
	case listDefault:
		r.items = append(r.items, listItem{expression: r.expression(), isDefault: true})
	case listStartEnd:
		r.add(r.address(), r.address())
	case listStartLength:
		low := r.address()
		r.add(low, low+r.ULEB())
	case listGNUViewPair:
		r.ULEB()
		r.ULEB()
	default:
		r.err = fault.Unreadable.Errorf("a list has an element of unknown kind")
	}
	return true
}

func (r *listReader) address() uint64 { return r.Fixed(r.unit.addressSize) }

func (r *listReader) indexed() uint64 {
	addr, err := r.unit.Address(r.ULEB())
	if err != nil {
		r.err = err
	}
	return addr
}

// length reads a number that had a fixed width before DWARF 5.
func (r *listReader) length(oldWidth int) uint64 {
	if r.unit.version < 5 {
		return r.Fixed(oldWidth)
	}
	return r.ULEB()
}

func (r *listReader) expression() []byte {
	if !r.locations {
		return nil
	}
	return r.Bytes(r.length(2))
}

func (r *listReader) setBase(base uint64) { r.base, r.deadBase = base, r.unit.isTombstone(base) }

func (r *listReader) addRelative(low, high uint64) {
	if r.deadBase {
		high = low
	}
	r.add(r.base+low, r.base+high)
}

func (r *listReader) add(low, high uint64) {
	if expression := r.expression(); r.unit.isLive(low, high) {
		r.items = append(r.items, listItem{low: low, high: high, expression: expression})
	}
}
