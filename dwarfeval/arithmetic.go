package dwarfeval

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
)

func (v value) unary(op Opcode) (value, error) {
	switch {
	case v.isFloat() && op == OpAbs:
		return fromFloat(v.BaseType, math.Abs(v.float())), nil
	case v.isFloat() && op == OpNeg:
		return fromFloat(v.BaseType, -v.float()), nil
	case !v.isInteger():
		return value{}, v.noArithmetic()
	case op == OpAbs:
		return fromInteger(v.BaseType, new(big.Int).Abs(v.integer(true))), nil
	case op == OpNeg:
		return fromInteger(v.BaseType, new(big.Int).Neg(v.bits)), nil
	}
	return fromInteger(v.BaseType, new(big.Int).Not(v.bits)), nil
}

// unify gives two operands one type. DWARF demands that they have it already, but clang
// combines converted integers with plain constants.
func unify(a, b value) (value, value, error) {
	switch {
	case a.BaseType == b.BaseType:
	case b.Encoding == generic && a.isInteger():
		b = fromInteger(a.BaseType, b.bits)
	case a.Encoding == generic && b.isInteger():
		a = fromInteger(b.BaseType, a.bits)
	default:
		return a, b, fmt.Errorf("%w: its operands have different types", ErrInvalid)
	}
	if !a.isInteger() && !a.isFloat() {
		return a, b, a.noArithmetic()
	}
	return a, b, nil
}

func arithmetic(op Opcode, a, b value) (value, error) {
	if op == OpShl || op == OpShr || op == OpShra {
		return shift(op, a, b)
	}
	a, b, err := unify(a, b)
	if err != nil {
		return value{}, err
	}
	if a.isFloat() {
		return floatArithmetic(op, a, b)
	}
	if (op == OpDiv || op == OpMod) && b.bits.Sign() == 0 {
		return value{}, fmt.Errorf("%w: division by zero", ErrInvalid)
	}
	// Compilers take generic division as signed, and the generic remainder as unsigned.
	x, y := a.integer(op == OpDiv), b.integer(op == OpDiv)
	return fromInteger(a.BaseType, integerOperations[op](new(big.Int), x, y)), nil
}

var integerOperations = map[Opcode]func(result, x, y *big.Int) *big.Int{
	OpPlus: (*big.Int).Add, OpMinus: (*big.Int).Sub,
	OpMul: (*big.Int).Mul, OpDiv: (*big.Int).Quo, OpMod: (*big.Int).Rem,
	OpAnd: (*big.Int).And, OpOr: (*big.Int).Or, OpXor: (*big.Int).Xor,
}

func floatArithmetic(op Opcode, a, b value) (value, error) {
	switch x, y := a.float(), b.float(); op {
	case OpPlus:
		return fromFloat(a.BaseType, x+y), nil
	case OpMinus:
		return fromFloat(a.BaseType, x-y), nil
	case OpMul:
		return fromFloat(a.BaseType, x*y), nil
	case OpDiv:
		return fromFloat(a.BaseType, x/y), nil
	}
	return value{}, fmt.Errorf("%w: it needs integers", ErrInvalid)
}

func shift(op Opcode, v, by value) (value, error) {
	if !v.isInteger() || !by.isInteger() {
		return value{}, fmt.Errorf("%w: it needs integers", ErrInvalid)
	}
	count := v.width()
	if by.bits.IsUint64() {
		count = uint(min(by.bits.Uint64(), uint64(count)))
	}
	switch op {
	case OpShl:
		return fromInteger(v.BaseType, new(big.Int).Lsh(v.bits, count)), nil
	case OpShr:
		return fromInteger(v.BaseType, new(big.Int).Rsh(v.bits, count)), nil
	}
	return fromInteger(v.BaseType, new(big.Int).Rsh(v.signed(), count)), nil
}

func compare(op Opcode, a, b value) (bool, error) {
	a, b, err := unify(a, b)
	if err != nil {
		return false, err
	}
	order := a.integer(true).Cmp(b.integer(true))
	if a.isFloat() {
		if math.IsNaN(a.float()) || math.IsNaN(b.float()) {
			return op == OpNe, nil
		}
		order = cmp.Compare(a.float(), b.float())
	}
	switch op {
	case OpEq:
		return order == 0, nil
	case OpNe:
		return order != 0, nil
	case OpLt:
		return order < 0, nil
	case OpLe:
		return order <= 0, nil
	case OpGt:
		return order > 0, nil
	}
	return order >= 0, nil
}
