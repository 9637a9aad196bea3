package dietype

import (
	"debug/dwarf"
	"errors"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// attrGNUBias is what Ada adds to the bits of a packed integer.
const attrGNUBias dwarf.Attr = 0x2305

// OrOpaque turns the failure to load a type into a type whose values fail, so that one damaged type costs only the
// variables and members that have it. A failure that may pass stays an error.
func OrOpaque(t *ctype.Type, err error) (*ctype.Type, error) {
	if err == nil || fault.CodeOf(err) == fault.Interrupted || errors.Is(err, fault.MissingFile) {
		return t, err
	}
	return ctype.Opaque("<damaged type>", err), nil
}

// opaque returns a type that DWARF describes well, but tlv does not understand.
func (r reader) opaque(name, reason string) *ctype.Type {
	t := ctype.Opaque(name, fault.Unsupported.Errorf("%s; examine its bytes", reason))
	t.Fortran = r.language.IsFortran()
	return t
}

// foreign builds a type that C, C++, Rust and Fortran do not have.
func (r reader) foreign(e *die.Entry, elem *ctype.Type) (*ctype.Type, error) {
	name, err := r.qualifiedName(e)
	if name == "" {
		name = "<" + e.Tag.String() + ">"
	}
	size, sized := e.Uint(dwarf.AttrByteSize)
	base := elem.Underlying()
	// Ada's and Pascal's integer ranges hold plain values of their base type, perhaps in fewer bytes.
	if e.Tag == dwarf.TagSubrangeType && !e.Has(attrGNUBias) && !e.Has(dwarf.AttrBitSize) {
		if base.Kind != ctype.Void && (!sized || size == base.Size) {
			return &ctype.Type{Kind: ctype.Typedef, Name: name, Elem: elem}, err
		}
		if lower, ok := e.Int(dwarf.AttrLowerBound); ok && base.Kind == ctype.Int && size > 0 && size <= maxIntegerSize {
			return &ctype.Type{Kind: ctype.Int, Name: name, Size: size, Signed: lower < 0}, err
		}
	}
	return r.opaque(name, "tlv cannot decode a "+e.Tag.String()), err
}
