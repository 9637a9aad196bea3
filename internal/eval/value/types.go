package value

import "github.com/tlv/tlv/internal/base/ctype"

// IntType returns C's integer type of 1, 2, 4, 8 or 16 bytes.
func (e *Env) IntType(size uint64, signed bool) *ctype.Type {
	name := "int"
	switch {
	case size == 1 && signed:
		name = "signed char"
	case size == 1:
		name = "char"
	case size == 2:
		name = "short"
	case size == 8 && e.Arch.PointerSize == 8:
		name = "long"
	case size == 8:
		name = "long long"
	case size == 16:
		name = "__int128"
	}
	if !signed {
		name = "unsigned " + name
	}
	return &ctype.Type{Kind: ctype.Int, Name: name, Size: size, Signed: signed}
}

// SizeType returns size_t.
func (e *Env) SizeType() *ctype.Type { return e.IntType(uint64(e.Arch.PointerSize), false) }

// CharType returns plain char.
func (e *Env) CharType() *ctype.Type {
	return &ctype.Type{Kind: ctype.Char, Name: "char", Size: 1, Signed: e.Arch.SignedChar}
}

// BoolType returns bool.
func BoolType() *ctype.Type { return &ctype.Type{Kind: ctype.Bool, Name: "bool", Size: 1} }

// FloatType returns C's floating type of 4, 8 or 16 bytes.
func FloatType(size uint64) *ctype.Type {
	name := "double"
	switch size {
	case 4:
		name = "float"
	case 16:
		name = "long double"
	}
	return &ctype.Type{Kind: ctype.Float, Name: name, Size: size}
}

// IsInteger reports whether t is an integer in C's wide sense: bool, char and enums too.
func IsInteger(t *ctype.Type) bool {
	kind := t.Underlying().Kind
	return kind == ctype.Int || kind == ctype.Char || kind == ctype.Bool || kind == ctype.Enum
}

// IsNumber reports whether t is an integer or floating type.
func IsNumber(t *ctype.Type) bool { return IsInteger(t) || t.Underlying().Kind == ctype.Float }

// IsRecord reports whether t is a struct, class or union.
func IsRecord(t *ctype.Type) bool {
	kind := t.Underlying().Kind
	return kind == ctype.Struct || kind == ctype.Union
}

// SameType reports whether two types are one, though they may come from different units.
func SameType(a, b *ctype.Type) bool {
	a, b = a.Underlying(), b.Underlying()
	switch {
	case a == b:
		return true
	case a.Kind != b.Kind:
		return false
	case a.Kind == ctype.Array || a.Kind == ctype.Pointer:
		return a.Len == b.Len && SameType(a.Elem, b.Elem)
	default:
		return a.Name != "" && a.Name == b.Name
	}
}
