package dwarfeval

import "fmt"

// gcc and clang describe 32-bit arithmetic with 64-bit operations, and often forget to extend
// the sign of what they read. The low half of a sum or product is right all the same, but that
// of a quotient, a right shift or a comparison is not.

var errSignUnknown = fmt.Errorf("the sign of an operand is %w", ErrUnavailable)

// markUnextended marks a value from a register or from memory if it may be a negative 32-bit number.
func (v value) markUnextended() value {
	v.unextended = v.Encoding == generic && v.Size == 8 && v.bits.BitLen() == 32
	return v
}

// checkSign refuses an operation whose result depends on an unknown sign. Otherwise it reports
// whether the result's sign is unknown too.
func (m *machine) checkSign(op Operation) (inherits bool, err error) {
	if !m.Cautious || len(m.stack) == 0 {
		return false, nil
	}
	top, below := m.stack[len(m.stack)-1], m.stack[max(len(m.stack)-2, 0)]
	either := top.unextended || below.unextended
	switch op.Opcode {
	case OpNeg, OpNot, OpPlusUconst:
		return top.unextended, nil
	case OpPlus, OpMinus, OpMul, OpOr, OpXor:
		return either, nil
	case OpAnd: // a mask says how wide the number is
		return either && !top.isMask() && !below.isMask(), nil
	case OpShl: // the upper half goes, as the first step of extending a sign
		return below.unextended && (!top.bits.IsUint64() || top.bits.Uint64() < 32), nil
	case OpAbs:
		return false, refuseIf(top.unextended)
	case OpShr, OpShra:
		return false, refuseIf(below.unextended)
	case OpMod: // it is unsigned, but clang uses it for signed numbers too
		return false, refuseIf(either || top.looksNegative() || below.looksNegative())
	case OpDiv, OpLt, OpLe, OpGt, OpGe, OpEq, OpNe:
		mixed := top.BaseType != below.BaseType && (top.looksNegative() || below.looksNegative())
		return false, refuseIf(either || mixed)
	default:
		return false, nil
	}
}

func (v value) isMask() bool { return !v.unextended && v.bits.BitLen() <= 32 }

func (v value) looksNegative() bool { return v.Encoding == generic && v.signed().Sign() < 0 }

func refuseIf(signUnknown bool) error {
	if signUnknown {
		return errSignUnknown
	}
	return nil
}
