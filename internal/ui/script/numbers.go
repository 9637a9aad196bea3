package script

import (
	"math/big"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// int is Starlark's own, and also takes the target's numbers and pointers. A null pointer is None.
func (e *engine) int(c invocation) (starlark.Value, error) {
	if len(c.args) == 1 && len(c.kwargs) == 0 {
		switch x := c.args[0].(type) {
		case starlark.NoneType:
			return starlark.MakeInt(0), nil
		case *object:
			return x.number()
		}
	}
	return starlark.Universe["int"].(starlark.Callable).CallInternal(e.current().thread, c.args, c.kwargs)
}

func (o *object) number() (starlark.Value, error) {
	v, err := o.live()
	if err == nil {
		v, err = expr.Plain(v)
	}
	switch {
	case err != nil:
		return nil, err
	case v.Kind() == ctype.Pointer:
		address, err := v.Uint()
		return starlark.MakeUint64(address), err
	case v.Kind() == ctype.Float:
		x, err := v.Float()
		if err != nil {
			return nil, err
		}
		return starlark.NumberToInt(starlark.Float(x))
	case value.IsInteger(v.Type):
		return integer(v)
	default:
		return nil, fault.Syntax.Errorf("%s is no number or pointer; address() tells where it is", v.Type)
	}
}

// hex pads a number with zeros, to width digits.
func (e *engine) hex(c invocation) (starlark.Value, error) {
	const maxWidth = 1024
	var x starlark.Value
	var width int
	if err := c.unpack("n", &x, "width?", &width); err != nil {
		return nil, err
	}
	if width < 0 || width > maxWidth {
		return nil, fault.Syntax.Errorf("hex pads to between 0 and %d digits, not %d", maxWidth, width)
	}
	switch x.(type) {
	case starlark.Int, starlark.NoneType, *object:
	default:
		return nil, fault.Syntax.Errorf("hex needs an integer or a pointer, not a %s", x.Type())
	}
	x, err := e.int(invocation{args: starlark.Tuple{x}})
	if err != nil {
		return nil, err
	}
	n, prefix := x.(starlark.Int).BigInt(), "0x"
	if n.Sign() < 0 {
		prefix = "-0x"
	}
	digits := new(big.Int).Abs(n).Text(16)
	return starlark.String(prefix + strings.Repeat("0", max(width-len(digits), 0)) + digits), nil
}

func (e *engine) sum(c invocation) (starlark.Value, error) {
	var numbers starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := c.unpack("iterable", &numbers, "start?", &total); err != nil {
		return nil, err
	}
	ctx := e.context()
	for n := range starlark.Elements(numbers) {
		var err error
		total, err = starlark.Binary(syntax.PLUS, total, n)
		if err != nil {
			return nil, fault.Syntax.Errorf("sum: %w", err)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return total, nil
}
