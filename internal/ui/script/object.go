package script

import (
	"cmp"
	"errors"
	"iter"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
)

// object is a value of the target, as a script sees it. Its attributes are the value's
// members and nothing else, so that no name can clash.
type object struct {
	engine *engine
	v      value.Value
	// length is what Len returned in lengthEpoch. Starlark trusts iteration to agree with it.
	length, lengthEpoch int
}

var (
	_ starlark.HasAttrs   = (*object)(nil)
	_ starlark.Mapping    = (*object)(nil)
	_ starlark.Sliceable  = (*object)(nil)
	_ starlark.Sequence   = (*object)(nil)
	_ starlark.Container  = (*object)(nil)
	_ starlark.HasBinary  = (*object)(nil)
	_ starlark.Comparable = (*object)(nil)
)

func (e *engine) object(v value.Value) *object { return &object{engine: e, v: v} }

// live returns the value, ready to be read. A script's globals can outlive a pause.
func (o *object) live() (value.Value, error) {
	if o.engine.current().call == nil {
		return o.v, nil
	}
	if own, now := o.v.Env().Printers, o.engine.in.Session.Printers; len(own) != len(now) || &own[0] != &now[0] {
		env := *o.v.Env()
		env.Printers = now
		return o.v.In(&env), o.engine.prepare()
	}
	return o.v, o.engine.prepare()
}

// operands returns the object's value, and the other side of an operator as a value too.
func (o *object) operands(other starlark.Value) (a, b value.Value, err error) {
	a, err = o.live()
	if err == nil {
		b, err = o.engine.valueOf(a.Env(), other, 0)
	}
	return a, b, err
}

// with reads the object by a function, and gives the script its result.
func (o *object) with(read func(value.Value) (value.Value, error)) (starlark.Value, error) {
	v, err := o.live()
	if err == nil {
		v, err = read(v)
	}
	if err != nil {
		return nil, err
	}
	return o.engine.native(v)
}

// readOrFail reads the object by a function, for Starlark methods that cannot return an error.
func readOrFail[T any](o *object, read func(value.Value) (T, error)) (result T) {
	v, err := o.live()
	if err == nil {
		result, err = read(v)
	}
	o.engine.fail(err)
	return result
}

func (o *object) Type() string { return "value" }
func (o *object) Freeze()      {}

func (o *object) String() string {
	return readOrFail(o, func(v value.Value) (string, error) {
		node, err := render.Snapshot(v, o.engine.in.Session.Limits)
		if err != nil {
			return "", err
		}
		if v.Note != "" {
			return node.Text() + " (" + v.Note + ")", nil
		}
		return node.Text(), nil
	})
}

func (o *object) Truth() starlark.Bool { return starlark.Bool(readOrFail(o, expr.Truth)) }

// Hash lets pointers be keys, so that a script can tell where it has been.
func (o *object) Hash() (uint32, error) {
	v, err := o.live()
	if err == nil {
		v, err = expr.Plain(v)
	}
	if err != nil {
		return 0, err
	}
	if v.Kind() != ctype.Pointer {
		return 0, fault.Syntax.Errorf("%s cannot be a key; use its address", v.Type)
	}
	addr, err := v.Uint()
	return uint32(addr>>4 ^ addr>>32), err
}

func (o *object) Attr(name string) (starlark.Value, error) {
	return o.with(func(v value.Value) (value.Value, error) { return expr.Member(v, name) })
}

func (o *object) AttrNames() []string {
	v, _, err := expr.Pointee(o.v)
	if err != nil {
		return nil
	}
	return value.MemberNames(v.Type)
}

// Get is indexing, of sequences and pointers as well as maps.
func (o *object) Get(key starlark.Value) (starlark.Value, bool, error) {
	found, err := o.with(func(v value.Value) (value.Value, error) {
		if _, ok := withOwnBounds(v); ok {
			return o.engine.subscripts(v, key)
		}
		index, err := o.engine.valueOf(v.Env(), key, 0)
		if err != nil {
			return v, err
		}
		return subscript(v, index)
	})
	if errors.Is(err, expr.ErrNoKey) {
		return nil, false, nil
	}
	return found, err == nil, err
}

// subscript is C's, except that a negative index of an array or sequence counts from its end.
func subscript(v, index value.Value) (value.Value, error) {
	_, view, err := v.Unwrap()
	if _, isSequence := view.(value.Sequence); err == nil && (isSequence || v.Kind() == ctype.Array) {
		if i, err := index.Int(); err == nil && i < 0 && index.Type.Underlying().Signed {
			length, err := expr.Len(v)
			if err != nil || i < -length {
				return v, cmp.Or(err, value.OutOfRange(i, length))
			}
			index = value.FromInt(v.Env(), index.Type, length+i)
		}
	}
	return expr.Index(v, index)
}

