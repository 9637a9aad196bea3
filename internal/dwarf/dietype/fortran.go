package dietype

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tlv/tlv/dwarfeval"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// undescribed names the type that gfortran declares for an array of strings whose length is deferred.
const undescribed = "<undescribed>"

// characterString builds Fortran's character(len=n).
func (r reader) characterString(e *die.Entry, elem *ctype.Type) *ctype.Type {
	width := max(elem.Underlying().Size, 1)
	if !e.Has(dwarf.AttrStringLength) {
		if size, ok := e.Int(dwarf.AttrByteSize); ok && size >= 0 {
			return stringOf(width, size/int64(width))
		}
	} else if r.bounds != nil {
		if length, err := r.bounds(e, dwarf.AttrStringLength); err == nil {
			return stringOf(width, max(length, 0))
		}
	}
	return stringOf(width, ctype.UnknownLen)
}

func stringOf(width uint64, length int64) *ctype.Type {
	char := &ctype.Type{Kind: ctype.Char, Name: "character", Size: width, Fortran: true}
	return &ctype.Type{Kind: ctype.String, Elem: char, Len: length, Fortran: true}
}

// isFortranText reports whether an array of t is a string. gfortran describes wide strings as arrays.
func isFortranText(t *ctype.Type) bool {
	return t.Fortran && (t.Name == "character(kind=1)" || t.Name == "character(kind=4)")
}

// deferred returns what a Fortran pointer points to. gfortran gives the size 0 to a string whose length is deferred.
func deferred(target *ctype.Type) *ctype.Type {
	if target.Kind == ctype.String && target.Len == 0 {
		return stringOf(target.Elem.Size, ctype.UnknownLen)
	}
	return target
}

// The layout of gfortran's array descriptor, in 8-byte words.
const (
	descriptorSpan      = 4 // the unit of strides, in bytes
	descriptorHeader    = 5
	descriptorDimension = 3 // the stride, the lower bound and the upper bound
)

// StringArray returns the type of an array of character(len=:) whose descriptor has a size, if t is the nameless
// declaration that gfortran gives to one. Otherwise it returns t. The width of the characters is not recorded, so
// values check it against the span.
func StringArray(t *ctype.Type, size uint64) *ctype.Type {
	rank := (size/8 - descriptorHeader) / descriptorDimension
	if !t.Fortran || t.Name != undescribed || rank < 1 || rank > maxRank || size != 8*(descriptorHeader+descriptorDimension*rank) {
		return t
	}
	word := func(i uint64) []byte {
		return append(binary.AppendUvarint([]byte{byte(dwarfeval.OpPushObjectAddress), byte(dwarfeval.OpPlusUconst)}, 8*i), byte(dwarfeval.OpDeref))
	}
	shape := &ctype.Shape{Data: word(0), Allocated: word(0), Span: word(descriptorSpan)}
	for i := range rank {
		at := descriptorHeader + descriptorDimension*i
		shape.Dimensions = append(shape.Dimensions, ctype.Dimension{
			Stride: &ctype.Bound{Expression: append(slices.Concat(word(at), word(descriptorSpan)), byte(dwarfeval.OpMul))},
			Lower:  ctype.Bound{Expression: word(at + 1)}, Upper: ctype.Bound{Expression: word(at + 2)},
		})
	}
	return &ctype.Type{Kind: ctype.Shaped, Elem: stringOf(1, ctype.UnknownLen), Shape: shape, Size: size, Fortran: true}
}

// linkStringLengths finds the hidden component in which gfortran keeps the length of a character(len=:) component.
func linkStringLengths(def *ctype.Definition) {
	for i, field := range def.Fields {
		inner, hidden := strings.CutPrefix(field.Name, "_")
		name, isLength := strings.CutSuffix(inner, "_length")
		if at := slices.IndexFunc(def.Fields, func(f ctype.Field) bool { return f.Name == name }); hidden && isLength && at >= 0 {
			def.Fields[at].Type = StringArray(def.Fields[at].Type, field.Offset-def.Fields[at].Offset)
			def.Fields[at].Length, def.Fields[i].Artificial = &field, true
		}
	}
}
