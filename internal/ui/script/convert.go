package script

import (
	"cmp"
	"math/big"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxDataDepth bounds the nesting of a script's own lists and dicts, which can hold themselves.
const maxDataDepth = 100

var errTooDeep = fault.Unsupported.Errorf("the data is nested more than %d deep; does it hold itself?", maxDataDepth)

// native turns numbers, bools, enumerators, strings, null pointers and empty wrappers into
// Starlark's own values. Anything else stays an object.
func (e *engine) native(v value.Value) (starlark.Value, error) {
	held, view, err := v.UnwrapToFacade()
	if err != nil {
		return nil, err
	}
	result, err := scalar(held, view)
	switch {
	case err != nil:
		return nil, err
	case result == nil:
		return e.object(held), nil
	case held.Note != "" && e.current().call != nil:
		e.warnf("this %s is %s; note(ref(...)) tells a script so", held.Type, held.Note)
	}
	return result, nil
}

// scalar returns nil for a value that Starlark has no type for.
func scalar(v value.Value, view value.View) (starlark.Value, error) {
	switch view := view.(type) {
	case nil:
	case value.Wrapper:
		return starlark.None, nil
	case value.SmartPointer:
		return noneIfNull(view.Pointer)
	case value.Text:
		text, err := expr.Text(value.FromView(v.Env(), v.Type, view))
		return starlark.String(text), err
	default:
		return nil, nil
	}
	if v.Kind() == ctype.Pointer {
		if none, err := noneIfNull(v); none != nil || err != nil {
			return none, err
		}
	}
	switch kind := v.Kind(); {
	case value.IsText(v.Type):
		text, err := expr.Text(v)
		return starlark.String(text), err
	case kind == ctype.Bool:
		truth, err := v.Truth()
		return starlark.Bool(truth), err
	case kind == ctype.Float:
		x, err := v.Float()
		return starlark.Float(x), err
	case kind == ctype.Enum:
		if node, err := render.Snapshot(v, render.Options{}); err == nil && node.Kind == render.Word {
			return starlark.String(node.Literal), nil
		}
		return integer(v)
	case value.IsInteger(v.Type):
		return integer(v)
	default:
		return nil, nil
	}
}

func noneIfNull(pointer value.Value) (starlark.Value, error) {
	if set, err := pointer.Truth(); set || err != nil {
		return nil, err
	}
	return starlark.None, nil
}

func integer(v value.Value) (starlark.Value, error) {
	n, err := v.Big()
	if err != nil {
		return nil, err
	}
	return starlark.MakeBigInt(n), nil
}

// computed is native for the result of a cast or of arithmetic, where a pointer must stay one.
func (e *engine) computed(v value.Value) (starlark.Value, error) {
	if value.IsNumber(v.Type) {
		return e.native(v)
	}
	return e.object(v), nil
}

// valueOf turns a script's data into a value, for use as an operand or by a printer.
func (e *engine) valueOf(env *value.Env, x starlark.Value, depth int) (value.Value, error) {
	switch x := x.(type) {
	case *object:
		return x.v, nil
	case starlark.NoneType:
		return value.PointerTo(env, &ctype.Type{}, 0), nil
	case starlark.Bool:
		return value.FromBool(env, bool(x)), nil
	case starlark.Int:
		return integerValue(env, x.BigInt())
	case starlark.Float:
		return value.FromFloat(env, value.FloatType(8), float64(x)), nil
	case starlark.String:
		return value.FromString(env, string(x)), nil
	}
	view, err := e.viewOf(env, x, depth)
	return syntheticValue(env, x.Type(), view), err
}

// viewOf returns the view in which a script's data stands for a value.
func (e *engine) viewOf(env *value.Env, x starlark.Value, depth int) (value.View, error) {
	if depth > maxDataDepth {
		return nil, errTooDeep
	}
	part := func(x starlark.Value) (value.Value, error) { return e.valueOf(env, x, depth+1) }
	switch x := x.(type) {
	case starlark.String:
		return value.TextOf(string(x)), nil
	case starlark.Bytes:
		return value.TextOf(string(x)), nil
	case *object, starlark.Bool, starlark.Int, starlark.Float:
		v, err := part(x)
		if err != nil {
			return nil, err
		}
		return value.ViewOf(v), nil
	case *starlark.Dict:
		return value.MapFrom(x.Items(), func(item starlark.Tuple) (value.Entry, error) {
			key, keyErr := part(item[0])
			v, err := part(item[1])
			return value.Entry{Key: key, Value: v}, cmp.Or(keyErr, err)
		}), nil
	case *starlarkstruct.Struct:
		return recordView(x, part)
	case starlark.Indexable:
		x.Freeze() // its elements are read later
		return value.Indexed(int64(x.Len()), func(i int64) (value.Value, error) { return part(x.Index(int(i))) }), nil
	default:
		return nil, fault.Syntax.Errorf("a %s cannot stand for a value of the target", x.Type())
	}
}

func recordView(s *starlarkstruct.Struct, part func(starlark.Value) (value.Value, error)) (value.View, error) {
	var record value.Record
	for _, item := range structItems(s) {
		v, err := part(item[1])
		if err != nil {
			return nil, err
		}
		record.Fields = append(record.Fields, value.Member{Name: keyText(item[0]), Value: v})
	}
	return record, nil
}

func structItems(s *starlarkstruct.Struct) []starlark.Tuple {
	var items []starlark.Tuple
	for _, name := range s.AttrNames() {
		member, _ := s.Attr(name) // it has just listed the name
		items = append(items, starlark.Tuple{starlark.String(name), member})
	}
	return items
}

func keyText(key starlark.Value) string {
	if text, ok := starlark.AsString(key); ok {
		return text
	}
	return key.String()
}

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

// syntheticValue returns a value that a script built, such as a list. Its type is named kind.
func syntheticValue(env *value.Env, kind string, view value.View) value.Value {
	return value.FromView(env, &ctype.Type{Kind: ctype.Typedef, Name: kind, Elem: &ctype.Type{}}, view)
}
