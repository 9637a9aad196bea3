package dietype

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// scalable returns nil for a vector of a fixed length.
func scalable(vector *die.Entry, element *ctype.Type) *ctype.Scalable {
	for subrange, err := range vector.Children() {
		if err != nil {
			break
		}
		if bound, ok := subrange.Block(dwarf.AttrUpperBound); ok {
			// clang gives a predicate's stride, and gcc only says that its elements are booleans.
			stride, _ := vector.Uint(dwarf.AttrStrideSize)
			return &ctype.Scalable{UpperBound: bound, Bits: stride == 1 || element.Kind == ctype.Bool}
		}
	}
	return nil
}

// isScalableTuple reports whether a struct is one of gcc's, such as svint32x2_t, that holds only an array of vectors.
func isScalableTuple(e *die.Entry) bool {
	for member, err := range e.Children() {
		return err == nil && member.String(dwarf.AttrName) == "__val"
	}
	return false
}
