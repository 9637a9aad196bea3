package disasm

// zeroRegister is also the number of the stack pointer. Neither is followed.
const zeroRegister = 31

func arm64Step(c *CPU) Successors {
	w, to := wordAt(c.Code.From(c.PC)), Successors{Next: c.PC + instructionSize}
	switch {
	case w.is(undefinedWord):
		return Successors{}
	case w.is(branchOrSystem):
		to = arm64Branch(c, w, to.Next)
	case w.is(loadOrStore):
		arm64Transfer(c, w)
		arm64Spill(c, w)
	case w.is(vectorOrFloat):
		if w.is(convertInteger) || w.is(convertFixed) || w.is(copyElement) {
			c.Registers[w.d()] = Value{}
		}
	default:
		c.Registers[w.d()] = arm64Compute(c, w)
	}
	c.Registers[zeroRegister] = Value{}
	return to
}

func arm64Branch(c *CPU, w word, next uint64) Successors {
	switch {
	case w.is(branch):
		return Successors{Jump: w.jumpTarget(c.PC)}
	case w.is(branchWithLink):
		return c.Call(c.PC+w.signedField(0, 26)*instructionSize, next)
	case w.is(callRegister):
		return c.Call(0, next)
	case w.is(returnToCaller):
		c.Escape(c.Registers[0])
		return Successors{}
	case w.is(branchToRegister):
		c.EscapeArguments()
		return Successors{}
	case w.is(breakpoint):
		return Successors{}
	case w.is(systemCall):
		c.EscapeArguments()
		c.Registers[0] = Value{}
	case w.is(readThreadPointer):
		c.Registers[w.d()] = c.Defined(Value{Kind: ThreadPointer})
	case w.is(readSystem):
		c.Registers[w.d()] = Value{}
	}
	return Successors{Next: next, Jump: w.jumpTarget(c.PC)}
}

// arm64Compute returns the result of a data-processing instruction.
func arm64Compute(c *CPU, w word) Value {
	first, second := c.Registers[w.n()], c.Registers[w.m()]
	switch {
	case w.is(adrp):
		return c.Defined(constant(w.relativeAddress(c.PC)))
	case w.is(adr):
		return c.Formed(c.Defined(constant(w.relativeAddress(c.PC))))
	case w.is(addImmediate):
		amount := w.field(10, 12) << (12 * w.field(22, 1))
		if w.field(30, 1) == 1 {
			amount = -amount
		}
		return c.Formed(c.Add(first, constant(amount)))
	case w.is(addShifted):
		return c.Add(first, scaled(second, 1<<w.field(10, 6)))
	case w.is(addExtended):
		return c.Add(first, Value{})
	case w.is(multiplyAdd):
		return c.Add(c.Registers[w.a()], Value{})
	case w.is(move):
		return c.Copy(second)
	case w.is(moveZero):
		return c.Defined(constant(w.field(5, 16) << (16 * w.field(21, 2))))
	case w.is(moveKeep) && c.Registers[w.d()].Kind == Number:
		kept, shift := c.Registers[w.d()], 16*w.field(21, 2)
		kept.Offset = kept.Offset&^(0xffff<<shift) | w.field(5, 16)<<shift
		return kept
	case w.is(compareRegisters):
		c.Consume(first)
		c.Consume(second)
	case w.is(conditionalSelect):
		c.Escape(first)
		c.Escape(second)
	}
	return Value{}
}

