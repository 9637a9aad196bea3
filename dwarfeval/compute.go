package dwarfeval

import "fmt"

// compute executes an operation that pushes one value, and returns that value.
func (m *machine) compute(op Operation) (value, error) {
	first, second := op.Operands[0], op.Operands[1]
	switch op.Opcode {
	case OpConst1u, OpConst1s, OpConst2u, OpConst2s, OpConst4u, OpConst4s, OpConst8u, OpConst8s, OpConstu, OpConsts:
		return m.generic(first), nil
	case OpConstx, OpGNUConstIndex:
		return m.lookUp(m.Indexed, first, "the address table")
	case OpConstType, OpGNUConstType:
		return m.typedConstant(first, op.Block)
	case OpBregx:
		return m.based(registerNumber(first), second)
	case OpRegvalType, OpGNURegvalType:
		return m.typedRegister(registerNumber(first), second)
	case OpFbreg:
		return m.offsetFrom(m.FrameBase, first, "the frame base")
	case OpCallFrameCFA:
		return m.offsetFrom(m.CFA, 0, "the canonical frame address")
	case OpPushObjectAddress:
		return m.offsetFrom(m.ObjectAddress, 0, "the object's address")
	case OpFormTLSAddress, OpGNUPushTLSAddress:
		return m.threadLocal()
	case OpEntryValue, OpGNUEntryValue:
		return m.entryValue(op.Block)
	case OpGNUParameterRef:
		argument, err := m.lookUp(m.Parameter, first, "the caller's argument")
		if err != nil {
			return value{}, err
		}
		return argument.markUnextended(), nil
	case OpGNUVariableValue:
		return m.lookUp(m.Variable, first, "the other variable's value")
	case OpWASMLocation:
		return m.wasm(first, second)
	case OpDeref, OpDerefSize, OpDerefType, OpGNUDerefType, OpXderef, OpXderefSize, OpXderefType:
		return m.dereference(op)
	}
	switch {
	case op.Opcode.isLiteral():
		return m.generic(uint64(op.Opcode - OpLit0)), nil
	case op.Opcode.isBased():
		return m.based(int(op.Opcode-OpBreg0), first)
	}
	return m.calculate(op)
}

// calculate executes an operation on the top one or two entries of the stack.
func (m *machine) calculate(op Operation) (value, error) {
	top, err := m.pop()
	if err != nil {
		return value{}, err
	}
	switch op.Opcode {
	case OpAbs, OpNeg, OpNot:
		return top.unary(op.Opcode)
	case OpPlusUconst:
		return arithmetic(OpPlus, top, fromNumber(BaseType{generic, 8}, op.Operands[0]))
	case OpConvert, OpGNUConvert, OpReinterpret, OpGNUReinterpret:
		to, err := m.baseType(op.Operands[0])
		if err != nil {
			return value{}, err
		}
		if op.Opcode == OpConvert || op.Opcode == OpGNUConvert {
			return top.convert(to)
		}
		return top.reinterpret(to)
	}
	below, err := m.pop()
	if err != nil {
		return value{}, err
	}
	if OpEq <= op.Opcode && op.Opcode <= OpNe {
		holds, err := compare(op.Opcode, below, top)
		if holds {
			return m.generic(1), err
		}
		return m.generic(0), err
	}
	return arithmetic(op.Opcode, below, top)
}

func (m *machine) genericType() BaseType  { return BaseType{generic, m.Format.addressSize()} }
func (m *machine) generic(n uint64) value { return fromNumber(m.genericType(), n) }

func (m *machine) lookUp(ask func(uint64) (uint64, error), key uint64, what string) (value, error) {
	if ask == nil {
		return value{}, unavailable(what)
	}
	n, err := ask(key)
	return m.generic(n), err
}

func (m *machine) offsetFrom(ask func() (uint64, error), offset uint64, what string) (value, error) {
	if ask == nil {
		return value{}, unavailable(what)
	}
	base, err := ask()
	return m.generic(base + offset), err
}

