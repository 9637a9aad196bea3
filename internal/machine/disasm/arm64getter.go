package disasm

import "math/bits"

// The classes that only a getter needs, with both sizes of register.
const (
	anyHint          pattern = 0xfffff01f_d503201f // also BTI, and the signing of return addresses
	anyAddImmediate  pattern = 0x1f800000_11000000 // or sub
	anyAddShifted    pattern = 0x1fe00000_0b000000 // or sub; shifted left
	anyLogicShifted  pattern = 0x1fc00000_0a000000 // shifted left
	anyLogicConstant pattern = 0x1f800000_12000000
	anyMoveWide      pattern = 0x1f800000_12800000
	anyBitfieldMove  pattern = 0x3f800000_13000000 // signed or unsigned
	anySelect        pattern = 0x7fe00800_1a800000 // csel or csinc
	anyPair64        pattern = 0xfe000000_a8000000
	plainRegister    pattern = 0xff9ffc1f_d61f0000 // br, blr or ret
)

const (
	// stackOrZero is the number of the stack pointer in some operands, and of the zero register in the others.
	stackOrZero, linkRegister = 31, 30
	// A PLT entry jumps to pltTarget, with the address of its slot in pltSlot.
	pltSlot, pltTarget = 16, 17
)

// conditionsARM64 is indexed by bits 1 to 3 of the condition.
var conditionsARM64 = [8]condition{0: isZero, 1: isBelow, 2: isNegative, 4: isBelowOrEqual, 5: isLess, 6: isLessOrEqual}

// getterARM64 interprets one instruction.
type getterARM64 struct {
	*getter
	word
	at uint64
}

func enterGetterARM64(g *getter) {
	g.registers[stackOrZero], g.registers[linkRegister] = getterStackStart+getterStackSize, getterReturn
}

func stepGetterARM64(g *getter, code []byte) {
	x := getterARM64{g, wordAt(code), g.pc}
	g.pc += instructionSize
	if !x.is(anyHint) && !x.compute() && !x.jump() && !x.transfer() {
		g.fail(errNoGetter)
	}
}

func (x getterARM64) bits() int { return 32 << x.field(31, 1) }

func (x getterARM64) get(register uint64) uint64 {
	if register == stackOrZero {
		return 0
	}
	return x.registers[register]
}

func (x getterARM64) set(register, n uint64, bits int) {
	if register != stackOrZero {
		x.registers[register] = lowBits(n, bits)
	}
}

func (x getterARM64) taken(code uint64) bool {
	// Of these tests, only those for zero and negative have the even number.
	odd := code>>1 != 0 && code>>1 != 2
	return x.holds(conditionsARM64[code>>1]) == (odd == (code&1 == 1))
}

func (x getterARM64) compute() bool {
	size, setsFlags := x.bits(), x.field(29, 1) == 1
	switch {
	case x.is(adr), x.is(adrp):
		x.set(x.d(), x.relativeAddress(x.at), 64)
	case x.is(anyAddImmediate):
		sum := x.add(x.registers[x.n()], x.field(10, 12)<<(12*x.field(22, 1)))
		if !setsFlags || x.d() != stackOrZero {
			x.registers[x.d()] = lowBits(sum, size)
		}
	case x.is(anyAddShifted):
		x.set(x.d(), x.add(x.get(x.n()), x.get(x.m())<<x.field(10, 6)), size)
	case x.is(anyLogicShifted):
		x.set(x.d(), x.logic(x.get(x.m())<<x.field(10, 6)^-x.field(21, 1)), size)
	case x.is(anyLogicConstant):
		x.set(x.d(), x.logic(x.bitmask()), size)
		return x.d() != stackOrZero || x.field(29, 2) == 3
	case x.is(anyMoveWide):
		shift := 16 * x.field(21, 2)
		n := x.field(5, 16) << shift
		x.set(x.d(), [4]uint64{0: ^n, 2: n, 3: x.get(x.d())&^(0xffff<<shift) | n}[x.field(29, 2)], size)
	case x.is(anyBitfieldMove):
		x.set(x.d(), x.bitfield(), size)
	case x.is(anySelect):
		n := x.get(x.m()) + x.field(10, 1)
		if x.taken(x.field(12, 4)) {
			n = x.get(x.n())
		}
		x.set(x.d(), n, size)
	default:
		return false
	}
	return true
}

func (x getterARM64) add(a, b uint64) uint64 {
	subtracts, setsFlags := x.field(30, 1) == 1, x.field(29, 1) == 1
	switch {
	case subtracts && setsFlags:
		return x.subtract(a, b, x.bits())
	case subtracts:
		return a - b
	case setsFlags:
		x.flags = nil
	}
	return a + b
}

