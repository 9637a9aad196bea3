package value

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// variant returns the case that a Rust enum holds.
//
// rustc also describes the cases that cannot exist, such as the Ok of a Result<Infallible, E>. They take
// no part in the layout, so they have no tag, or one that is also a valid value of the default case's field.
func (v Value) variant(variants *ctype.Variants) (Member, error) {
	untagged := func(c ctype.Variant) bool { return c.Default || variants.Tag == nil }
	matches, err := v.matchingCases(variants)
	if err != nil {
		return Member{}, err
	}
	if slices.ContainsFunc(variants.Cases, untagged) {
		matches = slices.DeleteFunc(matches, impossible)
	}
	if len(matches) == 0 {
		matches = slices.DeleteFunc(slices.Clone(variants.Cases), func(c ctype.Variant) bool { return !untagged(c) })
	}
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, impossible)
	}
	switch len(matches) {
	case 0:
		return Member{}, fault.Unreadable.Errorf("this %s holds none of its variants", v.Type)
	case 1:
		return Member{Name: matches[0].Name, Value: v.FieldOf(matches[0].Field)}, nil
	default:
		return Member{}, fault.Ambiguous.Errorf("the debug information does not tell whether this %s is %s or %s; examine its bytes",
			v.Type, matches[0].Name, matches[1].Name)
	}
}

// matchingCases returns the cases whose tag the enum holds.
func (v Value) matchingCases(variants *ctype.Variants) ([]ctype.Variant, error) {
	if variants.Tag == nil {
		return nil, nil
	}
	data, err := v.FieldOf(*variants.Tag).Bytes()
	if err != nil {
		return nil, err
	}
	low, high := cursor.LittleEndian(data), cursor.LittleEndian(data[min(len(data), 8):])
	// Compare only the tag's own bits, since a case's number may be sign-extended.
	unused := 64 - 8*min(len(data), 8)
	var matches []ctype.Variant
	for _, c := range variants.Cases {
		if !c.Default && c.Tag<<unused == low<<unused && (len(data) <= 8 || c.TagHigh == high) {
			matches = append(matches, c)
		}
	}
	return matches, nil
}

func impossible(c ctype.Variant) bool { return inhabitation{}.uninhabited(c.Type) }

// inhabitation remembers the answers for the types within one case. That also ends a search in
// damaged debug information, where a type can hold itself.
type inhabitation map[*ctype.Type]bool

// uninhabited reports whether a Rust type has no values: it is ! or an enum with no possible case, or holds one.
func (known inhabitation) uninhabited(t *ctype.Type) bool {
	t = t.Underlying()
	if t.Kind == ctype.Array {
		return t.Len > 0 && known.uninhabited(t.Elem)
	}
	if t.Kind != ctype.Struct {
		return false // even a union of such types has a value, as MaybeUninit does
	}
	if answer, seen := known[t]; seen {
		return answer
	}
	known[t] = false
	def, err := t.Definition()
	switch {
	case err != nil:
	case def.Variants != nil:
		known[t] = !slices.ContainsFunc(def.Variants.Cases, func(c ctype.Variant) bool { return !known.uninhabited(c.Type) })
	default:
		known[t] = t.Name == "!" || slices.ContainsFunc(def.Fields, func(f ctype.Field) bool { return known.uninhabited(f.Type) })
	}
	return known[t]
}
