package expr

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

type (
	unary struct {
		op      string
		operand node
	}
	binary struct {
		op          string
		left, right node
	}
)

const intSize = 4

func (n unary) eval(e *evaluator) (value.Value, error) {
	if n.op == "!" {
		truth, v, err := e.truth(n.operand)
		return withNote(value.FromBool(e.env, !truth), v), err
	}
	v, err := e.eval(n.operand)
	switch {
	case err != nil:
		return v, err
	case n.op == "*":
		return e.deref(v)
	case n.op == "&":
		v, err = v.Referent()
		if err != nil {
			return v, err
		}
		return v.AddressOf()
	}
	v, err = e.plain(v)
	if err != nil {
		return v, err
	}
	result, err := e.unaryArithmetic(n.op, v)
	return withNote(result, v), err
}

func (e *evaluator) unaryArithmetic(op string, v value.Value) (value.Value, error) {
	switch {
	case value.IsInteger(v.Type):
		x, err := v.Big()
		if err != nil {
			return v, err
		}
		switch op {
		case "-":
			x.Neg(x)
		case "~":
			x.Not(x)
		}
		return value.FromBig(e.env, e.promoted(v), x), nil
	case v.Kind() == ctype.Float && op != "~":
		x, err := v.BigFloat()
		if x != nil && op == "-" {
			x.Neg(x)
		}
		return value.FromBigFloat(e.env, v.Type, x), err
	default:
		return v, fault.Syntax.Errorf("%s does not apply to %s", op, v.Type)
	}
}

// promoted returns the type that a number has in arithmetic: at least int.
func (e *evaluator) promoted(v value.Value) *ctype.Type {
	u := v.Type.Underlying()
	if u.Kind == ctype.Float {
		return u
	}
	size, _ := u.Sizeof() // without a size, reading the number fails
	bits := cmp.Or(v.BitSize(), int(8*size))
	if bits < 8*intSize || u.Kind == ctype.Enum && size == intSize && enumFitsInt(u) {
		return e.env.IntType(intSize, true)
	}
	if bits == 8*intSize {
		size = intSize
	}
	return e.env.IntType(size, u.Signed)
}

func enumFitsInt(t *ctype.Type) bool {
	def, err := t.Definition()
	return err == nil && len(def.Wide) == 0 && !slices.ContainsFunc(def.Enumerators, func(e ctype.Enumerator) bool {
		return e.Value < 0 || e.Value > math.MaxInt32
	})
}

// commonType applies C's usual arithmetic conversions.
func (e *evaluator) commonType(a, b value.Value) *ctype.Type {
	x, y := e.promoted(a), e.promoted(b)
	switch {
	case x.Kind != y.Kind && x.Kind == ctype.Float:
		return x
	case x.Kind != y.Kind, y.Size > x.Size, y.Size == x.Size && x.Signed:
		return y
	default:
		return x
	}
}

func (n binary) eval(e *evaluator) (value.Value, error) {
	left, err := e.eval(n.left)
	if err != nil {
		return left, err
	}
	right, err := e.eval(n.right)
	if err != nil {
		return right, err
	}
	return e.apply(n.op, left, right)
}

func (e *evaluator) apply(op string, a, b value.Value) (value.Value, error) {
	if x, y, ok := e.times(a, b); ok {
		result, err := e.timeArithmetic(op, x, y)
		return withNote(result, a, b), err
	}
	a, errA := e.plain(a)
	b, errB := e.plain(b)
	if err := cmp.Or(errA, errB); err != nil {
		return a, err
	}
	operate := e.arithmetic
	if _, compares := comparisons[op]; compares {
		operate = e.compare
	} else if isAddress(a) || isAddress(b) {
		operate = e.pointerArithmetic
	}
	result, err := operate(op, a, b)
	return withNote(result, a, b), err
}

func mismatch(op string, a, b value.Value) error {
	return fault.Syntax.Errorf("%s does not apply to %s and %s", op, a.Type, b.Type)
}

// both converts two values to a type, and reads them with a method of value.Value.
func both[T any](a, b value.Value, t *ctype.Type, read func(value.Value) (T, error)) (x, y T, err error) {
	a, errA := a.Convert(t)
	b, errB := b.Convert(t)
	if err := cmp.Or(errA, errB); err != nil {
		return x, y, err
	}
	x, errA = read(a)
	y, errB = read(b)
	return x, y, cmp.Or(errA, errB)
}

func (e *evaluator) arithmetic(op string, a, b value.Value) (value.Value, error) {
	integers := value.IsInteger(a.Type) && value.IsInteger(b.Type)
	if !integers && (!value.IsNumber(a.Type) || !value.IsNumber(b.Type) || floatOperators[op] == nil) {
		return a, mismatch(op, a, b)
	}
	t, shifts := e.commonType(a, b), op == "<<" || op == ">>"
	if shifts {
		t = e.promoted(a)
	}
	switch {
	case e.typesOnly:
		return value.At(e.env, t, 0), nil
	case shifts:
		return e.shift(op, a, b, t)
	case integers:
		return e.integerArithmetic(op, a, b, t)
	default:
		x, y, err := both(a, b, t, value.Value.BigFloat)
		return value.FromBigFloat(e.env, t, floatArithmetic(op, x, y)), err
	}
}

