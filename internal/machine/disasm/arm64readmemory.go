package disasm

func (in arm64Reading) loadOrStore() {
	base, size, operation := in.registers[in.n()], uint64(1)<<in.field(30, 2), in.field(22, 2)
	switch {
	case in.is(loadAcquire):
		in.transfer(in.d(), base, size, 1)
	case in.is(unsignedOffset):
		in.transfer(in.d(), sum(base, number(in.field(10, 12)*size)), size, operation)
	case in.is(signedOffset):
		in.transfer(in.d(), in.indexed(in.signedField(12, 9), in.field(10, 2)), size, operation)
	case in.is(registerOffset):
		index := in.get(in.m(), 4<<in.field(13, 1)).extended(in.field(15, 1) == 1)
		in.transfer(in.d(), sum(base, shifted(index, in.field(30, 2)*in.field(12, 1))), size, operation)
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
