package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
)

// onObject makes a builtin of a function of one value.
func (e *engine) onObject(fn func(value.Value) (starlark.Value, error)) function {
	return func(c invocation) (starlark.Value, error) {
		var x starlark.Value
		if err := c.unpack("value", &x); err != nil {
			return nil, err
		}
		v, err := c.target(x)
		if err != nil {
			return nil, err
		}
		return fn(v)
	}
}

// target returns the value of an argument that must be an object.
func (c invocation) target(x starlark.Value) (value.Value, error) {
	o, ok := x.(*object)
	if !ok {
		return value.Value{}, fault.Syntax.Errorf("%s needs a value of the target, and this is Starlark's %s; get it with ref() or field()", c.name, x.Type())
	}
	return o.live()
}

func address(v value.Value) (starlark.Value, error) {
	if addr, ok := v.ReferentAddress(); ok {
		return starlark.MakeUint64(addr), nil
	}
	return starlark.None, nil
}

func note(v value.Value) (starlark.Value, error) {
	if v.Note == "" {
		return starlark.None, nil
	}
	return starlark.String(v.Note), nil
}

func (e *engine) deref(v value.Value) (starlark.Value, error) {
	v, err := expr.Deref(v)
	return e.object(v), err
}

func (e *engine) items(v value.Value) (starlark.Value, error) {
	var pairs []starlark.Value
	for entry, err := range expr.Entries(v) {
		pair := make(starlark.Tuple, 2)
		if err == nil {
			pair[0], err = e.native(entry.Key)
		}
		if err == nil {
			pair[1], err = e.native(entry.Value)
		}
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return starlark.NewList(pairs), nil
}

func (e *engine) fields(v value.Value) (starlark.Value, error) {
	v, err := recordIn(v)
	if err != nil {
		return nil, err
	}
	members, err := v.Members()
	pairs := make([]starlark.Value, len(members))
	for i, member := range members {
		pairs[i] = starlark.Tuple{starlark.String(member.Name), e.object(member.Value)}
	}
	return starlark.NewList(pairs), err
}

func (e *engine) field(c invocation) (starlark.Value, error) {
	var x starlark.Value
	var name string
	if err := c.unpack("value", &x, "name", &name); err != nil {
		return nil, err
	}
	v, err := c.target(x)
	if err == nil {
		v, err = recordIn(v)
	}
	if err == nil {
		v, err = v.Field(name)
	}
	return e.object(v), err
}

func (e *engine) cast(c invocation) (starlark.Value, error) {
	var x, to starlark.Value
	if err := c.unpack("value", &x, "type", &to); err != nil {
		return nil, err
	}
	t, err := e.typeNamed(to)
	if err != nil {
		return nil, err
	}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	v, err := e.valueOf(e.env(), x, 0)
	if err == nil {
		v, err = expr.Cast(v, t)
	}
	if err != nil {
		return nil, err
	}
	return e.computed(v)
}

func (e *engine) assign(c invocation) (starlark.Value, error) {
	var x, y starlark.Value
	if err := c.unpack("target", &x, "value", &y); err != nil {
		return nil, err
	}
	if _, err := e.command(command.Reads); err != nil {
		return nil, err
	}
	if e.current().scope != nil {
		return nil, errOnlyReads
	}
	target, err := c.target(x)
	if err != nil {
		return nil, err
	}
	source, err := e.valueOf(target.Env(), y, 0)
	if err != nil {
		return nil, err
	}
	defer e.changed()
	return starlark.None, expr.Assign(target, source)
}

func (e *engine) printer(c invocation) (starlark.Value, error) {
	var pattern string
	var fn starlark.Callable
	if err := c.unpack("pattern", &pattern, "function", &fn); err != nil {
		return nil, err
	}
	shipped, err := e.define(fn)
	if err != nil {
		return nil, err
	}
	define := e.in.Session.DefinePrinter
	if shipped {
		define = e.in.Session.DefineShippedPrinter
	}
	return starlark.None, define(pattern, func(v value.Value) (value.View, error) {
		result, err := e.callBack(v.Env(), fn, e.object(v))
		if err != nil || result == starlark.None {
			return nil, err
		}
		view, err := e.viewOf(v.Env(), result, 0)
		if err != nil {
			return nil, fmt.Errorf("the printer %s: %w", fn.Name(), err)
		}
		return view, nil
	})
}

// callBack calls a function of a printer, which may happen in the middle of any command.
func (e *engine) callBack(env *value.Env, fn starlark.Callable, argument starlark.Value) (starlark.Value, error) {
	return e.enter(&entry{env: env}, func(thread *starlark.Thread) (starlark.Value, error) {
		return starlark.Call(thread, fn, starlark.Tuple{argument}, nil)
	})
}

// sequence makes a list whose elements are found only when they are asked for.
func (e *engine) sequence(c invocation) (starlark.Value, error) {
	var length int64
	var at starlark.Callable
	if err := c.unpack("length", &length, "at", &at); err != nil {
		return nil, err
	}
	if length < 0 {
		return nil, fault.Unreadable.Errorf("a sequence cannot have the length %d", length)
	}
	env := e.env()
	return e.object(syntheticValue(env, "sequence", value.Indexed(length, func(i int64) (value.Value, error) {
		element, err := e.callBack(env, at, starlark.MakeInt64(i))
		if err != nil {
			return value.Value{}, err
		}
		return e.valueOf(env, element, 0)
	}))), nil
}

// text makes a string of the characters in an array or at a pointer, read when it is shown.
func (e *engine) text(c invocation) (starlark.Value, error) {
	var x starlark.Value
	var length int64
	if err := c.unpack("start", &x, "length", &length); err != nil {
		return nil, err
	}
	if length < 0 {
		return nil, fault.Unreadable.Errorf("a string cannot have the length %d", length)
	}
	first, err := c.target(x)
	if err == nil {
		first, err = first.Deref()
	}
	if err != nil {
		return nil, err
	}
	return e.object(syntheticValue(first.Env(), "text", value.TextFrom(first, length))), nil
}

// recordIn follows a reference and then a pointer, ignoring printers.
func recordIn(v value.Value) (value.Value, error) {
	v, err := v.Referent()
	if err == nil && v.Kind() == ctype.Pointer {
		return v.Deref()
	}
	return v, err
}
