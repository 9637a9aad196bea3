package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Array is a value of a ctype.Shaped type, with its bounds read. The first extent varies fastest.
type Array struct {
	// First is the element at all the lower bounds.
	First   Value
	Extents []Extent

	// A section counts from the start of the whole array, since bytes that are not in memory cannot be stepped
	// through backward.
	origin *Value
	start  int64
}

// Extent is one dimension of an Array.
type Extent struct {
	Lower  int64
	Len    int64 // or ctype.UnknownLen, in the last dimension of a(*)
	Stride int64 // in bytes
}

// Upper returns the last subscript.
func (x Extent) Upper() int64 { return x.Lower + x.Len - 1 }

// Offset returns how many bytes after the lower bound's element a subscript's lies.
func (x Extent) Offset(subscript int64) (int64, error) {
	switch {
	case x.Len == ctype.UnknownLen && subscript < x.Lower:
		return 0, fault.Failed.Errorf("subscript %d is out of range: the bounds are %d:*", subscript, x.Lower)
	case x.Len != ctype.UnknownLen && (subscript < x.Lower || subscript > x.Upper()):
		return 0, fault.Failed.Errorf("subscript %d is out of range: the bounds are %d:%d", subscript, x.Lower, x.Upper())
	}
	return (subscript - x.Lower) * x.Stride, nil
}

// Size returns the number of elements.
func (a *Array) Size() (int64, error) {
	size := int64(1)
	for _, x := range a.Extents {
		if x.Len == ctype.UnknownLen {
			return 0, ctype.ErrNoBound
		}
		if x.Len > 0 && size > math.MaxInt64/x.Len {
			return 0, fault.Unreadable.Errorf("the array's bounds are larger than any address space")
		}
		size *= x.Len
	}
	return size, nil
}

// Section returns the array that starts offset bytes after a's first element and has the given extents.
// Without extents, that is one element.
func (a *Array) Section(offset int64, extents []Extent) Value {
	origin, start := cmp.Or(a.origin, &a.First), a.start+offset
	first := origin.Part(origin.Type, uint64(start))
	if len(extents) == 0 {
		return first
	}
	shape := new(ctype.Shape)
	for _, x := range extents {
		upper := ctype.Bound{N: x.Upper()}
		if x.Len == ctype.UnknownLen {
			upper.Err = ctype.ErrNoBound
		}
		shape.Dimensions = append(shape.Dimensions, ctype.Dimension{Lower: ctype.Bound{N: x.Lower}, Upper: upper})
	}
	t := &ctype.Type{Kind: ctype.Shaped, Elem: first.Type, Shape: shape, Fortran: first.Type.Fortran}
	section := FromView(first.env, t, (&Array{First: first, Extents: extents, origin: origin, start: start}).sequence())
	section.Note = first.Note
	return section
}

// sequence presents the array by its last dimension, so that the elements show in the order of memory.
func (a *Array) sequence() Sequence {
	inner, last := a.Extents[:len(a.Extents)-1], a.Extents[len(a.Extents)-1]
	sequence := Indexed(last.Len, func(i int64) (Value, error) { return a.Section(i*last.Stride, inner), nil })
	if last.Len == ctype.UnknownLen {
		sequence.All, sequence.At = Failing[Value](ctype.ErrNoBound), nil
	}
	sequence.Array = a
	return sequence
}

// Step returns the suffix that an expression needs for the element at a position: "[2]", or "(:,3)" in an Array.
func (s Sequence) Step(position int64) string {
	if s.Array == nil {
		return fmt.Sprintf("[%d]", position)
	}
	last := len(s.Array.Extents) - 1
	return fmt.Sprintf("(%s%d)", strings.Repeat(":,", last), s.Array.Extents[last].Lower+position)
}

