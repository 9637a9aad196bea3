package disasm

import "math/bits"

const linkRegister = 30

// The patterns that only a reader needs. They cover both widths.
const (
	hint            pattern = 0xfffff01f_d503201f // nop, and those of BTI and pointer authentication
	plainJump       pattern = 0xfffffc1f_d61f0000
	plainCall       pattern = 0xfffffc1f_d63f0000
	addOrSubtract   pattern = 0x1f800000_11000000 // with an immediate
	addOrSubtractBy pattern = 0x1fe00000_0b000000 // with a register that is shifted left
	moveWide        pattern = 0x1f800000_12800000
	moveRegister    pattern = 0x7fe0ffe0_2a0003e0
	logicShifted    pattern = 0x1fc00000_0a000000 // shifted left
	logicConstant   pattern = 0x1f800000_12000000
	bitfieldMove    pattern = 0x3f800000_13000000 // signed or unsigned
	selectOrAddOne  pattern = 0x7fe00800_1a800000 // csel or csinc
	moveFloat       pattern = 0xffbffc00_1e204000
	moveFloatBits   pattern = 0x7fbefc00_1e260000 // fmov to or from a general register
	loadAcquire     pattern = 0x3ffffc00_08dffc00
)

// arm64Conditions is indexed by bits 1 to 3 of the condition.
var arm64Conditions = [8]condition{0: isZero, 1: isBelow, 2: isNegative, 4: isBelowOrEqual, 5: isLess, 6: isLessOrEqual}

func arm64Enter(r *reader, returnAddress datum) { r.registers[linkRegister] = returnAddress }

func arm64Leave(r *reader) datum { return r.registers[linkRegister] }

// arm64Reading is the instruction that a reader has reached.
type arm64Reading struct {
	*reader
	word
	at uint64
}

func arm64Read(r *reader, code []byte) {
	in := arm64Reading{r, wordAt(code), r.pc}
	r.pc += instructionSize
	switch {
	case in.is(hint):
	case in.is(returnToCaller):
		if in.field(11, 1) == 1 { // retaa and retab name no register
			r.resume(arm64Leave(r))
		} else {
			r.resume(in.get(in.n(), wordSize))
		}
	case in.is(branch):
		r.jump(number(in.jumpTarget(in.at)))
	case in.is(plainJump):
		r.jump(in.get(in.n(), wordSize))
	case in.is(branchWithLink):
		in.call(number(in.at + in.signedField(0, 26)*instructionSize))
	case in.is(plainCall):
		in.call(in.get(in.n(), wordSize))
	case in.jumpTarget(in.at) != 0:
		if in.branches() {
			r.pc = in.jumpTarget(in.at)
		}
	case in.is(loadOrStore):
		in.loadOrStore()
	default:
		in.compute()
	}
}

// branches reports whether a conditional branch is taken.
func (in arm64Reading) branches() bool {
	if in.is(branchOnCondition) {
		return in.meets(in.field(0, 4))
	}
	tested := in.need(in.get(in.d(), in.width()))
	if in.is(branchOnBit) {
		tested &= 1 << (in.field(31, 1)<<5 | in.field(19, 5))
	}
	return (tested != 0) == (in.field(24, 1) == 1)
}

func (in arm64Reading) meets(code uint64) bool {
	// Of these tests, only those for zero and negative have the even number.
	odd := code>>1 != 0 && code>>1 != 2
	return in.holds(arm64Conditions[code>>1], code>>1 == 0) == (odd == (code&1 == 1))
}

func (in arm64Reading) call(target datum) {
	arm64Enter(in.reader, number(in.pc))
	in.jump(target)
}

// width is the size of a data-processing instruction's operands.
func (in arm64Reading) width() uint64 { return 4 << in.field(31, 1) }

func (in arm64Reading) get(register, size uint64) datum {
	if register == zeroRegister {
		return number(0).low(size)
	}
	return in.registers[register].low(size)
}

func (in arm64Reading) set(register uint64, d datum, size uint64) {
	if register != zeroRegister {
		in.registers[register] = d.low(size).extended(false)
	}
}