func (o *object) Has(item starlark.Value) (bool, error) {
	v, wanted, err := o.operands(item)
	if err != nil {
		return false, err
	}
	if has, ok := expr.HasKey(v, wanted); ok {
		return has, nil
	}
	for element, err := range expr.Elements(v) {
		if err != nil {
			return false, err
		}
		if equal, err := compareValues("==", element, wanted); equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

func (o *object) Len() int {
	if o.lengthEpoch == o.engine.epoch {
		return o.length
	}
	return readOrFail(o, func(v value.Value) (int, error) {
		length, err := expr.Len(v)
		if err == nil && (length < 0 || length > expr.MaxItems) { // Starlark allocates by it
			err = fault.Unsupported.Errorf("this %s claims %d elements, and a script takes at most %d", v.Type, length, expr.MaxItems)
		}
		if err != nil {
			return 0, err
		}
		o.length, o.lengthEpoch = int(length), o.engine.epoch
		return o.length, nil
	})
}

func (o *object) Index(i int) starlark.Value {
	element, err := o.with(func(v value.Value) (value.Value, error) {
		if sequence, ok := withOwnBounds(v); ok && sequence.At != nil {
			return sequence.At(int64(i))
		}
		return subscript(v, value.FromInt(v.Env(), v.Env().IntType(8, true), int64(i)))
	})
	o.engine.fail(err)
	if element == nil {
		return starlark.None
	}
	return element
}

func (o *object) Slice(start, end, step int) starlark.Value {
	if o.v.Kind() == ctype.Shaped {
		o.engine.fail(fault.Syntax.Errorf("%s has its own bounds, and a slice counts from 0; slice list(...) of it", o.v.Type))
	}
	var elements []starlark.Value
	for i := start; (step > 0 && i < end || step < 0 && i > end) && o.engine.current().failure == nil; i += step {
		elements = append(elements, o.Index(i))
		o.engine.fail(o.engine.context().Err())
	}
	return starlark.NewList(elements)
}

func (o *object) Iterate() starlark.Iterator {
	v, err := o.live()
	o.engine.fail(err)
	next, stop := iter.Pull2(expr.Elements(v))
	return &iterator{object: o, next: next, stop: stop}
}

type iterator struct {
	object *object
	next   func() (value.Value, error, bool)
	stop   func()
	count  int
}

func (it *iterator) Done() { it.stop() }

func (it *iterator) Next(element *starlark.Value) bool {
	o := it.object
	v, err, ok := it.next()
	it.count++
	if ok && err == nil && o.lengthEpoch == o.engine.epoch && it.count > o.length {
		err = fault.Unreadable.Errorf("this %s has more elements than its length of %d", o.v.Type, o.length)
	}
	if ok && err == nil {
		*element, err = o.engine.native(v)
	}
	o.engine.fail(err)
	return ok && err == nil
}

var operators = map[syntax.Token]string{
	syntax.PLUS: "+", syntax.MINUS: "-", syntax.STAR: "*", syntax.SLASHSLASH: "/", syntax.PERCENT: "%",
	syntax.AMP: "&", syntax.PIPE: "|", syntax.CIRCUMFLEX: "^", syntax.LTLT: "<<", syntax.GTGT: ">>",
}

// Binary is C's arithmetic. It is mostly for pointers, since numbers become Starlark's own.
func (o *object) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	if operators[op] == "" {
		return nil, nil // Starlark reports it
	}
	a, b, err := o.operands(other)
	if err != nil {
		return nil, err
	}
	if side == starlark.Right {
		a, b = b, a
	}
	result, err := expr.Binary(operators[op], a, b)
	if err != nil {
		return nil, err
	}
	return o.engine.computed(result)
}

func (o *object) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	a, b, err := o.operands(other)
	if err != nil {
		return false, err
	}
	return compareValues(op.String(), a, b)
}

// MarshalJSON is for json.encode.
func (o *object) MarshalJSON() ([]byte, error) {
	node, err := o.engine.node(o, 0)
	if err != nil {
		o.engine.fail(err) // json.encode would drop the code
		return nil, err
	}
	return node.MarshalJSON()
}

// compareValues applies an operator of comparison.
func compareValues(op string, a, b value.Value) (bool, error) {
	result, err := expr.Binary(op, a, b)
	if err != nil {
		return false, err
	}
	return result.Truth()
}
