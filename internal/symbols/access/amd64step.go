package access

import (
	"bytes"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const maxInstruction = 15

func amd64Step(t *tracer) flow {
	code := t.code.from(t.pc)
	if bytes.HasPrefix(code, []byte("\xf3\x0f\x1e\xfa")) { // endbr64, which the decoder lacks
		return flow{next: t.pc + 4}
	}
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 {
		return flow{}
	}
	in := x86Instruction{tracer: t, Inst: decoded, next: t.pc + uint64(decoded.Len)}
	var jump uint64
	if relative, ok := in.Args[0].(x86asm.Rel); ok {
		jump = in.next + uint64(relative)
	}
	switch in.Op {
	case x86asm.NOP:
	case x86asm.UD2, x86asm.UD1, x86asm.HLT, x86asm.INT:
		return flow{}
	case x86asm.RET:
		t.handOn(t.registers[rax])
		return flow{}
	case x86asm.JMP:
		if in.operand(0); jump == 0 {
			t.handOnArguments()
		}
		return flow{jump: jump}
	case x86asm.CALL:
		return in.call(jump, code[0] == prefixDataSize)
	default:
		in.execute()
	}
	return flow{next: in.next, jump: jump}
}

// x86Instruction is the instruction that a tracer has reached.
type x86Instruction struct {
	*tracer
	x86asm.Inst
	next uint64
}

// call tells the dynamic models apart by the padding that the ABI gives a general-dynamic call.
func (in *x86Instruction) call(callee uint64, padded bool) flow {
	in.operand(0)
	to := in.tracer.call(callee, in.next)
	if result := &in.registers[rax]; result.kind == address && result.model != Emulated && !padded {
		result.model, result.base = LocalDynamic, true
	}
	return to
}

func (in *x86Instruction) execute() {
	switch {
	case in.Op == x86asm.LEA:
		mem, _ := memoryOperand(&in.Inst)
		in.write(in.formed(in.address(mem)))
	case in.Op == x86asm.MOV:
		in.move()
	case in.Op == x86asm.ADD:
		in.write(in.add(in.operand(0), in.operand(1)))
	case in.Op == x86asm.SUB:
		in.write(in.subtract(in.operand(0), in.operand(1)))
	case in.Op == x86asm.CMP || in.Op == x86asm.TEST:
		in.consume(in.operand(0))
		in.consume(in.operand(1))
	case in.Op == x86asm.PUSH:
		in.handOn(in.operand(0))
	case x86asm.CMOVA <= in.Op && in.Op <= x86asm.CMOVS:
		in.handOn(in.operand(0))
		in.handOn(in.operand(1))
		in.write(value{})
	default:
		in.forgetResults()
	}
}

func (in *x86Instruction) subtract(a, b value) value {
	if b.kind != number {
		return value{}
	}
	return in.add(a, constant(-b.offset))
}

func (in *x86Instruction) move() {
	source := in.operand(1)
	if _, stores := in.Args[0].(x86asm.Mem); stores {
		in.operand(0)
		in.handOn(source)
		if to, ok := in.slot(in.Args[0]); ok {
			in.journal.spill(to, source)
		}
		return
	}
	if _, immediate := in.Args[1].(x86asm.Imm); immediate {
		source = in.defined(source)
		if in.module.Kind == FixedExecutable {
			in.formed(source)
		}
	}
	in.write(in.copied(source))
}

// forgetResults handles an instruction whose results are of no interest.
func (in *x86Instruction) forgetResults() {
	if mem, ok := memoryOperand(&in.Inst); ok {
		in.touch(in.address(mem), uint64(in.MemBytes), in.effects()...)
	}
	in.write(value{})
	var implied []int
	switch in.Op {
	case x86asm.XCHG, x86asm.XADD:
		implied = registerOf(in.Args[1])
	case x86asm.CMPXCHG, x86asm.CBW, x86asm.CWDE, x86asm.CDQE, x86asm.LAHF, x86asm.XLATB, x86asm.XBEGIN:
		implied = []int{rax}
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		implied = []int{rdx}
	case x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B, x86asm.RDTSC, x86asm.XGETBV:
		if in.Args[1] == nil {
			implied = []int{rax, rdx}
		}
	case x86asm.LEAVE:
		implied = []int{rbp}
	case x86asm.CPUID, x86asm.RDTSCP, x86asm.SYSCALL, x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE,
		x86asm.PCMPESTRI, x86asm.PCMPISTRI, x86asm.VPCMPESTRI, x86asm.VPCMPISTRI:
		implied = []int{rax, rbx, rcx, rdx, r11}
	default:
		if isStringOperation(in.Opcode >> 24) {
			implied = []int{rax, rcx, rsi, rdi}
		}
	}
	for _, register := range implied {
		in.registers[register] = value{}
	}
}

func isStringOperation(opcode uint32) bool {
	return 0xa4 <= opcode && opcode <= 0xa7 || 0xaa <= opcode && opcode <= 0xaf
}

// write sets the first operand, if that is a general register.
func (in *x86Instruction) write(v value) {
	if !isWide(in.Args[0]) {
		v = value{}
	}
	for _, register := range registerOf(in.Args[0]) {
		in.registers[register] = v
	}
}

// operand returns the value of an operand, and notes the use of one in memory.
func (in *x86Instruction) operand(i int) value {
	switch arg := in.Args[i].(type) {
	case x86asm.Imm:
		return constant(uint64(arg))
	case x86asm.Reg:
		return in.register(arg)
	case x86asm.Mem:
		if in.usesFS() && readsThreadPointer(arg) {
			return in.defined(value{kind: threadPointer})
		}
		addr := in.address(arg)
		in.touch(addr, uint64(in.MemBytes), in.effects()...)
		if from, ok := in.slot(arg); ok && addr.kind == unknown {
			return in.journal.spilled[from]
		}
		return in.load(addr)
	}
	return value{}
}

// effects says what the instruction does to its operand in memory.
func (in *x86Instruction) effects() []Effect {
	_, isFirst := in.Args[0].(x86asm.Mem)
	switch in.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.CALL, x86asm.JMP, x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV, x86asm.FLD, x86asm.FILD:
	case x86asm.ADD, x86asm.SUB, x86asm.INC, x86asm.DEC, x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.XADD, x86asm.CMPXCHG:
		if isFirst {
			return []Effect{Reads, Writes}
		}
	default:
		if isFirst {
			return []Effect{Writes}
		}
	}
	return []Effect{Reads}
}

