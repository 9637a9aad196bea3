package disasm

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// conditionsAMD64 is indexed by bits 1 to 3 of the opcode.
var conditionsAMD64 = [8]condition{1: isBelow, 2: isZero, 3: isBelowOrEqual, 4: isNegative, 6: isLess, 7: isLessOrEqual}

// getterAMD64 interprets one instruction.
type getterAMD64 struct {
	*getter
	x86asm.Inst
}

func enterGetterAMD64(g *getter) {
	x := getterAMD64{getter: g}
	x.set(x86asm.RSP, getterStackStart+getterStackSize)
	x.push(getterReturn)
}

func stepGetterAMD64(g *getter, code []byte) {
	if bytes.HasPrefix(code, []byte(endbr64)) {
		g.pc += uint64(len(endbr64))
		return
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.AddrSize != 64 {
		g.fail(errNoGetter)
		return
	}
	g.pc += uint64(inst.Len)
	x := getterAMD64{g, inst}
	if !x.move() && !x.compute() && !x.jump() && !x.conditional() {
		g.fail(errNoGetter)
	}
}

func (x getterAMD64) move() bool {
	to, from := x.Args[0], x.Args[1]
	switch x.Op {
	case x86asm.NOP:
	case x86asm.MOV, x86asm.MOVZX:
		x.set(to, x.get(from))
	case x86asm.MOVSX, x86asm.MOVSXD:
		x.set(to, signExtended(x.get(from), x.bits(from)))
	case x86asm.LEA:
		memory, ok := from.(x86asm.Mem)
		x.set(to, x.address(memory))
		return ok
	case x86asm.PUSH:
		x.push(x.get(to))
	case x86asm.POP:
		x.set(to, x.pop())
	case x86asm.LEAVE:
		x.set(x86asm.RSP, x.get(x86asm.RBP))
		x.set(x86asm.RBP, x.pop())
	default:
		return false
	}
	return true
}

func (x getterAMD64) compute() bool {
	to, from := x.Args[0], x.Args[1]
	logic := func(result uint64) uint64 {
		x.setFlags(result, x.bits(to), false)
		return result
	}
	flagless := func(result uint64) uint64 {
		x.flags = nil
		return result
	}
	count := func() uint64 { return x.get(from) % uint64(max(x.bits(to), 32)) }
	switch x.Op {
	case x86asm.CMP:
		x.subtract(x.get(to), x.get(from), x.bits(to))
	case x86asm.SUB:
		x.set(to, x.subtract(x.get(to), x.get(from), x.bits(to)))
	case x86asm.TEST:
		logic(x.get(to) & x.get(from))
	case x86asm.AND:
		x.set(to, logic(x.get(to)&x.get(from)))
	case x86asm.OR:
		x.set(to, logic(x.get(to)|x.get(from)))
	case x86asm.XOR:
		x.set(to, logic(x.get(to)^x.get(from)))
	case x86asm.ADD:
		x.set(to, flagless(x.get(to)+x.get(from)))
	case x86asm.INC:
		x.set(to, flagless(x.get(to)+1))
	case x86asm.SHL:
		x.set(to, flagless(x.get(to)<<count()))
	case x86asm.SHR:
		x.set(to, flagless(x.get(to)>>count()))
	default:
		return false
	}
	return true
}

func (x getterAMD64) jump() bool {
	switch x.Op {
	case x86asm.RET:
		x.pc = x.pop()
		return x.Args[0] == nil
	case x86asm.JMP, x86asm.CALL:
		target := x.get(x.Args[0])
		if slot, ok := x.Args[0].(x86asm.Mem); ok && slot.Base == x86asm.RIP {
			target = x.callee(x.address(slot))
		}
		if x.Op == x86asm.CALL {
			x.push(x.pc)
		}
		x.pc = target
		return true
	}
	return false
}

// conditional interprets Jcc, CMOVcc and SETcc, whose opcodes end in the condition.
func (x getterAMD64) conditional() bool {
	const escape, shortJump, conditionalMove, longJump, setByte = 0x0f, 0x07, 0x0f4, 0x0f8, 0x0f9
	opcode := x.Opcode >> 24
	if opcode == escape {
		opcode = x.Opcode >> 16
	}
	taken := func() bool { return x.holds(conditionsAMD64[opcode>>1&7]) == (opcode&1 == 0) }
	switch opcode >> 4 {
	case shortJump, longJump:
		if taken() {
			x.pc = x.get(x.Args[0])
		}
	case conditionalMove:
		from := x.Args[0]
		if taken() {
			from = x.Args[1]
		}
		x.set(x.Args[0], x.get(from))
	case setByte:
		x.set(x.Args[0], 0)
		if taken() {
			x.set(x.Args[0], 1)
		}
	default:
		return false
	}
	return true
}

func (x getterAMD64) push(n uint64) {
	x.set(x86asm.RSP, x.get(x86asm.RSP)-wordSize)
	x.store(x.get(x86asm.RSP), wordSize, n)
}

func (x getterAMD64) pop() uint64 {
	top := x.get(x86asm.RSP)
	x.set(x86asm.RSP, top+wordSize)
	return x.load(top, wordSize)
}

// register returns the whole register of which r is the low bits.
func (x getterAMD64) register(r x86asm.Reg) (whole *uint64, bits int) {
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return &x.registers[r-x86asm.AL], 8
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return &x.registers[r-x86asm.SPB+4], 8
	case r >= x86asm.AX && r <= x86asm.R15W:
		return &x.registers[r-x86asm.AX], 16
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return &x.registers[r-x86asm.EAX], 32
	case r >= x86asm.RAX && r <= x86asm.R15:
		return &x.registers[r-x86asm.RAX], 64
	case r == x86asm.RIP:
		return &x.pc, 64
	}
	x.fail(errNoGetter)
	return new(uint64), 64
}

func (x getterAMD64) bits(operand x86asm.Arg) int {
	if r, ok := operand.(x86asm.Reg); ok {
		_, bits := x.register(r)
		return bits
	}
	return 8 * min(max(x.MemBytes, 1), wordSize)
}

func (x getterAMD64) address(m x86asm.Mem) uint64 {
	if m.Segment == x86asm.FS || m.Segment == x86asm.GS || m.Disp != int64(uint32(m.Disp)) && m.Disp != int64(int32(m.Disp)) {
		x.fail(errNoGetter)
	}
	addr := uint64(int32(m.Disp))
	if m.Base != 0 {
		addr += x.get(m.Base)
	}
	if m.Index != 0 {
		addr += x.get(m.Index) * uint64(m.Scale)
	}
	return addr
}

func (x getterAMD64) get(operand x86asm.Arg) uint64 {
	switch o := operand.(type) {
	case x86asm.Reg:
		whole, bits := x.register(o)
		return lowBits(*whole, bits)
	case x86asm.Mem:
		return x.load(x.address(o), x.bits(o)/8)
	case x86asm.Imm:
		return uint64(o)
	case x86asm.Rel:
		return x.pc + uint64(o)
	}
	x.fail(errNoGetter)
	return 0
}

func (x getterAMD64) set(operand x86asm.Arg, n uint64) {
	switch o := operand.(type) {
	case x86asm.Reg:
		whole, bits := x.register(o)
		n = lowBits(n, bits)
		if bits < 32 { // these leave the rest of the register as it is
			n |= *whole >> bits << bits
		}
		*whole = n
	case x86asm.Mem:
		x.store(x.address(o), x.bits(o)/8, n)
	default:
		x.fail(errNoGetter)
	}
}