func (in arm64Reading) compute() {
	size := in.width()
	first, second := in.get(in.n(), size), in.get(in.m(), size)
	switch {
	case in.is(readThreadPointer):
		in.set(in.d(), in.threadPointer(), wordSize)
	case in.is(adr), in.is(adrp):
		in.set(in.d(), number(in.relativeAddress(in.at)), wordSize)
	case in.is(addOrSubtract):
		result := in.arithmetic(in.registers[in.n()].low(size), number(in.field(10, 12)<<(12*in.field(22, 1))))
		if setsFlags := in.field(29, 1) == 1; !setsFlags && in.d() == zeroRegister { // the stack pointer, here
			in.registers[in.d()] = result
		}
		in.set(in.d(), result, size)
	case in.is(addOrSubtractBy):
		in.set(in.d(), in.arithmetic(first, shifted(second, in.field(10, 6))), size)
	case in.is(moveWide):
		in.set(in.d(), in.wideImmediate(), size)
	case in.is(moveRegister):
		in.set(in.d(), second, size)
	case in.is(logicShifted):
		in.set(in.d(), in.bitwise(first, computed(second, second, second.n<<in.field(10, 6)^-in.field(21, 1))), size)
	case in.is(logicConstant) && (in.d() != zeroRegister || in.field(29, 2) == 3): // else it sets the stack pointer
		in.set(in.d(), in.bitwise(first, number(in.bitmask())), size)
	case in.is(bitfieldMove):
		in.set(in.d(), in.bitfield(first), size)
	case in.is(selectOrAddOne):
		if !in.meets(in.field(12, 4)) {
			first = second
			if in.field(10, 1) == 1 {
				first = sum(second, number(1))
			}
		}
		in.set(in.d(), first, size)
	case in.is(moveFloat):
		in.registers[firstVector+in.d()] = in.registers[firstVector+in.n()]
	case in.is(moveFloatBits) && in.field(16, 1) == 1:
		in.registers[firstVector+in.d()] = first
	case in.is(moveFloatBits):
		in.set(in.d(), in.registers[firstVector+in.n()], size)
	default:
		in.refuseInstruction()
	}
}

func (in arm64Reading) arithmetic(a, b datum) datum {
	subtracts, setsFlags := in.field(30, 1) == 1, in.field(29, 1) == 1
	switch {
	case subtracts && setsFlags:
		return in.subtract(a, b, in.width())
	case subtracts:
		return difference(a, b)
	case setsFlags:
		in.flags = nil
	}
	return sum(a, b)
}

// bitwise applies and, orr, eor or ands.
func (in arm64Reading) bitwise(a, b datum) datum {
	operation := in.field(29, 2)
	if operation == 3 {
		in.logic(masked(a, b), in.width(), true) // a clear carry means "below" here
	}
	return [4]datum{masked(a, b), computed(a, b, a.n|b.n), computed(a, b, a.n^b.n), masked(a, b)}[operation]
}

// bitmask decodes a logical instruction's constant: a rotated run of ones, repeated.
func (in arm64Reading) bitmask() uint64 {
	ones := in.field(10, 6)
	period := uint64(1) << max(bits.Len64(in.field(22, 1)<<6|ones^0x3f)-1, 1)
	mask := lowBits(^uint64(0), int(ones%period+1))
	for width := period; width < 64; width *= 2 {
		mask |= mask << width
	}
	return bits.RotateLeft64(mask, -int(in.field(16, 6)))
}

// bitfield applies ubfm or sbfm, which shifts and extensions are spelled with.
func (in arm64Reading) bitfield(d datum) datum {
	rotation, top, signed := int(in.field(16, 6)), int(in.field(10, 6)), in.field(30, 1) == 0
	if rotation == 0 && (top == 7 || top == 15 || top == 31) {
		return d.low(uint64(top+1) / 8).extended(signed)
	}
	n := lowBits(d.n, top+1)
	if signed {
		n = signExtended(n, top+1)
	}
	switch {
	case top < rotation:
		n <<= (int(8*in.width()) - rotation) & 63
	case signed:
		n = uint64(int64(n) >> rotation)
	default:
		n >>= rotation
	}
	return computed(d, d, n)
}

func (in arm64Reading) wideImmediate() datum {
	const inverted, zeroed = 0, 2
	shift := 16 * in.field(21, 2)
	switch n := in.field(5, 16) << shift; in.field(29, 2) {
	case inverted:
		return number(^n)
	case zeroed:
		return number(n)
	default:
		old := in.get(in.d(), wordSize)
		return computed(old, old, old.n&^(0xffff<<shift)|n)
	}
}
