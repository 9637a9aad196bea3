package ctype

import "slices"

// WithoutAliases returns the type with its typedefs resolved, also behind pointers and in
// arrays. Symbol names write types that way.
func (t *Type) WithoutAliases() *Type {
	switch t.Kind {
	case Typedef:
		if t.Elem.Name == "" && t.Elem.Define != nil {
			return t // the typedef is an unnamed struct's only name
		}
		return t.Elem.WithoutAliases()
	case Pointer, Reference, Array, Qualified:
		resolved := *t
		resolved.Elem = t.Elem.WithoutAliases()
		return &resolved
	default:
		return t
	}
}

// SameLayout reports whether two types, perhaps from different units, have the same
// name and size, and members of the same names, offsets and type names.
func (t *Type) SameLayout(other *Type) bool {
	if t == other {
		return true
	}
	a, b := t.Underlying(), other.Underlying()
	if a.Kind != b.Kind || a.WithoutAliases().String() != b.WithoutAliases().String() {
		return false
	}
	if a.Kind == Array {
		return a.Elem.SameLayout(b.Elem)
	}
	if a.Define == nil || b.Define == nil {
		return a.Size == b.Size
	}
	first, errFirst := a.Define()
	second, errSecond := b.Define()
	return errFirst == nil && errSecond == nil && first.Size == second.Size &&
		slices.Equal(first.Enumerators, second.Enumerators) &&
		slices.EqualFunc(first.Fields, second.Fields, func(x, y Field) bool {
			return x.Name == y.Name && x.Offset == y.Offset && x.Type.String() == y.Type.String()
		})
}
