package dietype

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
)

const (
	columnMajor = 1 // a value of DW_AT_ordering
	maxRank     = 64
	// Before DWARF 5, gfortran gives an array of assumed rank all the dimensions that it may have.
	assumedRank = 15
)

var errNeedsFrame = fault.OptimizedOut.Errorf("the array's bounds are not known here")

// A BoundReader returns the value of an attribute that depends on a frame, such as the length of a
// variable-length array.
type BoundReader func(e *die.Entry, attr dwarf.Attr) (int64, error)

// TypeInFrame is TypeOf with the bounds that arrays and strings have in one frame.
func (l *Loader) TypeInFrame(e *die.Entry, bounds BoundReader) (*ctype.Type, error) {
	r, err := l.start(e)
	if err != nil {
		return nil, err
	}
	r.bounds = bounds
	t, err := r.follow(e, dwarf.AttrType)
	return t.Type, err
}

// array builds an Array where C's rules hold, and otherwise a Shaped type.
func (r reader) array(e *die.Entry, t *loaded) error {
	var dimensions []ctype.Dimension
	unsupported := e.Has(dwarf.AttrStrideSize) && !e.Flag(die.AttrGNUVector) || e.Has(dwarf.AttrRank)
	err := eachChild(e, func(child *die.Entry) error {
		if child.Tag != dwarf.TagSubrangeType {
			unsupported = unsupported || child.Tag == dwarf.TagEnumerationType || child.Tag == dwarf.TagGenericSubrange
			return nil
		}
		child, err := child.Merged()
		if err == nil {
			unsupported = unsupported || child.Has(dwarf.AttrStrideSize)
			dimensions = append(dimensions, r.dimension(child))
		}
		return err
	})
	if err != nil {
		return err
	}
	t.typeCount += len(dimensions)
	unsupported = unsupported || len(dimensions) == assumedRank && e.Has(dwarf.AttrDataLocation) && e.Unit.Version < 5
	if len(dimensions) == 0 {
		dimensions = append(dimensions, ctype.Dimension{Upper: ctype.Bound{Err: ctype.ErrNoBound}})
	}
	ordering, ordered := e.Uint(dwarf.AttrOrdering)
	if ordering != columnMajor && (ordered || !r.language.IsFortran()) {
		slices.Reverse(dimensions) // the fastest first
	} else if len(dimensions) > 1 {
		ordering = columnMajor
	}
	if dimensions[0].Stride == nil {
		dimensions[0].Stride = r.stride(e)
	}
	switch elem := t.Elem; {
	case unsupported || len(dimensions) > maxRank && ordering == columnMajor,
		e.Has(dwarf.AttrDataLocation) && len(dimensions) > 1 && ordering != columnMajor:
		t.Type = r.opaque(elem.String()+" (..)", "tlv cannot decode an array of assumed rank, or with such an index or packing")
	case isFortranText(elem) && len(dimensions) == 1 && !e.Has(dwarf.AttrDataLocation):
		t.Type = stringOf(elem.Size, constantLength(dimensions[0]))
	case r.language.IsFortran() && len(dimensions) == 1 || ordering == columnMajor || e.Has(dwarf.AttrDataLocation):
		t.Type = r.described(e, elem, dimensions)
	default:
		t.Type = r.nested(elem, dimensions)
	}
	if e.Flag(die.AttrGNUVector) {
		t.Size, _ = e.Uint(dwarf.AttrByteSize) // given if a vector of three is padded to four
		t.Scalable = scalable(e, t.Elem)
	}
	return nil
}

// nested builds a row-major array as arrays of arrays.
func (r reader) nested(t *ctype.Type, dimensions []ctype.Dimension) *ctype.Type {
	for _, d := range dimensions {
		if d.Lower.Constant() && d.Lower.N == 0 && d.Stride == nil && d.Upper.Expression == nil {
			t = &ctype.Type{Kind: ctype.Array, Elem: t, Len: constantLength(d), Rust: r.language.IsRust()}
		} else {
			t = &ctype.Type{Kind: ctype.Shaped, Elem: t, Shape: &ctype.Shape{Dimensions: []ctype.Dimension{d}}}
		}
	}
	return t
}