var integerOperators = map[string]func(z, x, y *big.Int) *big.Int{
	"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	"&": (*big.Int).And, "|": (*big.Int).Or, "^": (*big.Int).Xor,
}

func (e *evaluator) integerArithmetic(op string, a, b value.Value, t *ctype.Type) (value.Value, error) {
	x, y, err := both(a, b, t, value.Value.Big)
	if err != nil {
		return a, err
	}
	if (op == "/" || op == "%") && y.Sign() == 0 {
		return a, fault.Failed.Errorf("division by zero")
	}
	z := integerOperators[op](new(big.Int), x, y)
	if op == "/" && t.Signed && z.Sign() > 0 && uint64(z.BitLen()) == 8*t.Size {
		return a, fault.Failed.Errorf("%v / %v does not fit in %s", x, y, t)
	}
	return value.FromBig(e.env, t, z), nil
}

func (e *evaluator) shift(op string, a, b value.Value, t *ctype.Type) (value.Value, error) {
	x, errA := a.Big()
	count, errB := b.Big()
	switch err := cmp.Or(errA, errB); {
	case err != nil:
		return a, err
	case !count.IsUint64() || count.Uint64() >= 8*t.Size:
		return a, fault.Failed.Errorf("cannot shift by %v: %s has %d bits", count, t, 8*t.Size)
	case op == "<<":
		return value.FromBig(e.env, t, x.Lsh(x, uint(count.Uint64()))), nil
	default:
		return value.FromBig(e.env, t, x.Rsh(x, uint(count.Uint64()))), nil
	}
}

var floatOperators = map[string]func(z, x, y *big.Float) *big.Float{
	"+": (*big.Float).Add, "-": (*big.Float).Sub, "*": (*big.Float).Mul, "/": (*big.Float).Quo,
}

// floatArithmetic follows IEEE 754, with nil for NaN. The result has more than twice the
// operands' precision, so rounding it to their type gives what the hardware would.
func floatArithmetic(op string, x, y *big.Float) *big.Float {
	if x == nil || y == nil {
		return nil
	}
	infinities := x.IsInf() && y.IsInf()
	undefined := map[string]bool{
		"+": infinities && x.Sign() != y.Sign(),
		"-": infinities && x.Sign() == y.Sign(),
		"*": x.IsInf() && y.Sign() == 0 || x.Sign() == 0 && y.IsInf(),
		"/": infinities || x.Sign() == 0 && y.Sign() == 0,
	}
	if undefined[op] {
		return nil
	}
	return floatOperators[op](new(big.Float).SetPrec(2*x.Prec()+2), x, y)
}

// isAddress reports whether v is a pointer, or decays to one.
func isAddress(v value.Value) bool {
	return v.Kind() == ctype.Pointer || v.Kind() == ctype.Array || v.Kind() == ctype.Function
}

// pointerArithmetic scales + and - as C does. Other operators, such as a mask, treat a
// pointer as a number.
func (e *evaluator) pointerArithmetic(op string, a, b value.Value) (value.Value, error) {
	if op == "+" && !isAddress(a) {
		a, b = b, a
	}
	x, y, err := both(a, b, e.env.SizeType(), value.Value.Uint)
	switch {
	case !isAddress(a) || !value.IsInteger(b.Type) && (op != "-" || !isAddress(b)):
		return a, mismatch(op, a, b)
	case err != nil:
		return a, err
	case op != "+" && op != "-":
		return e.arithmetic(op, value.FromUint(e.env, e.env.SizeType(), x), b)
	}
	pointer, stride, err := strideOf(a)
	switch {
	case err != nil:
		return a, err
	case op == "+":
		return value.FromUint(e.env, pointer.Type, x+y*stride), nil
	case !isAddress(b):
		return value.FromUint(e.env, pointer.Type, x-y*stride), nil
	}
	if _, other, err := strideOf(b); err != nil || other != stride {
		return a, cmp.Or(err, mismatch(op, a, b))
	}
	difference := e.env.IntType(uint64(e.env.Arch.PointerSize), true)
	bytes, err := value.FromUint(e.env, difference, x-y).Int()
	return value.FromInt(e.env, difference, bytes/int64(stride)), err
}

// strideOf returns v as a pointer, and the size of its target. As in GNU C, that of void is 1.
func strideOf(v value.Value) (value.Value, uint64, error) {
	pointer, err := v.Decay()
	if err != nil {
		return v, 0, err
	}
	size, err := pointer.Type.Underlying().Elem.Stride()
	return pointer, max(size, 1), err
}
