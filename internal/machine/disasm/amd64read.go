package disasm

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

const amd64StackPointer = int(x86asm.RSP - x86asm.RAX)

// amd64Conditions is indexed by bits 1 to 3 of the opcode.
var amd64Conditions = [8]condition{1: isBelow, 2: isZero, 3: isBelowOrEqual, 4: isNegative, 6: isLess, 7: isLessOrEqual}

func amd64Push(r *reader, d datum) {
	sp := &r.registers[amd64StackPointer]
	*sp = difference(*sp, number(wordSize))
	r.store(*sp, d.low(wordSize))
}

func amd64Pop(r *reader) datum {
	sp := &r.registers[amd64StackPointer]
	d := r.load(*sp, wordSize)
	*sp = sum(*sp, number(wordSize))
	return d
}

// x86Reading is the instruction that a reader has reached.
type x86Reading struct {
	*reader
	x86asm.Inst
}

func amd64Read(r *reader, code []byte) {
	if bytes.HasPrefix(code, []byte(endbr64)) {
		r.pc += uint64(len(endbr64))
		return
	}
	var padded [2 * MaxLength]byte // the decoder reads past an instruction that is cut short
	copy(padded[:], code)
	decoded, err := x86asm.Decode(padded[:], 64)
	if err != nil || decoded.Len > len(code) {
		r.refuseInstruction()
		return
	}
	r.pc += uint64(decoded.Len)
	in := x86Reading{r, decoded}
	switch in.Op {
	case x86asm.NOP:
	case x86asm.PUSH:
		amd64Push(r, in.get(0))
	case x86asm.POP:
		in.set(amd64Pop(r))
	case x86asm.LEAVE:
		r.registers[amd64StackPointer] = r.registers[rbp]
		r.registers[rbp] = amd64Pop(r)
	case x86asm.RET:
		r.resume(amd64Pop(r))
	case x86asm.CALL:
		target := in.get(0)
		amd64Push(r, number(r.pc))
		r.jump(target)
	case x86asm.JMP:
		r.jump(in.get(0))
	default:
		if !in.conditional() {
			in.moveOrCompute()
		}
	}
}

// conditional follows Jcc, CMOVcc and SETcc, whose opcodes end in the condition.
func (in x86Reading) conditional() bool {
	const escape, shortJump, conditionalMove, longJump, setByte, equality = 0x0f, 0x07, 0x0f4, 0x0f8, 0x0f9, 2
	opcode := in.Opcode >> 24
	if opcode == escape {
		opcode = in.Opcode >> 16
	}
	kind, test := opcode>>4, opcode>>1&7
	if kind != shortJump && kind != longJump && kind != conditionalMove && kind != setByte {
		return false
	}
	var taken uint64
	if in.holds(amd64Conditions[test], test == equality) == (opcode&1 == 0) {
		taken = 1
	}
	switch {
	case kind == setByte:
		in.set(number(taken))
	case kind == conditionalMove:
		in.set(in.get(int(taken)))
	case taken == 1:
		in.pc = in.get(0).n
	}
	return true
}

func (in x86Reading) moveOrCompute() {
	switch in.Op {
	case x86asm.LEA:
		mem, _ := memoryOperand(&in.Inst)
		in.set(in.effectiveAddress(mem))
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD:
		in.set(in.get(1).extended(in.Op == x86asm.MOVSX || in.Op == x86asm.MOVSXD))
	case x86asm.MOVSS, x86asm.MOVSD_XMM, x86asm.MOVD, x86asm.MOVQ, x86asm.MOVAPS, x86asm.MOVAPD:
		in.set(in.get(1))
	case x86asm.CDQE:
		in.registers[rax] = in.registers[rax].low(4).extended(true)
	case x86asm.INC:
		in.set(sum(in.get(0), number(1)))
		in.flags = nil
	case x86asm.ADD, x86asm.SUB, x86asm.CMP, x86asm.AND, x86asm.TEST, x86asm.OR, x86asm.XOR, x86asm.SHL, x86asm.SHR:
		if result := in.binary(in.get(0), in.get(1)); in.Op != x86asm.CMP && in.Op != x86asm.TEST {
			in.set(result)
		}
	default:
		in.refuseInstruction()
	}
}

