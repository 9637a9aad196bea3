package disasm

import "math/bits"

// These hold for both widths, and for the forms that set the flags.
const (
	anyAddRegister   pattern = 0x1f000000_0b000000
	logicalImmediate pattern = 0x1f800000_12000000
	logicalRegister  pattern = 0x1f000000_0a000000
	moveBits         pattern = 0x1f800000_13000000
	carryOrCompare   pattern = 0x3f800000_3a000000 // adcs, ccmp
	scalableVector   pattern = 0x1e000000_04000000
)

// arm64OnPath is the instruction that a path has reached.
type arm64OnPath struct {
	*path
	word
}

func arm64Follow(p *path, code []byte) {
	in := arm64OnPath{p, wordAt(code)}
	switch {
	case in.is(undefinedWord) || in.is(breakpoint):
		p.ended = true
	case in.is(branchOrSystem):
		in.control()
		return
	case in.is(loadOrStore):
		in.transfer()
	case in.is(vectorOrFloat) || in.is(scalableVector):
		p.flags = status{}
		if in.is(convertInteger) || in.is(convertFixed) || in.is(copyElement) {
			in.set(in.d(), fact{})
		}
	default:
		in.compute()
	}
	p.pc += instructionSize
}

// get and set take register 31 for zero, where others take it for the stack pointer.
func (in arm64OnPath) get(register uint64) fact {
	if register == zeroRegister {
		return in.made(0)
	}
	return in.registers[register]
}

func (in arm64OnPath) set(register uint64, d fact) {
	if register != zeroRegister {
		in.registers[register] = d
	}
}

func (in arm64OnPath) width() uint64 { return 4 << in.field(31, 1) }

func (in arm64OnPath) control() {
	target, tested := in.jumpTarget(in.pc), in.get(in.d()).low(in.width())
	in.pc += instructionSize
	switch ifSet := in.field(24, 1) == 1; {
	case in.is(branch):
		in.jump(exactly(target))
	case in.is(branchWithLink) || in.is(callRegister):
		in.call()
	case in.is(returnToCaller):
		in.leave()
	case in.is(branchToRegister):
		in.jump(in.get(in.n()))
	case in.is(branchOnCondition):
		in.branch(target, in.flags.satisfy(conditionCode(in.field(0, 4))), in.flags.known)
	case in.is(branchOnZero):
		in.branch(target, tested.n != 0 == ifSet, tested.decides())
	case in.is(branchOnBit):
		in.branch(target, tested.n>>(in.field(31, 1)<<5|in.field(19, 5))&1 == 1 == ifSet, tested.decides())
	case in.is(systemResult):
		in.set(in.d(), fact{})
	}
}

func (in arm64OnPath) compute() {
	var result fact
	switch {
	case in.is(adr) || in.is(adrp):
		in.set(in.d(), exactly(in.relativeAddress(in.pc)))
		return
	case in.is(addOrSubtract):
		in.add(in.registers[in.n()], exactly(in.field(10, 12)<<(12*in.field(22, 1))), true)
		return
	case in.is(anyAddRegister) && in.field(21, 1) == 1:
		in.add(in.registers[in.n()], in.extended().shifted(in.field(10, 3)), true)
		return
	case in.is(anyAddRegister):
		in.add(in.get(in.n()), in.shiftedOperand(), false)
		return
	case in.is(logicalImmediate):
		result = in.logical(in.made(in.bitMask()))
		if in.field(29, 2) != 3 {
			in.registers[in.d()] = result.low(in.width())
		}
	case in.is(logicalRegister):
		operand := in.shiftedOperand()
		if in.field(21, 1) == 1 {
			operand = operand.bits(operand, ^operand.n)
		}
		result = in.logical(operand)
	case in.is(moveWide):
		result = in.moveWide()
	case in.is(moveBits):
		result = in.bitField()
	case in.is(carryOrCompare):
		in.flags = status{}
		if in.field(22, 1) == 1 {
			return
		}
	}
	in.set(in.d(), result.low(in.width()))
}

func (in arm64OnPath) add(a, b fact, toStackPointer bool) {
	subtracts, setsFlags := in.field(30, 1) == 1, in.field(29, 1) == 1
	result := a.plus(b)
	if subtracts {
		result = a.with(b, a.n-b.n)
	}
	if setsFlags {
		in.flags = compared(a, b, in.width())
		in.flags.known = in.flags.known && subtracts
	}
	if toStackPointer && !setsFlags {
		in.registers[in.d()] = result.low(in.width())
	} else {
		in.set(in.d(), result.low(in.width()))
	}
}

func (in arm64OnPath) logical(b fact) fact {
	const or, exclusiveOr, andWithFlags = 1, 2, 3
	a := in.get(in.n())
	switch in.field(29, 2) {
	case or:
		if in.n() == zeroRegister {
			return b
		}
		return a.bits(b, a.n|b.n)
	case exclusiveOr:
		return a.bits(b, a.n^b.n)
	case andWithFlags:
		in.flags = compared(a.bits(b, a.n&b.n), exactly(0), in.width())
		in.flags.below = true // it clears the carry
	}
	return a.bits(b, a.n&b.n)
}