// arm64Transfer interprets a load or a store.
func arm64Transfer(c *CPU, w word) {
	base := c.Registers[w.n()]
	isVector, operation := w.field(26, 1) == 1, w.field(22, 2)
	size := uint64(1) << w.field(30, 2)
	if isVector && operation >= 2 {
		size = 16
	}
	transfer := func(register uint64, addr Value, loads bool) {
		effect := Writes
		if loads {
			effect = Reads
		}
		c.Touch(addr, size, effect)
		switch {
		case isVector:
		case loads:
			c.Registers[register] = c.Load(addr)
		default:
			c.Escape(c.Registers[register])
		}
	}
	switch {
	case w.is(loadLiteral):
		transfer(w.d(), constant(w.relativeAddress(c.PC)), true)
	case w.is(unsignedOffset):
		transfer(w.d(), c.Add(base, constant(w.field(10, 12)*size)), operation != 0)
	case w.is(signedOffset):
		transfer(w.d(), arm64Indexed(c, w, w.signedField(12, 9), w.field(10, 2)), operation != 0)
	case w.is(registerOffset):
		var index Value
		if is64Bit := w.field(13, 2) == 3; is64Bit && (w.field(12, 1) == 0 || size == 1) {
			index = c.Registers[w.m()]
		}
		transfer(w.d(), c.Add(base, index), operation != 0)
	case w.is(pair):
		size = 4 << w.field(31, 1)
		if isVector {
			size = 4 << w.field(30, 2)
		}
		addr := arm64Indexed(c, w, w.signedField(15, 7)*size, w.field(23, 2))
		transfer(w.d(), addr, operation&1 == 1)
		transfer(w.a(), c.Add(addr, constant(size)), operation&1 == 1)
	default:
		arm64OtherTransfer(c, w)
	}
}

// arm64Spill follows a value into the stack frame or out of it.
func arm64Spill(c *CPU, w word) {
	const framePointer, pairOfWords = 29, 0b10_101_0_010 // stp and ldp with an offset
	follow := func(register, offset uint64, loads bool) {
		if at := (StackSlot{int(w.n()), offset}); !loads {
			c.spill(at, c.Registers[register])
		} else if v, spilled := c.Spilled[at]; spilled {
			c.Registers[register] = v
		}
	}
	loads := w.field(22, 2) != 0
	switch isWord := w.field(30, 2) == 3 && w.field(26, 1) == 0; {
	case c.Spilled == nil || w.n() < framePointer:
	case isWord && w.is(unsignedOffset):
		follow(w.d(), w.field(10, 12)*wordSize, loads)
	case isWord && w.is(signedOffset) && w.field(10, 2) == 0:
		follow(w.d(), w.signedField(12, 9), loads)
	case w.field(23, 9) == pairOfWords:
		follow(w.d(), w.signedField(15, 7)*wordSize, w.field(22, 1) == 1)
		follow(w.a(), (w.signedField(15, 7)+1)*wordSize, w.field(22, 1) == 1)
	}
}

// arm64Indexed returns the address of a transfer that may also advance its base register.
func arm64Indexed(c *CPU, w word, offset, mode uint64) Value {
	const postIndex, preIndex = 1, 3
	base := c.Registers[w.n()]
	sum := c.Add(base, constant(offset))
	if mode == postIndex || mode == preIndex {
		c.Registers[w.n()] = sum
		c.Registers[w.n()].Base = true
	}
	if mode == postIndex {
		return base
	}
	return sum
}

// arm64OtherTransfer forgets every register that one of the rarer transfers might write.
func arm64OtherTransfer(c *CPU, w word) {
	if w.is(exclusive) || w.is(atomic) || w.is(structures) {
		effects := []Effect{Reads, Writes}
		if !w.is(atomic) { // bit 22 marks a load
			effects = effects[1-w.field(22, 1):][:1]
		}
		c.Touch(c.Add(c.Registers[w.n()], constant(0)), 1, effects...)
	}
	written := []uint64{w.d(), w.d() | 1, w.a(), w.m(), w.m() | 1, w.n()}
	switch {
	case w.is(atomic):
		written = written[:1]
	case w.is(exclusive) && w.field(21, 1) == 0: // not a pair, nor a compare-and-swap
		written = []uint64{w.d(), w.m()}
	}
	for _, register := range written {
		c.Registers[register] = Value{}
	}
}
