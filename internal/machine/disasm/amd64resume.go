package disasm

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

var x86Jumps = map[x86asm.Op]conditionCode{
	x86asm.JE: ifEqual, x86asm.JNE: ifEqual + 1, x86asm.JAE: ifAboveOrEqual, x86asm.JB: ifAboveOrEqual + 1,
	x86asm.JS: ifNegative, x86asm.JNS: ifNegative + 1, x86asm.JA: ifAbove, x86asm.JBE: ifAbove + 1,
	x86asm.JGE: ifGreaterOrEqual, x86asm.JL: ifGreaterOrEqual + 1, x86asm.JG: ifGreater, x86asm.JLE: ifGreater + 1,
}

// x86OnPath is the instruction that a path has reached.
type x86OnPath struct {
	*path
	x86asm.Inst
	next uint64
}

func amd64Follow(p *path, code []byte) {
	if bytes.HasPrefix(code, []byte(endbr64)) {
		p.pc += uint64(len(endbr64))
		return
	}
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 {
		p.lost()
		return
	}
	in := x86OnPath{p, decoded, p.pc + uint64(decoded.Len)}
	_, relative := in.Args[0].(x86asm.Rel)
	switch {
	case in.Op == x86asm.UD2 || in.Op == x86asm.UD1 || in.Op == x86asm.HLT || in.Op == x86asm.INT:
		p.ended = true
	case in.Op == x86asm.RET:
		p.leave()
	case in.Op == x86asm.JMP:
		p.jump(in.operand(0))
	case in.Op == x86asm.CALL:
		p.call()
		p.pc = in.next
	case relative:
		c, understood := x86Jumps[in.Op]
		p.pc = in.next
		p.branch(in.operand(0).n, p.flags.satisfy(c), understood && p.flags.known)
	default:
		in.execute()
		p.pc = in.next
	}
}

func (in *x86OnPath) execute() {
	sp := &in.registers[amd64StackPointer]
	switch in.Op {
	case x86asm.NOP:
	case x86asm.MOV, x86asm.MOVZX:
		in.write(in.operand(1))
	case x86asm.MOVSX, x86asm.MOVSXD:
		in.write(in.operand(1).signed(in.size(1)))
	case x86asm.CDQE:
		in.registers[rax] = in.registers[rax].signed(4)
	case x86asm.LEA:
		in.write(in.address())
	case x86asm.PUSH, x86asm.PUSHF, x86asm.PUSHFQ:
		sp.n -= wordSize
		in.store(*sp, wordSize, in.operand(0))
	case x86asm.POP, x86asm.POPF, x86asm.POPFQ:
		in.write(in.load(*sp, wordSize))
		sp.n += wordSize
	default:
		in.compute(in.operand(0), in.operand(1))
	}
}

func (in *x86OnPath) compute(a, b fact) {
	size := in.size(0)
	logical := func(result fact) fact {
		in.flags = compared(result, exactly(0), size)
		return result
	}
	in.flags = status{}
	switch in.Op {
	case x86asm.CMP:
		in.flags = compared(a, b, size)
	case x86asm.TEST:
		logical(a.bits(b, a.n&b.n))
	case x86asm.BT:
		bit := a.bits(b, a.n>>(b.n%(8*max(size, 1)))&1)
		in.flags = compared(exactly(0), bit, wordSize)
	case x86asm.SUB:
		in.flags = compared(a, b, size)
		in.write(a.with(b, a.n-b.n))
	case x86asm.ADD:
		in.write(a.plus(b))
	case x86asm.AND:
		in.write(logical(a.bits(b, a.n&b.n)))
	case x86asm.OR:
		in.write(logical(a.bits(b, a.n|b.n)))
	case x86asm.XOR:
		if in.Args[0] == in.Args[1] {
			in.write(logical(in.made(0)))
		} else {
			in.write(logical(a.bits(b, a.n^b.n)))
		}
	case x86asm.SHL:
		in.write(a.bits(b, a.n<<(b.n%64)))
	case x86asm.SHR:
		in.write(a.bits(b, a.n>>(b.n%64)))
	default:
		if isStringOperation(in.Opcode >> 24) {
			in.touch(in.registers[rdi], 1)
		}
		in.write(fact{})
		for _, register := range impliedResults(&in.Inst) {
			in.registers[register] = fact{}
		}
	}
}

func (in *x86OnPath) size(i int) uint64 {
	switch r, isRegister := in.Args[i].(x86asm.Reg); {
	case !isRegister:
		return uint64(in.MemBytes)
	case r <= x86asm.R15B:
		return 1
	case r <= x86asm.R15W:
		return 2
	case r <= x86asm.R15L:
		return 4
	}
	return wordSize
}

func (in *x86OnPath) operand(i int) fact {
	switch arg := in.Args[i].(type) {
	case x86asm.Imm:
		return in.made(uint64(arg))
	case x86asm.Rel:
		return exactly(in.next + uint64(arg))
	case x86asm.Reg:
		return in.register(arg).low(in.size(i))
	case x86asm.Mem:
		return in.load(in.address(), in.size(i))
	}
	return fact{}
}

func (in *x86OnPath) register(r x86asm.Reg) fact {
	switch numbers := registerOf(r); {
	case r == 0:
		return exactly(0)
	case r == x86asm.RIP:
		return exactly(in.next)
	case len(numbers) == 0 || isHighByte(r):
		return fact{}
	default:
		return in.registers[numbers[0]]
	}
}

func isHighByte(arg x86asm.Arg) bool {
	r, _ := arg.(x86asm.Reg)
	return x86asm.AH <= r && r <= x86asm.BH
}

func (in *x86OnPath) address() fact {
	mem, _ := memoryOperand(&in.Inst)
	index := in.register(mem.Index)
	return in.register(mem.Base).plus(index.bits(index, index.n*uint64(max(mem.Scale, 1)))).plus(exactly(uint64(int32(mem.Disp))))
}

// write sets the first operand. It clears the rest of a register after a write of 1 or 2 bytes, which compilers do not read.
func (in *x86OnPath) write(d fact) {
	if _, stores := in.Args[0].(x86asm.Mem); stores {
		in.store(in.address(), max(in.size(0), 1), d)
	}
	if isHighByte(in.Args[0]) {
		d = fact{}
	}
	for _, register := range registerOf(in.Args[0]) {
		in.registers[register] = d.low(in.size(0))
	}
}