func (in arm64OnPath) shiftedOperand() fact {
	switch d := in.get(in.m()); {
	case in.field(10, 6) == 0:
		return d
	case in.field(22, 2) == 0:
		return d.shifted(in.field(10, 6))
	}
	return fact{}
}

func (in arm64OnPath) extended() fact {
	if in.field(15, 1) == 1 {
		return in.get(in.m()).signed(1 << in.field(13, 2))
	}
	return in.get(in.m()).low(1 << in.field(13, 2))
}

// bitMask decodes the operand of a logical instruction: a rotated run of ones, repeated.
func (in arm64OnPath) bitMask() uint64 {
	period := uint64(1) << max(bits.Len64(in.field(22, 1)<<6|in.field(10, 6)^0x3f)-1, 0)
	mask := uint64(1)<<(in.field(10, 6)%period+1) - 1
	for ; period < 64; period *= 2 {
		mask |= mask << period
	}
	return bits.RotateLeft64(mask, -int(in.field(16, 6)))
}

func (in arm64OnPath) moveWide() fact {
	const inverted, keep = 0, 3
	shift := 16 * in.field(21, 2)
	n := in.field(5, 16) << shift
	switch old := in.get(in.d()); in.field(29, 2) {
	case inverted:
		return in.made(^n)
	case keep:
		return old.bits(old, old.n&^(0xffff<<shift)|n)
	}
	return in.made(n)
}

// bitField does shifts and extensions.
func (in arm64OnPath) bitField() fact {
	const signed, insert = 0, 1
	source, first, last := in.get(in.n()), in.field(16, 6), in.field(10, 6)
	n := source.n << (63 - last)
	switch in.field(29, 2) {
	case insert:
		return fact{}
	case signed:
		n = uint64(int64(n) >> (63 - last))
		if last >= first {
			return source.bits(source, uint64(int64(n)>>first))
		}
	default:
		n >>= 63 - last
		if last >= first {
			return source.bits(source, n>>first)
		}
	}
	return source.bits(source, n<<(8*in.width()-first))
}

func (in arm64OnPath) transfer() {
	base, isVector, operation := in.registers[in.n()], in.field(26, 1) == 1, in.field(22, 2)
	scale, loads, extends := in.field(30, 2), operation != 0, operation >= 2
	if isVector && extends {
		scale, loads = 4, operation == 3
	}
	move := func(register uint64, address fact) {
		switch {
		case isVector && loads:
		case isVector:
			in.store(address, 1<<scale, fact{})
		case !loads:
			in.store(address, 1<<scale, in.get(register))
		case extends:
			in.set(register, in.load(address, 1<<scale).signed(1<<scale))
		default:
			in.set(register, in.load(address, 1<<scale))
		}
	}
	indexed := func(offset, mode uint64) fact {
		const postIndex, preIndex = 1, 3
		if mode == postIndex || mode == preIndex {
			in.registers[in.n()] = base.plus(exactly(offset))
		}
		if mode == postIndex {
			return base
		}
		return base.plus(exactly(offset))
	}
	switch isPrefetch := !isVector && scale == 3 && extends; {
	case in.is(pair):
		scale, loads, extends = 2+in.field(31, 1), operation&1 == 1, in.field(30, 1) == 1
		if isVector {
			scale = 2 + in.field(30, 2)
		}
		address := indexed(in.signedField(15, 7)<<scale, in.field(23, 2))
		move(in.d(), address)
		move(in.a(), address.plus(exactly(1<<scale)))
	case isPrefetch && (in.is(unsignedOffset) || in.is(signedOffset) || in.is(registerOffset)):
	case in.is(unsignedOffset):
		move(in.d(), base.plus(exactly(in.field(10, 12)<<scale)))
	case in.is(signedOffset):
		move(in.d(), indexed(in.signedField(12, 9), in.field(10, 2)))
	case in.is(registerOffset):
		move(in.d(), base.plus(in.extended().shifted(scale*in.field(12, 1))))
	default: // literals, atomics and whole structures
		in.touch(base, 1)
		if !isVector {
			in.set(in.d(), fact{})
		}
		if in.is(exclusive) {
			in.set(in.m(), fact{})
		}
	}
}

// arm64Numbers lists the DWARF numbers of the registers, which are their encodings.
func arm64Numbers() (numbers []int) {
	for n := range zeroRegister + 1 {
		numbers = append(numbers, n)
	}
	return numbers
}

func arm64ReturnsThrough(code []byte) (register int, ok bool) {
	const link = 30
	const hint pattern = 0xfffff01f_d503201f
	register = link
	for ; len(code) >= instructionSize; code = code[instructionSize:] {
		switch w := wordAt(code); {
		case w.is(move) && w.d() == link:
			register = int(w.m())
		case !w.is(hint):
			return register, w.is(returnToCaller) && w.n() == link
		}
	}
	return 0, false
}
