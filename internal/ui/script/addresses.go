package script

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
)

// addressOf takes a number, a pointer, an object in the target, or an address as records spell it.
func addressOf(x starlark.Value) (uint64, error) {
	switch x := x.(type) {
	case starlark.NoneType:
		return 0, nil
	case starlark.Int:
		if addr, ok := x.Uint64(); ok {
			return addr, nil
		}
	case starlark.String:
		digits, isHex := strings.CutPrefix(string(x), "0x")
		if addr, err := strconv.ParseUint(digits, 16, 64); isHex && err == nil {
			return addr, nil
		}
	case *object:
		v, err := x.live()
		if err == nil {
			v, err = expr.Plain(v)
		}
		if err != nil {
			return 0, err
		}
		return command.AddressOf(v)
	}
	return 0, fault.Syntax.Errorf("%.40s is no address; give a number from 0 up, or a pointer", x.String())
}

// onAddress makes a builtin of a function of one address.
func (e *engine) onAddress(fn func(addr uint64) (starlark.Value, error)) function {
	return func(c invocation) (starlark.Value, error) {
		var x starlark.Value
		if err := c.unpack("address", &x); err != nil {
			return nil, err
		}
		if err := e.prepare(); err != nil {
			return nil, err
		}
		addr, err := addressOf(x)
		if err != nil {
			return nil, err
		}
		return fn(e.in.Session.Target.Arch().Untagged(addr))
	}
}

func (e *engine) symbol(addr uint64) (starlark.Value, error) {
	s := e.in.Session
	m, symbol, ok := s.SymbolAt(addr)
	if !ok {
		return starlark.None, e.context().Err()
	}
	offset := s.Target.Arch().Offset(addr, m.Bias+symbol.Value)
	return starlarkstruct.FromStringDict(starlark.String("symbol"), starlark.StringDict{
		"name": starlark.String(s.Symbolize(m.Bias + symbol.Value)), "module": starlark.String(m.Label),
		"address": starlark.MakeUint64(addr - offset), "offset": starlark.MakeUint64(offset),
	}), nil
}

func (e *engine) sourceLine(addr uint64) (starlark.Value, error) {
	place := e.in.Session.Stacks.Describe(addr)
	if place.Line == 0 {
		return starlark.None, e.context().Err()
	}
	return starlarkstruct.FromStringDict(starlark.String("source_line"), starlark.StringDict{
		"function": starlark.String(place.Function), "file": starlark.String(place.File), "line": starlark.MakeInt(place.Line),
	}), nil
}

// wordAt returns 0 for the null pointer, which is no object.
func (e *engine) wordAt(addr uint64) (uint64, error) {
	if addr == 0 {
		return 0, nil
	}
	target := e.in.Session.Target
	word := make([]byte, target.Arch().PointerSize)
	err := target.ReadMemory(addr, word)
	return cursor.LittleEndian(word), err
}

func (e *engine) className(addr uint64) (starlark.Value, error) {
	vtable, err := e.wordAt(addr)
	if err != nil {
		return nil, err
	}
	name, err := e.in.Session.ClassName(vtable)
	if name == "" {
		return starlark.None, err
	}
	return starlark.String(name), err
}

func (e *engine) dynamicType(addr uint64) (starlark.Value, error) {
	vtable, err := e.wordAt(addr)
	if err != nil {
		return nil, err
	}
	t, err := e.in.Session.DynamicType(vtable)
	return targetType{engine: e}.other(t), err
}

// mostDerived returns a pointer to the whole object. If its class is unknown, a typed pointer stays as it is.
func (e *engine) mostDerived(c invocation) (starlark.Value, error) {
	var x starlark.Value
	if err := c.unpack("pointer", &x); err != nil {
		return nil, err
	}
	o, isTyped := x.(*object)
	if isTyped {
		v, err := o.live()
		if err == nil {
			v, _, err = expr.Pointee(v)
		}
		if err == nil && value.IsRecord(v.Type) && bool(o.Truth()) {
			return e.pointerToWhole(v)
		}
	}
	return e.onAddress(e.wholeAt)(invocation{name: c.name, args: starlark.Tuple{x}})
}

func (e *engine) pointerToWhole(part value.Value) (starlark.Value, error) {
	whole, err := part.Dynamic()
	if err == nil {
		whole, err = whole.AddressOf()
	}
	return e.object(whole), err
}

func (e *engine) wholeAt(addr uint64) (starlark.Value, error) {
	vtable, err := e.wordAt(addr)
	if err != nil {
		return nil, err
	}
	t, err := e.in.Session.DynamicType(vtable)
	if t == nil {
		return starlark.None, err
	}
	env := e.env()
	size := uint64(env.Arch.PointerSize)
	offsetToTop, err := value.At(env, env.IntType(size, true), vtable-2*size).Int()
	return e.object(value.PointerTo(env, t, addr+uint64(offsetToTop))), err
}

// words reads unsigned numbers that lie at equal distances, such as one member of each element of an array.
func (e *engine) words(c invocation) (starlark.Value, error) {
	const maxRead = 1 << 20
	var start starlark.Value
	var count, stride uint64
	var size uint64 = 8
	if err := c.unpack("address", &start, "count", &count, "size?", &size, "stride?", &stride); err != nil {
		return nil, err
	}
	if stride == 0 {
		stride = size
	}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	addr, err := addressOf(start)
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains([]uint64{1, 2, 4, 8}, size):
		return nil, fault.Syntax.Errorf("a word has 1, 2, 4 or 8 bytes, not %d", size)
	case count > expr.MaxItems:
		return nil, fault.Unsupported.Errorf("%d words is more than the %d that a script takes at once", count, expr.MaxItems)
	case count > 1 && count-1 > ^addr/stride:
		return nil, fault.Unreadable.Errorf("%d words, %d bytes apart, do not fit after %#x", count, stride, addr)
	}
	var list []starlark.Value
	var data []byte
	for memory, ctx := e.env().Memory, e.context(); count > 0 && ctx.Err() == nil; {
		n := min(count, max(maxRead/stride, 1))
		length := int((n-1)*stride + size)
		data = slices.Grow(data[:0], length)[:length]
		if err := memory.ReadMemory(addr, data); err != nil {
			return nil, err
		}
		list = slices.Grow(list, int(n))
		for i := range n {
			list = append(list, starlark.MakeUint64(cursor.LittleEndian(data[i*stride:][:size])))
		}
		addr, count = addr+n*stride, count-n
	}
	return starlark.NewList(list), e.context().Err()
}
