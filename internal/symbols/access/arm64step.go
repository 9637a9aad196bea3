package access

// zeroRegister is also the number of the stack pointer. Neither is followed.
const zeroRegister = 31

func arm64Step(t *tracer) flow {
	w, to := wordAt(t.code.from(t.pc)), flow{next: t.pc + instructionSize}
	switch {
	case w.is(undefinedWord):
		return flow{}
	case w.is(branchOrSystem):
		to = arm64Branch(t, w, to.next)
	case w.is(loadOrStore):
		arm64Transfer(t, w)
		arm64Spill(t, w)
	case w.is(vectorOrFloat):
		if w.is(convertInteger) || w.is(convertFixed) || w.is(copyElement) {
			t.registers[w.d()] = value{}
		}
	default:
		t.registers[w.d()] = arm64Compute(t, w)
	}
	t.registers[zeroRegister] = value{}
	return to
}

func arm64Branch(t *tracer, w word, next uint64) flow {
	switch {
	case w.is(branch):
		return flow{jump: w.jumpTarget(t.pc)}
	case w.is(branchWithLink):
		return t.call(t.pc+w.signedField(0, 26)*instructionSize, next)
	case w.is(callRegister):
		return t.call(0, next)
	case w.is(returnToCaller):
		t.handOn(t.registers[0])
		return flow{}
	case w.is(branchToRegister):
		t.handOnArguments()
		return flow{}
	case w.is(breakpoint):
		return flow{}
	case w.is(systemCall):
		t.handOnArguments()
		t.registers[0] = value{}
	case w.is(readThreadPointer):
		t.registers[w.d()] = t.defined(value{kind: threadPointer})
	case w.is(readSystem):
		t.registers[w.d()] = value{}
	}
	return flow{next: next, jump: w.jumpTarget(t.pc)}
}

// arm64Compute returns the result of a data-processing instruction.
func arm64Compute(t *tracer, w word) value {
	first, second := t.registers[w.n()], t.registers[w.m()]
	switch {
	case w.is(adrp):
		return t.defined(constant(w.relativeAddress(t.pc)))
	case w.is(adr):
		return t.formed(t.defined(constant(w.relativeAddress(t.pc))))
	case w.is(addImmediate):
		amount := w.field(10, 12) << (12 * w.field(22, 1))
		if w.field(30, 1) == 1 {
			amount = -amount
		}
		return t.formed(t.add(first, constant(amount)))
	case w.is(addShifted):
		return t.add(first, scaled(second, 1<<w.field(10, 6)))
	case w.is(addExtended):
		return t.add(first, value{})
	case w.is(multiplyAdd):
		return t.add(t.registers[w.a()], value{})
	case w.is(move):
		return t.copied(second)
	case w.is(moveZero):
		return t.defined(constant(w.field(5, 16) << (16 * w.field(21, 2))))
	case w.is(moveKeep) && t.registers[w.d()].kind == number:
		kept, shift := t.registers[w.d()], 16*w.field(21, 2)
		kept.offset = kept.offset&^(0xffff<<shift) | w.field(5, 16)<<shift
		return kept
	case w.is(compareRegisters):
		t.consume(first)
		t.consume(second)
	case w.is(conditionalSelect):
		t.handOn(first)
		t.handOn(second)
	}
	return value{}
}

// arm64Transfer interprets a load or a store.
func arm64Transfer(t *tracer, w word) {
	base := t.registers[w.n()]
	isVector, operation := w.field(26, 1) == 1, w.field(22, 2)
	size := uint64(1) << w.field(30, 2)
	if isVector && operation >= 2 {
		size = 16
	}
	transfer := func(register uint64, addr value, loads bool) {
		effect := Writes
		if loads {
			effect = Reads
		}
		t.touch(addr, size, effect)
		switch {
		case isVector:
		case loads:
			t.registers[register] = t.load(addr)
		default:
			t.handOn(t.registers[register])
		}
	}
	switch {
	case w.is(loadLiteral):
		transfer(w.d(), constant(w.relativeAddress(t.pc)), true)
	case w.is(unsignedOffset):
		transfer(w.d(), t.add(base, constant(w.field(10, 12)*size)), operation != 0)
	case w.is(signedOffset):
		transfer(w.d(), arm64Indexed(t, w, w.signedField(12, 9), w.field(10, 2)), operation != 0)
	case w.is(registerOffset):
		var index value
		if is64Bit := w.field(13, 2) == 3; is64Bit && (w.field(12, 1) == 0 || size == 1) {
			index = t.registers[w.m()]
		}
		transfer(w.d(), t.add(base, index), operation != 0)
	case w.is(pair):
		size = 4 << w.field(31, 1)
		if isVector {
			size = 4 << w.field(30, 2)
		}
		addr := arm64Indexed(t, w, w.signedField(15, 7)*size, w.field(23, 2))
		transfer(w.d(), addr, operation&1 == 1)
		transfer(w.a(), t.add(addr, constant(size)), operation&1 == 1)
	default:
		arm64OtherTransfer(t, w)
	}
}

// arm64Spill follows a value into the stack frame or out of it.
func arm64Spill(t *tracer, w word) {
	const framePointer = 29
	var offset uint64
	switch isWord := w.field(30, 2) == 3 && w.field(26, 1) == 0; {
	case t.journal == nil || !isWord || w.n() < framePointer:
		return
	case w.is(unsignedOffset):
		offset = w.field(10, 12) * wordSize
	case w.is(signedOffset) && w.field(10, 2) == 0:
		offset = w.signedField(12, 9)
	default:
		return
	}
	if at := (slot{int(w.n()), offset}); w.field(22, 2) == 0 {
		t.journal.spill(at, t.registers[w.d()])
	} else if v, spilled := t.journal.spilled[at]; spilled {
		t.registers[w.d()] = v
	}
}

// arm64Indexed returns the address of a transfer that may also advance its base register.
func arm64Indexed(t *tracer, w word, offset, mode uint64) value {
	const postIndex, preIndex = 1, 3
	base := t.registers[w.n()]
	sum := t.add(base, constant(offset))
	if mode == postIndex || mode == preIndex {
		t.registers[w.n()] = sum
		t.registers[w.n()].base = true
	}
	if mode == postIndex {
		return base
	}
	return sum
}

// arm64OtherTransfer forgets every register that one of the rarer transfers might write.
func arm64OtherTransfer(t *tracer, w word) {
	if w.is(exclusive) || w.is(atomic) || w.is(structures) {
		effects := []Effect{Reads, Writes}
		if !w.is(atomic) { // bit 22 marks a load
			effects = effects[1-w.field(22, 1):][:1]
		}
		t.touch(t.add(t.registers[w.n()], constant(0)), 1, effects...)
	}
	written := []uint64{w.d(), w.d() | 1, w.a(), w.m(), w.m() | 1, w.n()}
	switch {
	case w.is(atomic):
		written = written[:1]
	case w.is(exclusive) && w.field(21, 1) == 0: // not a pair, nor a compare-and-swap
		written = []uint64{w.d(), w.m()}
	}
	for _, register := range written {
		t.registers[register] = value{}
	}
}