// logic applies and, orr, eor or ands.
func (x getterARM64) logic(b uint64) uint64 {
	a, operation := x.get(x.n()), x.field(29, 2)
	if operation == 3 {
		x.setFlags(a&b, x.bits(), true) // a clear carry means "below" here
	}
	return [4]uint64{a & b, a | b, a ^ b, a & b}[operation]
}

// bitmask decodes a logical instruction's constant: a rotated run of ones, repeated.
func (x getterARM64) bitmask() uint64 {
	ones := x.field(10, 6)
	period := uint64(1) << max(bits.Len64(x.field(22, 1)<<6|ones^0x3f)-1, 1)
	mask := lowBits(^uint64(0), int(ones%period+1))
	for width := period; width < 64; width *= 2 {
		mask |= mask << width
	}
	return bits.RotateLeft64(mask, -int(x.field(16, 6)))
}

// bitfield applies ubfm or sbfm, which shifts and extensions are spelled with.
func (x getterARM64) bitfield() uint64 {
	rotation, top := int(x.field(16, 6)), int(x.field(10, 6))
	n := signExtended(x.get(x.n()), top+1)
	if x.field(30, 1) == 1 {
		n = lowBits(n, top+1)
	}
	switch {
	case top < rotation:
		return n << ((x.bits() - rotation) & 63)
	case x.field(30, 1) == 1:
		return n >> rotation
	}
	return uint64(int64(n) >> rotation)
}

func (x getterARM64) jump() bool {
	target, taken, negated := x.jumpTarget(x.at), true, x.field(24, 1) == 1
	switch {
	case x.is(branch):
	case x.is(branchWithLink):
		target, x.registers[linkRegister] = x.at+x.signedField(0, 26)*instructionSize, x.pc
	case x.is(branchOnCondition):
		taken = x.taken(x.field(0, 4))
	case x.is(branchOnZero):
		taken = (lowBits(x.get(x.d()), x.bits()) != 0) == negated
	case x.is(branchOnBit):
		taken = (x.get(x.d())>>(x.field(31, 1)<<5|x.field(19, 5))&1 == 1) == negated
	case x.is(plainRegister):
		target = x.get(x.n())
		if slot := x.registers[pltSlot]; x.n() == pltTarget && x.load(slot, wordSize) == target {
			target = x.callee(slot)
		}
		if x.is(callRegister) {
			x.registers[linkRegister] = x.pc
		}
	case x.is(returnToCaller): // with authentication
		target = x.registers[linkRegister]
	default:
		return false
	}
	if taken {
		x.pc = target
	}
	return true
}

// transfer interprets loads and stores of general registers.
func (x getterARM64) transfer() bool {
	const postIndex, preIndex, unsignedWord, shiftedIndex = 1, 3, 2, 3
	scale := x.field(30, 2)
	var offset, mode uint64
	switch extension := x.field(13, 3); {
	case x.field(26, 1) == 1: // a vector register
		return false
	case x.is(anyPair64):
		offset, mode = x.signedField(15, 7)*wordSize, x.field(23, 2)
	case x.is(unsignedOffset):
		offset = x.field(10, 12) << scale
	case x.is(signedOffset):
		offset, mode = x.signedField(12, 9), x.field(10, 2)
	case x.is(registerOffset) && (extension == unsignedWord || extension == shiftedIndex):
		offset = lowBits(x.get(x.m()), 8<<extension) << (scale * x.field(12, 1))
	case x.is(registerOffset) && extension == unsignedWord+4: // a signed one
		offset = signExtended(x.get(x.m()), 32) << (scale * x.field(12, 1))
	default:
		return false
	}
	addr := x.registers[x.n()] + offset
	if mode == postIndex || mode == preIndex {
		x.registers[x.n()] = addr
	}
	if mode == postIndex {
		addr -= offset
	}
	if !x.is(anyPair64) {
		return x.move(x.d(), addr, 1<<scale, x.field(22, 2))
	}
	return x.move(x.d(), addr, wordSize, x.field(22, 1)) && x.move(x.a(), addr+wordSize, wordSize, x.field(22, 1))
}

func (x getterARM64) move(register, addr uint64, size int, operation uint64) bool {
	const stores, loads, loadsSigned64 = 0, 1, 2
	switch {
	case operation == stores:
		x.store(addr, size, x.get(register))
	case operation == loads:
		x.set(register, x.load(addr, size), 64)
	case size == wordSize: // a prefetch
		return false
	case operation == loadsSigned64:
		x.set(register, signExtended(x.load(addr, size), 8*size), 64)
	default:
		x.set(register, signExtended(x.load(addr, size), 8*size), 32)
	}
	return true
}