func (m *machine) pushAddress(op Operation, following []byte) error {
	addr := op.Operands[0]
	if op.Opcode != OpAddr {
		entry, err := m.lookUp(m.Indexed, addr, "the address table")
		if err != nil {
			return err
		}
		addr = entry.bits.Uint64()
	}
	// Old versions of gcc encode a thread-local's offset as an address.
	if len(following) == 0 || Opcode(following[0]) != OpFormTLSAddress && Opcode(following[0]) != OpGNUPushTLSAddress {
		addr += m.Bias
	}
	m.push(m.generic(addr))
	return nil
}

func (m *machine) threadLocal() (value, error) {
	offset, err := m.popNumber()
	if err != nil {
		return value{}, err
	}
	return m.lookUp(m.TLSAddress, offset, "thread-local storage")
}

func (m *machine) wasm(space, index uint64) (value, error) {
	switch {
	case space == wasmFixedGlobal:
		space = uint64(WasmGlobal)
	case space > wasmFixedGlobal:
		return value{}, fmt.Errorf("%w: WebAssembly location of kind %d", ErrUnsupported, space)
	}
	if m.Wasm == nil {
		return value{}, unavailable("WebAssembly state")
	}
	n, err := m.Wasm(WasmSpace(space), index)
	return m.generic(n), err
}

func (m *machine) baseType(unitOffset uint64) (BaseType, error) {
	if unitOffset == 0 {
		return m.genericType(), nil
	}
	if m.BaseType == nil {
		return BaseType{}, unavailable("the base type")
	}
	t, err := m.BaseType(unitOffset)
	if err == nil && (t.Size < 1 || t.Size > maxValueSize) {
		err = fmt.Errorf("%w: a base type of %d bytes", ErrUnsupported, t.Size)
	}
	return t, err
}

func (m *machine) typedConstant(typeOffset uint64, data []byte) (value, error) {
	t, err := m.baseType(typeOffset)
	if err != nil {
		return value{}, err
	}
	if len(data) != t.Size {
		return value{}, fmt.Errorf("%w: %d bytes for a type of %d", ErrInvalid, len(data), t.Size)
	}
	return fromBytes(t, data), nil
}

func (m *machine) register(number int, t BaseType) (value, error) {
	if m.Register == nil {
		return value{}, unavailable(fmt.Sprintf("register %d", number))
	}
	data, err := m.Register(number)
	if err != nil {
		return value{}, err
	}
	if len(data) < t.Size {
		return value{}, unavailable(fmt.Sprintf("the upper part of register %d", number))
	}
	return fromBytes(t, data[:t.Size]).markUnextended(), nil
}

func (m *machine) typedRegister(number int, typeOffset uint64) (value, error) {
	t, err := m.baseType(typeOffset)
	if err != nil {
		return value{}, err
	}
	return m.register(number, t)
}

func (m *machine) based(number int, offset uint64) (value, error) {
	base, err := m.register(number, m.genericType())
	if err != nil {
		return value{}, err
	}
	sum := m.generic(base.bits.Uint64() + offset)
	sum.unextended = base.unextended
	return sum, nil
}

func (m *machine) dereference(op Operation) (value, error) {
	// The untyped forms have no second operand, and 0 names the generic type.
	t, err := m.baseType(op.Operands[1])
	if err != nil {
		return value{}, err
	}
	size := int(op.Operands[0])
	if op.Opcode == OpDeref || op.Opcode == OpXderef {
		size = t.Size
	}
	if size == 0 || size > t.Size || size < t.Size && t.Encoding != generic {
		return value{}, fmt.Errorf("%w: it reads %d bytes for a type of %d", ErrInvalid, size, t.Size)
	}
	addr, err := m.popAddress(op.Opcode == OpXderef || op.Opcode == OpXderefSize || op.Opcode == OpXderefType)
	if err != nil {
		return value{}, err
	}
	if m.Memory == nil {
		return value{}, unavailable("memory")
	}
	data := make([]byte, size)
	err = m.Memory.ReadMemory(addr, data)
	return fromBytes(t, data).markUnextended(), err
}

func (m *machine) popAddress(withSpace bool) (uint64, error) {
	addr, err := m.popNumber()
	if err != nil || !withSpace {
		return addr, err
	}
	space, err := m.popNumber()
	if err == nil && space != 0 {
		err = fmt.Errorf("%w: address space %d", ErrUnsupported, space)
	}
	return addr, err
}