// shapedView reads the bounds of an array.
func (v Value) shapedView() View {
	t := v.Type.Underlying()
	d := v.descriptor()
	for _, state := range []struct {
		test []byte
		text string
	}{{t.Shape.Allocated, "not allocated"}, {t.Shape.Associated, "not associated"}} {
		if state.test != nil && d.read(ctype.Bound{Expression: state.test}) == 0 && d.err == nil {
			return absentView(state.text)
		}
	}
	array := &Array{First: v.Part(t.Elem, 0)}
	if t.Shape.Data != nil {
		array.First = At(v.env, t.Elem, uint64(d.read(ctype.Bound{Expression: t.Shape.Data})))
		array.First.Note = v.Note
	} else if v.held != nil && v.held.err != nil {
		return Damaged{Err: v.held.err}
	}
	var err error
	array.Extents, err = d.extents(t)
	if err := cmp.Or(d.err, err); err != nil {
		return Damaged{Err: err}
	}
	return array.sequence()
}

func absentView(text string) View {
	return Wrapper{Empty: text, Err: fault.NotAllocated.Errorf("it is %s", text)}
}

// A descriptor evaluates the bounds of one array. It keeps its first error.
type descriptor struct {
	object  Value
	address uint64
	err     error
}

// unplaced is the address that expressions see for a descriptor that is in registers or in a file.
const unplaced = 0xffff_0000

func (v Value) descriptor() *descriptor {
	if v.inMemory {
		return &descriptor{object: v, address: v.addr}
	}
	return &descriptor{object: v, address: unplaced}
}

// ReadMemory implements dwarfeval.Memory.
func (d *descriptor) ReadMemory(addr uint64, buf []byte) error {
	if offset := addr - d.address; offset < d.object.Type.Underlying().Size {
		data, err := d.object.Part(d.object.Type, offset).read(uint64(len(buf)))
		copy(buf, data)
		return err
	}
	return d.object.env.Memory.ReadMemory(addr, buf)
}

func (d *descriptor) read(bound ctype.Bound) int64 {
	if bound.Expression == nil {
		d.err = cmp.Or(d.err, bound.Err)
		return bound.N
	}
	context := dwarfeval.Context{
		Format: dwarfeval.Format{AddressSize: d.object.env.Arch.PointerSize}, Memory: d,
		ObjectAddress: func() (uint64, error) { return d.address, nil },
	}
	n, err := context.Value(bound.Expression)
	if err != nil && fault.CodeOf(err) == fault.Failed {
		err = fault.Unreadable.Errorf("the array's descriptor cannot be decoded: %w", err)
	}
	if held := d.object.held; held != nil && held.err != nil {
		err = held.err
	}
	d.err = cmp.Or(d.err, err)
	return int64(n)
}

func (d *descriptor) extents(t *ctype.Type) ([]Extent, error) {
	size, err := t.Elem.Stride()
	if err != nil && t.Shape.Dimensions[0].Stride == nil {
		return nil, err
	}
	if span := t.Shape.Span; span != nil && (err != nil || d.read(ctype.Bound{Expression: span}) != int64(size)) {
		return nil, cmp.Or(err, fault.Unsupported.Errorf("the compiler did not describe these strings, and they are not adjacent bytes"))
	}
	var extents []Extent
	adjacent := int64(size)
	for i, dimension := range t.Shape.Dimensions {
		x := Extent{Lower: d.read(dimension.Lower), Len: ctype.UnknownLen, Stride: adjacent}
		if dimension.Stride != nil {
			x.Stride = d.read(*dimension.Stride)
		}
		if i < len(t.Shape.Dimensions)-1 || !errors.Is(dimension.Upper.Err, ctype.ErrNoBound) {
			x.Len, err = dimension.Len(x.Lower, d.read(dimension.Upper))
			if err != nil {
				return nil, err
			}
		}
		extents, adjacent = append(extents, x), x.Stride*x.Len
	}
	empty := size == 0 || slices.ContainsFunc(extents, func(x Extent) bool { return x.Len == 0 })
	if !empty && slices.ContainsFunc(extents, func(x Extent) bool { return x.Len > 1 && x.Stride == 0 }) {
		return nil, fault.Unreadable.Errorf("the array's descriptor is not set up: it has a stride of 0")
	}
	return extents, nil
}