// binary applies an operation to two operands, and sets the flags.
func (in x86Reading) binary(a, b datum) datum {
	size := a.size
	in.flags = nil
	switch count := b.n % max(8*size, 32); in.Op {
	case x86asm.ADD:
		return sum(a, b)
	case x86asm.SHL:
		return computed(a, b, a.n<<count)
	case x86asm.SHR:
		return computed(a, b, a.n>>count)
	case x86asm.SUB, x86asm.CMP:
		return in.subtract(a, b, size)
	case x86asm.AND, x86asm.TEST:
		return in.logic(masked(a, b), size, false)
	case x86asm.OR:
		return in.logic(computed(a, b, a.n|b.n), size, false)
	default:
		if in.Args[0] == in.Args[1] { // the usual way to clear a register
			a, b = number(0), number(0)
		}
		return in.logic(computed(a, b, a.n^b.n), size, false)
	}
}

// place returns where a register is kept, and its size. That of a vector register is 0, since it holds what it was given.
func (in x86Reading) place(r x86asm.Reg) (index int, size uint64) {
	switch general := registerOf(r); {
	case x86asm.X0 <= r && r <= x86asm.X15:
		return firstVector + int(r-x86asm.X0), 0
	case general == nil || x86asm.AH <= r && r <= x86asm.BH:
		in.refuseInstruction()
		return 0, wordSize
	case r < x86asm.AX:
		return general[0], 1
	default:
		return general[0], 2 << ((r - x86asm.AX) / 16)
	}
}

func (in x86Reading) get(i int) datum {
	switch arg := in.Args[i].(type) {
	case x86asm.Imm:
		return number(uint64(arg))
	case x86asm.Rel:
		return number(in.pc + uint64(arg))
	case x86asm.Reg:
		return in.content(arg)
	case x86asm.Mem:
		if arg.Segment == x86asm.FS && readsThreadPointer(arg) && in.MemBytes == wordSize {
			return in.threadPointer()
		}
		return in.load(in.segmented(arg), uint64(in.MemBytes))
	}
	in.refuseInstruction()
	return datum{}
}

func (in x86Reading) content(r x86asm.Reg) datum {
	switch r {
	case 0:
		return number(0)
	case x86asm.RIP:
		return number(in.pc)
	}
	index, size := in.place(r)
	if size == 0 {
		return in.registers[index]
	}
	return in.registers[index].low(size)
}

// set writes the first operand.
func (in x86Reading) set(d datum) {
	switch arg := in.Args[0].(type) {
	case x86asm.Mem:
		in.store(in.segmented(arg), d.low(uint64(in.MemBytes)))
	case x86asm.Reg:
		switch index, size := in.place(arg); size {
		case 0:
			in.registers[index] = d
		case 4: // which clears the upper half
			in.registers[index] = d.low(size).extended(false)
		default:
			old := in.registers[index]
			in.registers[index] = d.low(size)
			if size < old.size && old.isKnown() && d.source == ordinary { // the rest of the register stays
				in.registers[index] = number(old.n>>(8*size)<<(8*size) | d.low(size).n).low(old.size)
			}
		}
	}
}

func (in x86Reading) effectiveAddress(mem x86asm.Mem) datum {
	index := in.content(mem.Index)
	if mem.Scale > 1 {
		index = computed(index, index, index.n*uint64(mem.Scale))
	}
	if mem.Disp>>32 == 0 { // the decoder does not extend its sign
		mem.Disp = int64(int32(mem.Disp))
	}
	return sum(sum(in.content(mem.Base), index), number(uint64(mem.Disp)))
}

func (in x86Reading) segmented(mem x86asm.Mem) datum {
	if mem.Segment == x86asm.GS {
		in.refuseInstruction()
	}
	if mem.Segment == x86asm.FS {
		return sum(in.threadPointer(), in.effectiveAddress(mem))
	}
	return in.effectiveAddress(mem)
}
