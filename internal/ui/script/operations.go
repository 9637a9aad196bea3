package script

import (
	"math/big"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// integerValue returns n as a long, or as the first wider type that can hold it.
func integerValue(env *value.Env, n *big.Int) (value.Value, error) {
	switch {
	case n.IsInt64():
		return value.FromBig(env, env.IntType(8, true), n), nil
	case n.IsUint64():
		return value.FromBig(env, env.IntType(8, false), n), nil
	case n.BitLen() < 128 || n.BitLen() == 128 && n.Sign() > 0:
		return value.FromBig(env, env.IntType(16, n.Sign() < 0), n), nil
	default:
		return value.Value{}, fault.Unsupported.Errorf("a number of %d bits fits no type of the target", n.BitLen())
	}
}

// rawMembers lists the fields and bases of a struct as they are in memory. It looks through pointers.
func rawMembers(v value.Value) ([]value.Member, error) {
	v, err := recordIn(v)
	if err != nil {
		return nil, err
	}
	return v.Members()
}

// rawField returns a member of a struct as it is in memory, whatever a printer shows in its place.
func rawField(v value.Value, name string) (value.Value, error) {
	v, err := recordIn(v)
	if err != nil {
		return v, err
	}
	return v.Field(name)
}

func recordIn(v value.Value) (value.Value, error) {
	v, err := v.Referent()
	if err == nil && v.Kind() == ctype.Pointer {
		return v.Deref()
	}
	return v, err
}

// containsValue reports whether a map has a key, or a sequence an element equal to it.
func containsValue(v, item value.Value) (bool, error) {
	for element, err := range expr.Elements(v) {
		equal := false
		if err == nil {
			equal, err = compareValues("==", element, item)
		}
		if equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

// compareValues applies an operator of comparison.
func compareValues(op string, a, b value.Value) (bool, error) {
	result, err := expr.Binary(op, a, b)
	if err != nil {
		return false, err
	}
	return result.Truth()
}

// madeValue returns a value that a user put together, such as a list, under the name of its kind.
func madeValue(env *value.Env, kind string, view value.View) value.Value {
	return value.FromView(env, &ctype.Type{Kind: ctype.Typedef, Name: kind, Elem: &ctype.Type{}}, view)
}
