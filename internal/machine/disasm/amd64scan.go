package disasm

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// The registers, as instructions number them.
const (
	rax = iota
	rcx
	rdx
	rbx
	_
	rbp
	rsi
	rdi
	r8
	r9
	_
	r11
	r12
	r13
	r14
	r15
)

// Bytes of machine code.
const (
	prefixFS       = 0x64
	prefixDataSize = 0x66
	prefixWide     = 0x48 // REX.W; the low three bits extend register numbers

	opAdd              = 0x03
	opMove             = 0x8b
	opLea              = 0x8d
	opMoveImmediate    = 0xc7
	opMoveImmediateEDI = 0xbf
)

func displacement(code []byte) uint64 { return uint64(int32(binary.LittleEndian.Uint32(code))) }

// amd64Seeds does not know where instructions start. Its patterns include a 32-bit operand that
// must hit a slot or the block, which other bytes almost never do.
func amd64Seeds(m *Module, in Code, start func(uint64)) {
	const wideLength = 7 // prefix, opcode, operand form, 32 bits
	code := in.Bytes
	candidate := [256]bool{prefixFS: true, opLea: true, opMove: true, opAdd: true, opMoveImmediate: true}
	candidate[opMoveImmediateEDI] = m.Fixed
	for at, b := range code[:max(len(code)-wideLength+2, 0)] {
		if !candidate[b] {
			continue
		}
		pc, form := in.Addr+uint64(at), code[at+1]
		switch {
		case b == prefixFS:
			if startsWithFS(m, code[at:]) {
				start(pc)
			}
		case b == opMoveImmediateEDI:
			if m.References[displacement(code[at+1:])].Control {
				start(pc)
			}
		case at == 0 || code[at-1]&^7 != prefixWide:
		case b == opMoveImmediate: // what the linker makes of initial-exec and TLSDESC
			// The module's base becomes 0, for which compilers have shorter instructions.
			if offset := displacement(code[at+2:]); form&^7 == 0xc0 && (m.InBlock(offset) || offset == 0 && m.LocalExec) {
				start(pc - 1)
			}
		case form&0xc7 == 0x05: // relative to the next instruction
			if m.References[pc-1+wideLength+displacement(code[at+2:])].Model != "" {
				start(pc - 1)
			}
		}
	}
}

// startsWithFS reports whether code reads the thread pointer, or holds an offset into the block.
func startsWithFS(m *Module, code []byte) bool {
	code = code[:min(len(code), MaxLength)]
	// Most of these bytes are stack protectors, or no prefix at all: skip the decoder for them.
	if !bytes.Contains(code, []byte("\x25\x00\x00\x00\x00")) && (!m.LocalExec || bytes.IndexByte(code, 0xff) < 0) {
		return false
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil {
		return false
	}
	mem, ok := memoryOperand(&inst)
	offset := int32(mem.Disp)
	// A frame's slots have such offsets too, and a constant 100 can come before one.
	return ok && mem.Base != x86asm.RBP && mem.Base != x86asm.RSP && mem.Base != x86asm.RIP &&
		(readsThreadPointer(mem) || m.InBlock(uint64(offset))) &&
		bytes.Contains(code[:inst.Len], binary.LittleEndian.AppendUint32(nil, uint32(offset)))
}

// amd64IsJumpTarget tries every byte as a jump, so it errs on the side of yes.
func amd64IsJumpTarget(code Code, addr uint64) bool {
	last := addr
	for last < addr+jumpReach {
		inst, err := x86asm.Decode(code.From(last), 64)
		if err != nil || inst.Op != x86asm.NOP {
			break
		}
		last += uint64(inst.Len)
	}
	near := code.around(addr)
	for at, b := range near.Bytes {
		rest, pc := near.Bytes[at+1:], near.Addr+uint64(at)
		short := (b == 0xeb || b&0xf0 == 0x70) && len(rest) >= 1
		long := (b == 0xe9 || b&0xf0 == 0x80 && at > 0 && near.Bytes[at-1] == 0x0f) && len(rest) >= 4
		if short && pc+2+uint64(int8(rest[0]))-addr <= last-addr || long && pc+5+displacement(rest)-addr <= last-addr {
			return true
		}
	}
	return false
}
