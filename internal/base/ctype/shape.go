package ctype

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
)

// Shape is the layout of an array that C's rules do not describe: each dimension has its own bounds and stride, and
// the elements may be elsewhere, behind a descriptor. The first dimension varies fastest, as in Fortran.
type Shape struct {
	Dimensions []Dimension
	// Data is a DWARF expression for the first element's address. It is nil if the elements are the object itself.
	Data []byte
	// Allocated and Associated are DWARF expressions that give 0 while there are no elements. They may be nil.
	Allocated, Associated []byte
	// Span is set if the type of the elements is a guess. It is an expression that must give their size.
	Span []byte
}

// Dimension is one dimension of a Shape.
type Dimension struct {
	Lower, Upper Bound
	// Counted means that Upper is the number of elements.
	Counted bool
	// Stride is in bytes. It is nil if the elements are adjacent.
	Stride *Bound
}

// Bound is a number in a Shape. It is N, unless another field is set.
type Bound struct {
	N int64
	// Expression is a DWARF expression that reads the number from the array's descriptor.
	Expression []byte
	// Err says why the number is not known.
	Err error
}

// ErrNoBound is the Err of the upper bound of an array such as Fortran's a(*).
var ErrNoBound = fault.OptimizedOut.Errorf("the array's size is not recorded; index it, or take a section with an upper bound")

// Constant reports whether the bound is N.
func (b Bound) Constant() bool { return b.Expression == nil && b.Err == nil }

// Len returns the number of elements, given the values of Lower and Upper.
func (d Dimension) Len(lower, upper int64) (int64, error) {
	switch {
	case d.Counted:
		return max(upper, 0), nil
	case upper < lower:
		return 0, nil
	case uint64(upper-lower) >= math.MaxInt64:
		return 0, fault.Unreadable.Errorf("no array has the bounds %d:%d", lower, upper)
	default:
		return upper - lower + 1, nil
	}
}

// shapedSize returns the size of a descriptor, or of elements that are adjacent.
func (t *Type) shapedSize() (uint64, error) {
	if t.Shape.Data != nil {
		return t.Size, nil
	}
	size, err := t.Elem.Stride()
	for _, d := range t.Shape.Dimensions {
		if err != nil {
			break
		}
		if !d.Lower.Constant() || !d.Upper.Constant() || d.Stride != nil {
			return 0, fault.OptimizedOut.Errorf("the size of %s is not known here", t)
		}
		var length int64
		var overflow uint64
		length, err = d.Len(d.Lower.N, d.Upper.N)
		overflow, size = bits.Mul64(size, uint64(length))
		if overflow != 0 {
			return 0, fault.Unreadable.Errorf("%s is larger than any address space", t)
		}
	}
	return size, err
}

// shapedName formats an array as in "real(kind=8), allocatable (:,:)".
func (t *Type) shapedName() string {
	name := t.Elem.String()
	if t.Shape.Allocated != nil {
		name += ", allocatable"
	} else if t.Shape.Associated != nil {
		name += ", pointer"
	}
	var dimensions []string
	for _, d := range t.Shape.Dimensions {
		dimensions = append(dimensions, d.String())
	}
	return name + " (" + strings.Join(dimensions, ",") + ")"
}

// String formats the bounds as Fortran declares them.
func (d Dimension) String() string {
	upper := "*"
	switch {
	case !d.Lower.Constant() || d.Upper.Expression != nil:
		return ":"
	case d.Upper.Constant() && d.Counted:
		upper = fmt.Sprint(d.Lower.N + d.Upper.N - 1)
	case d.Upper.Constant():
		upper = fmt.Sprint(d.Upper.N)
	}
	if d.Lower.N == 1 {
		return upper
	}
	return fmt.Sprintf("%d:%s", d.Lower.N, upper)
}

func (t *Type) stringName() string {
	length, kind := ":", ""
	if t.Len != UnknownLen {
		length = fmt.Sprint(t.Len)
	}
	if t.Elem.Size != 1 {
		kind = fmt.Sprintf(",kind=%d", t.Elem.Size)
	}
	return "character(len=" + length + kind + ")"
}

// WithStringLength returns t with a length for the String that it is, holds or points to.
func (t *Type) WithStringLength(n int64) *Type {
	sized := *t
	switch t.Kind {
	case String:
		sized.Len = max(n, 0)
	case Pointer, Shaped, Typedef, Qualified:
		sized.Elem = t.Elem.WithStringLength(n)
	default:
		return t
	}
	return &sized
}

// HasOpenBounds reports whether t is, holds or points to an array or a string whose extent is not known.
func (t *Type) HasOpenBounds() bool {
	for ; t != nil && t.Kind != Function; t = t.Elem {
		if (t.Kind == Array || t.Kind == String) && t.Len == UnknownLen {
			return true
		}
		if t.Kind != Shaped {
			continue
		}
		for _, d := range t.Shape.Dimensions {
			if d.Lower.Err != nil || d.Upper.Err != nil || d.Stride != nil && d.Stride.Err != nil {
				return true
			}
		}
	}
	return false
}

// Opaque returns a type of which only the name is known. Its size and its values fail with reason.
func Opaque(name string, reason error) *Type {
	return &Type{Kind: Struct, Name: name, Declared: true, Define: func() (*Definition, error) { return nil, reason }}
}
