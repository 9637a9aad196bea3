package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// unordered is the order of NaN against any number, and of a null pointer against a string.
const unordered = 2

// comparisons lists the orders for which each operator is true.
var comparisons = map[string][]int{
	"==": {0}, "!=": {-1, 1, unordered}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1},
}

// maxStringCompare is the most characters of two strings that are compared.
const maxStringCompare = 1 << 20

func (e *evaluator) compare(op string, a, b value.Value) (value.Value, error) {
	order, err := e.order(op, a, b)
	return value.FromBool(e.env, slices.Contains(comparisons[op], order)), err
}

func (e *evaluator) order(op string, a, b value.Value) (int, error) {
	wordLike := func(v value.Value) bool { return isAddress(v) || value.IsInteger(v.Type) }
	switch {
	case value.IsNumber(a.Type) && value.IsNumber(b.Type):
		x, y, err := both(a, b, e.commonType(a, b), value.Value.BigFloat)
		if err != nil || x == nil || y == nil {
			return unordered, err
		}
		return x.Cmp(y), nil
	case a.Kind() == ctype.Enum && isLiteral(b):
		return e.orderByName(op, a, b)
	case isLiteral(a) && b.Kind() == ctype.Enum:
		return e.orderByName(op, b, a)
	case a.Kind() == ctype.String || b.Kind() == ctype.String:
		return orderPadded(a, b)
	case isString(a) || isString(b):
		return orderStrings(op, a, b)
	case wordLike(a) && wordLike(b):
		// Converting a pointer to a related class moves it to the same subobject.
		t := e.env.SizeType()
		if a.Kind() == ctype.Pointer {
			t = a.Type
			if b.Kind() == ctype.Pointer && value.DerivesFrom(t.Underlying().Elem, b.Type.Underlying().Elem) {
				t = b.Type
			}
		}
		x, y, err := both(a, b, t, value.Value.Uint)
		return cmp.Compare(x, y), err
	default:
		return 0, mismatch(op, a, b)
	}
}

// orderByName tells whether an enum holds the enumerator that a string names. Scripts and JSON
// know enums by those names.
func (e *evaluator) orderByName(op string, enum, name value.Value) (int, error) {
	if !slices.Contains([]string{"==", "!=", "[]"}, op) {
		return 0, mismatch(op, enum, name)
	}
	text, _, err := name.CString(maxStringCompare)
	if err != nil {
		return 0, err
	}
	definition, err := enum.Type.Underlying().Definition()
	if err != nil {
		return 0, err
	}
	for _, enumerator := range definition.Enumerators {
		if enumerator.Name == string(text) {
			return e.order(op, enum, value.FromInt(e.env, enum.Type, enumerator.Value))
		}
	}
	for _, enumerator := range definition.Wide {
		if enumerator.Name == string(text) {
			return e.order(op, enum, value.FromBig(e.env, enum.Type, enumerator.Value))
		}
	}
	return 0, fault.NoSymbol.Errorf("%s has no enumerator %q", enum.Type, text)
}

// isString reports whether v compares by its text: a literal or a string class. Two char
// pointers compare as addresses, as in C.
func isString(v value.Value) bool {
	_, isText := v.View().(value.Text)
	return isText || isLiteral(v)
}

func isLiteral(v value.Value) bool {
	_, inMemory := v.Address()
	return !inMemory && v.Kind() == ctype.Array && value.IsText(v.Type)
}

func orderStrings(op string, a, b value.Value) (int, error) {
	limit := int64(maxStringCompare)
	for _, v := range []value.Value{a, b} {
		if isLiteral(v) {
			limit = v.Type.Underlying().Len // one past the literal's text settles the order
		}
	}
	var texts [2]string
	cut := true
	for i, v := range []value.Value{a, b} {
		if !isString(v) && !value.IsText(v.Type) {
			return 0, mismatch(op, a, b)
		}
		if addr, err := v.Uint(); err == nil && addr == 0 {
			return unordered, nil
		}
		text, more, err := readString(v, limit)
		if err != nil {
			return 0, err
		}
		texts[i], cut = text, cut && more
	}
	if cut && texts[0] == texts[1] {
		return 0, fault.Unsupported.Errorf("the strings are equal for %d characters, which is as far as tlv compares", limit)
	}
	return strings.Compare(texts[0], texts[1]), nil
}

func readString(v value.Value, limit int64) (text string, more bool, err error) {
	if view, ok := v.View().(value.Text); ok {
		data, err := view.Read(min(max(view.Len, 0), limit))
		return value.DecodeText(data, view.Width), view.Len > limit, err
	}
	width := int(v.Type.Underlying().Elem.Underlying().Size)
	if isLiteral(v) {
		data, err := v.Bytes()
		return strings.TrimSuffix(value.DecodeText(data, width), "\x00"), false, err
	}
	data, more, err := v.CString(limit)
	return value.DecodeText(data, width), more, err
}
