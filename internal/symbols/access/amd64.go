package access

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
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

var amd64 = instructionSet{
	blockStart: func(tls *object.TLS, align uint64) uint64 { return -(tls.Size + (-tls.Addr-tls.Size)%align) },
	seeds:      amd64Seeds, step: amd64Step, isJumpTarget: amd64IsJumpTarget,
	arguments: []int{rdi, rsi, rdx, rcx, r8, r9},
	result:    rax, resultPlace: rdi,
	preserved: []int{rbx, rbp, r12, r13, r14, r15},
	dynamic: map[uint32]Model{
		uint32(elf.R_X86_64_DTPMOD64): GeneralDynamic,
		uint32(elf.R_X86_64_TPOFF64):  InitialExec,
		uint32(elf.R_X86_64_TLSDESC):  Descriptor,
	},
	static: map[uint32]Model{
		uint32(elf.R_X86_64_TLSGD):           GeneralDynamic,
		uint32(elf.R_X86_64_DTPOFF32):        LocalDynamic,
		uint32(elf.R_X86_64_GOTTPOFF):        InitialExec,
		uint32(elf.R_X86_64_TPOFF32):         LocalExec,
		uint32(elf.R_X86_64_GOTPC32_TLSDESC): Descriptor,
	},
	globalData: uint32(elf.R_X86_64_GLOB_DAT), relative: uint32(elf.R_X86_64_RELATIVE),
}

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
// must hit a slot or the block, which other bytes all but never do.
func amd64Seeds(t *tracer, start func(uint64)) {
	const wideLength = 7 // prefix, opcode, operand form, 32 bits
	code := t.code.Bytes
	candidate := [256]bool{prefixFS: true, opLea: true, opMove: true, opAdd: true, opMoveImmediate: true}
	candidate[opMoveImmediateEDI] = t.module.Kind == FixedExecutable
	for at, b := range code[:max(len(code)-wideLength+2, 0)] {
		if !candidate[b] {
			continue
		}
		pc, form := t.code.Addr+uint64(at), code[at+1]
		switch {
		case b == prefixFS:
			if startsWithFS(t, code[at:]) {
				start(pc)
			}
		case b == opMoveImmediateEDI:
			if t.landmarks[displacement(code[at+1:])].control {
				start(pc)
			}
		case at == 0 || code[at-1]&^7 != prefixWide:
		case b == opMoveImmediate: // what the linker makes of initial-exec and TLSDESC
			// The module's base becomes 0, for which compilers have shorter instructions.
			if offset := displacement(code[at+2:]); form&^7 == 0xc0 && (t.inBlock(offset) || offset == 0 && t.hasLocalExec()) {
				start(pc - 1)
			}
		case form&0xc7 == 0x05: // relative to the next instruction
			if t.landmarks[pc-1+wideLength+displacement(code[at+2:])].model != "" {
				start(pc - 1)
			}
		}
	}
}

// startsWithFS reports whether code reads the thread pointer, or holds an offset into the block.
func startsWithFS(t *tracer, code []byte) bool {
	code = code[:min(len(code), maxInstruction)]
	// Most of these bytes are stack protectors, or no prefix at all: spare them the decoder.
	if !bytes.Contains(code, []byte("\x25\x00\x00\x00\x00")) && (!t.hasLocalExec() || bytes.IndexByte(code, 0xff) < 0) {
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
		(readsThreadPointer(mem) || t.inBlock(uint64(offset))) &&
		bytes.Contains(code[:inst.Len], binary.LittleEndian.AppendUint32(nil, uint32(offset)))
}

// amd64IsJumpTarget tries every byte as a jump, so it errs on the side of yes.
func amd64IsJumpTarget(code Code, addr uint64) bool {
	last := addr
	for last < addr+jumpReach {
		inst, err := x86asm.Decode(code.from(last), 64)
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

func isRelativeToNextInstruction(relocation uint32) bool {
	return slices.Contains([]elf.R_X86_64{
		elf.R_X86_64_PC32, elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX,
		elf.R_X86_64_TLSGD, elf.R_X86_64_GOTTPOFF, elf.R_X86_64_GOTPC32_TLSDESC,
	}, elf.R_X86_64(relocation))
}

// amd64StaticTarget returns what a TLS relocation in an unlinked object refers to.
func amd64StaticTarget(t *tracer, r elffile.Relocation, model Model) target {
	if isRelativeToNextInstruction(r.Type) {
		r.Addend = 0 // it only allows for the length of the operand
	}
	// An offset from the module's base is spelled alike in both dialects.
	if model == LocalDynamic && t.usesDescriptors {
		model = Descriptor
	}
	return targetOf(r, model)
}