// constantLength is unknown for a flexible array, and for one whose bound is computed at run time.
func constantLength(d ctype.Dimension) int64 {
	length, err := d.Len(d.Lower.N, d.Upper.N)
	negative := d.Counted && d.Upper.N < 0 || !d.Counted && d.Upper.N < d.Lower.N-1
	if err != nil || negative || !d.Lower.Constant() || !d.Upper.Constant() {
		return ctype.UnknownLen
	}
	return length
}

// described builds a column-major array, which may have a descriptor.
func (r reader) described(e *die.Entry, elem *ctype.Type, dimensions []ctype.Dimension) *ctype.Type {
	shape := &ctype.Shape{Dimensions: dimensions}
	t := &ctype.Type{Kind: ctype.Shaped, Elem: elem, Shape: shape, Fortran: r.language.IsFortran()}
	var expressions [][]byte
	for attr, field := range map[dwarf.Attr]*[]byte{
		dwarf.AttrDataLocation: &shape.Data, dwarf.AttrAllocated: &shape.Allocated, dwarf.AttrAssociated: &shape.Associated,
	} {
		*field, _ = e.Block(attr)
		if e.Has(attr) && !readsDescriptor(*field, e) {
			return r.opaque(t.String(), "tlv cannot decode an array whose descriptor is spread over other variables")
		}
		expressions = append(expressions, *field)
	}
	if shape.Data == nil {
		return t
	}
	for _, d := range dimensions {
		expressions = append(expressions, d.Lower.Expression, d.Upper.Expression)
		if d.Stride != nil {
			expressions = append(expressions, d.Stride.Expression)
		}
	}
	t.Size = descriptorSize(expressions, e)
	return t
}

// descriptorSize returns the end of the last word that the expressions read, since DWARF gives no size.
func descriptorSize(expressions [][]byte, e *die.Entry) uint64 {
	var last uint64
	for _, expression := range expressions {
		var previous dwarfeval.Opcode
		for op, err := range dwarfeval.Decode(expression, dwarfeval.Format{AddressSize: e.Unit.AddressSize}) {
			if err == nil && previous == dwarfeval.OpPushObjectAddress && op.Opcode == dwarfeval.OpPlusUconst {
				last = max(last, op.Operands[0])
			}
			previous = op.Opcode
		}
	}
	return last + uint64(e.Unit.AddressSize)
}

func readsDescriptor(expression []byte, e *die.Entry) bool {
	for op, err := range dwarfeval.Decode(expression, dwarfeval.Format{AddressSize: e.Unit.AddressSize}) {
		if err == nil && op.Opcode == dwarfeval.OpPushObjectAddress {
			return true
		}
	}
	return false
}

func (r reader) dimension(subrange *die.Entry) ctype.Dimension {
	d := ctype.Dimension{Lower: ctype.Bound{N: r.language.LowerBound()}, Counted: subrange.Has(dwarf.AttrCount), Stride: r.stride(subrange)}
	if subrange.Has(dwarf.AttrLowerBound) {
		d.Lower = r.bound(subrange, dwarf.AttrLowerBound)
	}
	if d.Counted {
		d.Upper = r.bound(subrange, dwarf.AttrCount)
		return d
	}
	d.Upper = r.bound(subrange, dwarf.AttrUpperBound)
	if subrange.Unit.AddressSize == 4 && d.Upper.N == math.MaxUint32 {
		d.Upper.N = -1
	}
	return d
}

func (r reader) stride(e *die.Entry) *ctype.Bound {
	if !e.Has(dwarf.AttrStride) {
		return nil
	}
	return new(r.bound(e, dwarf.AttrStride))
}

func (r reader) bound(e *die.Entry, attr dwarf.Attr) ctype.Bound {
	if n, ok := e.Int(attr); ok {
		return ctype.Bound{N: n}
	}
	switch expression, _ := e.Block(attr); {
	case !e.Has(attr):
		return ctype.Bound{Err: ctype.ErrNoBound}
	case readsDescriptor(expression, e):
		return ctype.Bound{Expression: expression}
	case r.bounds == nil:
		return ctype.Bound{Err: errNeedsFrame}
	}
	n, err := r.bounds(e, attr)
	return ctype.Bound{N: n, Err: err}
}
