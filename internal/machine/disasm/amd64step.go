package disasm

import (
	"bytes"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/tlv/tlv/internal/machine"
)

func amd64Step(c *CPU) Successors {
	code := c.Code.From(c.PC)
	if bytes.HasPrefix(code, []byte(endbr64)) {
		return Successors{Next: c.PC + 4}
	}
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 {
		return Successors{}
	}
	in := x86Instruction{CPU: c, Inst: decoded, next: c.PC + uint64(decoded.Len)}
	var jump uint64
	if relative, ok := in.Args[0].(x86asm.Rel); ok {
		jump = in.next + uint64(relative)
	}
	switch in.Op {
	case x86asm.NOP:
	case x86asm.UD2, x86asm.UD1, x86asm.HLT, x86asm.INT:
		return Successors{}
	case x86asm.RET:
		c.Escape(c.Registers[rax])
		return Successors{}
	case x86asm.JMP:
		if in.operand(0); jump == 0 {
			c.EscapeArguments()
		}
		return Successors{Jump: jump}
	case x86asm.CALL:
		return in.call(jump, code[0] == prefixDataSize)
	default:
		in.execute()
	}
	return Successors{Next: in.next, Jump: jump}
}

// x86Instruction is the instruction that a CPU has reached.
type x86Instruction struct {
	*CPU
	x86asm.Inst
	next uint64
}

// call tells the dynamic models apart by the padding that the ABI gives a general-dynamic call.
func (in *x86Instruction) call(callee uint64, padded bool) Successors {
	in.operand(0)
	to := in.Call(callee, in.next)
	if result := &in.Registers[rax]; result.Kind == Address && result.Model != machine.Emulated && !padded {
		result.Model, result.Base = machine.LocalDynamic, true
	}
	return to
}

func (in *x86Instruction) execute() {
	switch {
	case in.Op == x86asm.LEA:
		mem, _ := memoryOperand(&in.Inst)
		in.write(in.Formed(in.address(mem)))
	case in.Op == x86asm.MOV:
		in.move()
	case in.Op == x86asm.ADD:
		in.write(in.Add(in.operand(0), in.operand(1)))
	case in.Op == x86asm.SUB:
		in.write(in.subtract(in.operand(0), in.operand(1)))
	case in.Op == x86asm.CMP || in.Op == x86asm.TEST:
		in.Consume(in.operand(0))
		in.Consume(in.operand(1))
	case in.Op == x86asm.PUSH:
		in.Escape(in.operand(0))
	case x86asm.CMOVA <= in.Op && in.Op <= x86asm.CMOVS:
		in.Escape(in.operand(0))
		in.Escape(in.operand(1))
		in.write(Value{})
	default:
		in.forgetResults()
	}
}

func (in *x86Instruction) subtract(a, b Value) Value {
	if b.Kind != Number {
		return Value{}
	}
	return in.Add(a, constant(-b.Offset))
}

func (in *x86Instruction) move() {
	source := in.operand(1)
	if _, stores := in.Args[0].(x86asm.Mem); stores {
		in.operand(0)
		in.Escape(source)
		if to, ok := in.slot(in.Args[0]); ok {
			in.spill(to, source)
		}
		return
	}
	if _, immediate := in.Args[1].(x86asm.Imm); immediate {
		source = in.Defined(source)
		if in.Module.Fixed {
			in.Formed(source)
		}
	}
	in.write(in.Copy(source))
}

// forgetResults handles an instruction whose results are of no interest.
func (in *x86Instruction) forgetResults() {
	if mem, ok := memoryOperand(&in.Inst); ok {
		in.Touch(in.address(mem), uint64(in.MemBytes), in.effects()...)
	}
	in.write(Value{})
	for _, register := range impliedResults(&in.Inst) {
		in.Registers[register] = Value{}
	}
}

// impliedResults lists the registers that an instruction writes besides its first operand.
func impliedResults(in *x86asm.Inst) (implied []int) {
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
	return implied
}

func isStringOperation(opcode uint32) bool {
	return 0xa4 <= opcode && opcode <= 0xa7 || 0xaa <= opcode && opcode <= 0xaf
}

// write sets the first operand, if that is a general register.
func (in *x86Instruction) write(v Value) {
	if !isWide(in.Args[0]) {
		v = Value{}
	}
	for _, register := range registerOf(in.Args[0]) {
		in.Registers[register] = v
	}
}

// operand returns the value of an operand, and notes the use of one in memory.
func (in *x86Instruction) operand(i int) Value {
	switch arg := in.Args[i].(type) {
	case x86asm.Imm:
		return constant(uint64(arg))
	case x86asm.Reg:
		return in.register(arg)
	case x86asm.Mem:
		if in.usesFS() && readsThreadPointer(arg) {
			return in.Defined(Value{Kind: ThreadPointer})
		}
		addr := in.address(arg)
		in.Touch(addr, uint64(in.MemBytes), in.effects()...)
		if from, ok := in.slot(arg); ok && addr.Kind == Opaque {
			return in.Spilled[from]
		}
		return in.Load(addr)
	}
	return Value{}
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
func (in *x86Instruction) slot(arg x86asm.Arg) (StackSlot, bool) {
	mem, _ := arg.(x86asm.Mem)
	inFrame := (mem.Base == x86asm.RBP || mem.Base == x86asm.RSP) && mem.Index == 0 && in.MemBytes == wordSize
	return StackSlot{int(mem.Base), uint64(mem.Disp)}, inFrame && in.Spilled != nil
}

func (in *x86Instruction) register(r x86asm.Reg) Value {
	switch {
	case r == 0:
		return constant(0)
	case r == x86asm.RIP:
		return in.Defined(constant(in.next))
	case isWide(r):
		return in.Registers[r-x86asm.RAX]
	}
	return Value{}
}

// address adds up a memory operand, the best known terms first: an unknown index counts only
// once the rest is known to lie in the block.
func (in *x86Instruction) address(mem x86asm.Mem) Value {
	terms := []Value{constant(uint64(int32(mem.Disp))), in.register(mem.Base), scaled(in.register(mem.Index), uint64(max(mem.Scale, 1)))}
	if in.usesFS() {
		terms = append(terms, Value{Kind: ThreadPointer})
	}
	slices.SortFunc(terms, func(a, b Value) int { return int(b.Kind) - int(a.Kind) })
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = in.Add(sum, term)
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
