package script

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// targetType is a type of the target, as a script sees it.
type targetType struct {
	engine *engine
	t      *ctype.Type
}

func (e *engine) typeOf(v value.Value) (starlark.Value, error) { return targetType{e, v.Type}, nil }

func (e *engine) lookupType(c invocation) (starlark.Value, error) {
	var name starlark.Value
	if err := c.unpack("name", &name); err != nil {
		return nil, err
	}
	t, err := e.typeNamed(name)
	return targetType{e, t}, err
}

// typeNamed takes a type or its name.
func (e *engine) typeNamed(x starlark.Value) (*ctype.Type, error) {
	switch x := x.(type) {
	case targetType:
		return x.t, nil
	case starlark.String:
		return e.parseType(string(x))
	default:
		return nil, fault.Syntax.Errorf("a type or its name is needed here, not a %s", x.Type())
	}
}

func (t targetType) String() string        { return t.t.String() }
func (t targetType) Type() string          { return "type" }
func (t targetType) Freeze()               {}
func (t targetType) Truth() starlark.Bool  { return true }
func (t targetType) Hash() (uint32, error) { return starlark.String(t.t.Underlying().Name).Hash() }

func (t targetType) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	u, ok := other.(targetType)
	if !ok || op != syntax.EQL && op != syntax.NEQ {
		return false, fault.Syntax.Errorf("%s does not apply to types", op)
	}
	return value.SameType(t.t, u.t) == (op == syntax.EQL), nil
}

func (t targetType) AttrNames() []string {
	return []string{"arguments", "bases", "members", "name", "pointer", "size", "target", "underlying"}
}

func (t targetType) Attr(name string) (starlark.Value, error) {
	switch u := t.t.Underlying(); name {
	case "name":
		return starlark.String(t.t.String()), nil
	case "size":
		size, err := t.t.Sizeof()
		return starlark.MakeUint64(size), err
	case "underlying":
		return t.other(u), nil
	case "target":
		return t.other(u.Elem), nil
	case "pointer":
		return t.other(value.PointerTo(t.engine.env(), t.t, 0).Type), nil
	case "members":
		return stringTuple(value.MemberNames(t.t)), nil
	case "arguments", "bases":
		return t.parts(name)
	default:
		return nil, nil // Starlark reports it
	}
}

func (t targetType) other(u *ctype.Type) starlark.Value {
	if u == nil {
		return starlark.None
	}
	return targetType{t.engine, u}
}

// parts lists a class's bases or template arguments. Other types have none.
func (t targetType) parts(which string) (starlark.Value, error) {
	var parts starlark.Tuple
	if !value.IsRecord(t.t) {
		return parts, nil
	}
	definition, err := t.t.Definition()
	if err != nil {
		return nil, err
	}
	if which == "bases" {
		for _, base := range definition.Bases {
			parts = append(parts, t.other(base.Type))
		}
		return parts, nil
	}
	for _, argument := range definition.Arguments {
		if argument.IsValue {
			parts = append(parts, starlark.MakeInt64(argument.Value))
		} else {
			parts = append(parts, t.other(argument.Type))
		}
	}
	return parts, nil
}
