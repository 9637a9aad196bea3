package disasm

// The patterns that only accessors need. They cover both widths.
const (
	hint            pattern = 0xfffff01f_d503201f // nop, and those of BTI and pointer authentication
	plainJump       pattern = 0xfffffc1f_d61f0000
	plainCall       pattern = 0xfffffc1f_d63f0000
	addOrSubtract   pattern = 0x1f800000_11000000 // with an immediate
	addOrSubtractBy pattern = 0x1f20fc00_0b000000 // with a register that is not shifted
	moveWide        pattern = 0x1f800000_12800000
	moveRegister    pattern = 0x7fe0ffe0_2a0003e0
	exclusiveOr     pattern = 0x7fe0fc00_4a000000
	andLowBits      pattern = 0x1fbf0000_12000000 // and, orr, eor or ands, with a mask that is not rotated
	extendLowBits   pattern = 0x3fbf0000_13000000 // sxtb, uxth and the like
	setIfEqual      pattern = 0x7fffefe0_1a9f07e0 // cset with eq or ne
	moveFloat       pattern = 0xffbffc00_1e204000
	moveFloatBits   pattern = 0x7fbefc00_1e260000 // fmov to or from a general register
	loadAcquire     pattern = 0x3ffffc00_08dffc00
)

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
	switch target := in.jumpTarget(in.at); {
	case in.is(hint):
	case in.is(returnToCaller):
		if in.field(11, 1) == 1 { // retaa and retab name no register
			r.resume(arm64Leave(r))
		} else {
			r.resume(in.get(in.n(), wordSize))
		}
	case in.is(branch):
		r.jump(number(target))
	case in.is(plainJump):
		r.jump(in.get(in.n(), wordSize))
	case in.is(branchWithLink):
		in.call(number(in.at + in.signedField(0, 26)*instructionSize))
	case in.is(plainCall):
		in.call(in.get(in.n(), wordSize))
	case in.is(branchOnCondition) && in.field(1, 4) == 0: // eq or ne
		r.branch(r.compared, in.field(0, 1) == 0, target)
	case in.is(branchOnZero):
		r.branch(in.get(in.d(), in.width()), in.field(24, 1) == 0, target)
	case in.is(branchOnBit):
		bit := number(1 << (in.field(31, 1)<<5 | in.field(19, 5)))
		r.branch(masked(in.get(in.d(), in.width()), bit), in.field(24, 1) == 0, target)
	case in.is(loadOrStore):
		in.loadOrStore()
	default:
		in.compute()
	}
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
	first, second, lastBit := in.get(in.n(), size), in.get(in.m(), size), in.field(10, 6)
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
		in.set(in.d(), in.arithmetic(first, second), size)
	case in.is(moveWide):
		in.set(in.d(), in.wideImmediate(), size)
	case in.is(moveRegister):
		in.set(in.d(), second, size)
	case in.is(exclusiveOr):
		in.set(in.d(), computed(first, second, first.n^second.n), size)
	case in.is(andLowBits) && in.field(29, 1) == in.field(30, 1) && in.field(22, 1) == in.field(31, 1) && lastBit < 8*size:
		result := masked(first, number(2<<lastBit-1))
		if in.field(29, 1) == 1 {
			in.compared = result
		}
		in.set(in.d(), result, size)
	case in.is(extendLowBits) && (lastBit == 7 || lastBit == 15 || lastBit == 31):
		in.set(in.d(), first.low((lastBit+1)/8).extended(in.field(30, 1) == 0), size)
	case in.is(setIfEqual):
		truth := in.field(12, 1) // the encoding has the opposite condition
		if in.need(in.compared) != 0 {
			truth ^= 1
		}
		in.set(in.d(), number(truth), size)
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
	result := sum(a, b)
	if in.field(30, 1) == 1 {
		result = difference(a, b)
	}
	if in.field(29, 1) == 1 {
		in.compared = result.low(in.width())
	}
	return result
}

func (in arm64Reading) wideImmediate() datum {
	const inverted, zeroed = 0, 2
	shift := 16 * in.field(21, 2)
	switch bits := in.field(5, 16) << shift; in.field(29, 2) {
	case inverted:
		return number(^bits)
	case zeroed:
		return number(bits)
	default:
		old := in.get(in.d(), wordSize)
		return computed(old, old, old.n&^(0xffff<<shift)|bits)
	}
}

func (in arm64Reading) loadOrStore() {
	base, size, operation := in.registers[in.n()], uint64(1)<<in.field(30, 2), in.field(22, 2)
	switch {
	case in.is(loadAcquire):
		in.transfer(in.d(), base, size, 1)
	case in.is(unsignedOffset):
		in.transfer(in.d(), sum(base, number(in.field(10, 12)*size)), size, operation)
	case in.is(signedOffset):
		in.transfer(in.d(), in.indexed(in.signedField(12, 9), in.field(10, 2)), size, operation)
	case in.is(registerOffset) && in.field(12, 4) == 0b0110: // a whole register, not shifted
		in.transfer(in.d(), sum(base, in.get(in.m(), wordSize)), size, operation)
	case in.is(pair) && in.field(30, 1) == 0 && in.field(26, 1) == 0:
		size = in.width()
		addr := in.indexed(in.signedField(15, 7)*size, in.field(23, 2))
		in.transfer(in.d(), addr, size, operation&1)
		in.transfer(in.a(), sum(addr, number(size)), size, operation&1)
	default:
		in.refuseInstruction()
	}
}

// indexed returns the address of a transfer that may also advance its base register.
func (in arm64Reading) indexed(offset, mode uint64) datum {
	const postIndex, preIndex = 1, 3
	base := in.registers[in.n()]
	advanced := sum(base, number(offset))
	if mode == postIndex || mode == preIndex {
		in.registers[in.n()] = advanced
	}
	if mode == postIndex {
		return base
	}
	return advanced
}

func (in arm64Reading) transfer(register uint64, addr datum, size, operation uint64) {
	const stores, loads, signedToWord = 0, 1, 2
	switch isVector := in.field(26, 1) == 1; {
	case operation > loads && (isVector || size == wordSize): // a whole vector, or a prefetch
		in.refuseInstruction()
	case isVector && operation == stores:
		in.store(addr, in.registers[firstVector+register].low(size))
	case isVector:
		in.registers[firstVector+register] = in.load(addr, size)
	case operation == stores:
		in.store(addr, in.get(register, size))
	case operation <= signedToWord:
		in.set(register, in.load(addr, size).extended(operation == signedToWord), wordSize)
	default:
		in.set(register, in.load(addr, size).extended(true), 4)
	}
}