// slot returns the word of the stack frame that an operand names, if such words are followed.
func (in *x86Instruction) slot(arg x86asm.Arg) (slot, bool) {
	mem, _ := arg.(x86asm.Mem)
	inFrame := (mem.Base == x86asm.RBP || mem.Base == x86asm.RSP) && mem.Index == 0 && in.MemBytes == wordSize
	return slot{int(mem.Base), uint64(mem.Disp)}, inFrame && in.journal != nil
}

func (in *x86Instruction) register(r x86asm.Reg) value {
	switch {
	case r == 0:
		return constant(0)
	case r == x86asm.RIP:
		return in.defined(constant(in.next))
	case isWide(r):
		return in.registers[r-x86asm.RAX]
	}
	return value{}
}

// address adds up a memory operand, the best known terms first: an unknown index counts only
// once the rest is known to lie in the block.
func (in *x86Instruction) address(mem x86asm.Mem) value {
	terms := []value{constant(uint64(int32(mem.Disp))), in.register(mem.Base), scaled(in.register(mem.Index), uint64(max(mem.Scale, 1)))}
	if in.usesFS() {
		terms = append(terms, value{kind: threadPointer})
	}
	slices.SortFunc(terms, func(a, b value) int { return int(b.kind) - int(a.kind) })
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = in.add(sum, term)
	}
	return sum
}

func (in *x86Instruction) usesFS() bool {
	for _, prefix := range in.Prefix {
		switch prefix & 0xff {
		case prefixFS:
			return true
		case x86asm.PrefixVEX2Bytes, x86asm.PrefixVEX3Bytes, x86asm.PrefixEVEX: // its payload follows
			return false
		}
	}
	return false
}

func readsThreadPointer(mem x86asm.Mem) bool { return mem.Base == 0 && mem.Index == 0 && mem.Disp == 0 }

func memoryOperand(inst *x86asm.Inst) (x86asm.Mem, bool) {
	for _, arg := range inst.Args {
		if mem, ok := arg.(x86asm.Mem); ok {
			return mem, true
		}
	}
	return x86asm.Mem{}, false
}

func isWide(arg x86asm.Arg) bool {
	r, ok := arg.(x86asm.Reg)
	return ok && x86asm.RAX <= r && r <= x86asm.R15
}

// registerOf lists the general register that an operand is a part of, if any.
func registerOf(arg x86asm.Arg) []int {
	switch r, _ := arg.(x86asm.Reg); {
	case x86asm.AL <= r && r <= x86asm.BL:
		return []int{int(r - x86asm.AL)}
	case x86asm.AH <= r && r <= x86asm.R15B:
		return []int{int(r - x86asm.AH)}
	case x86asm.AX <= r && r <= x86asm.R15:
		return []int{int(r-x86asm.AX) % 16}
	}
	return nil
}
