package decode

import "encoding/binary"

const (
	instructionSize = 4
	systemCall      = 0xd4000001 // svc #0
	// wrapperLength is how many instructions after a system call may belong to its error path.
	wrapperLength = 24
)

// form is a family of instructions: those whose bits under mask are these.
type form struct{ mask, bits uint32 }

func (f form) matches(inst uint32) bool { return inst&f.mask == f.bits }

var (
	adrp              = form{0x9f000000, 0x90000000}
	adr               = form{0x9f000000, 0x10000000}
	addImmediate      = form{0xffc00000, 0x91000000}
	movz              = form{0xff800000, 0xd2800000}
	movk              = form{0xff800000, 0xf2800000}
	load64            = form{0xffc00000, 0xf9400000}
	load32            = form{0xffc00000, 0xb9400000}
	loadPair          = form{0x3e400000, 0x28400000}
	negate            = form{0x7fe0ffe0, 0x4b0003e0}
	readThreadPointer = form{0xffffffe0, 0xd53bd040}
	store32Indexed    = form{0xffe0fc00, 0xb8206800} // str wT, [xN, xM]
	anyStore          = form{0x0ac00000, 0x08000000}
	storePair         = form{0x3a400000, 0x28000000}
	call              = form{0xfc000000, 0x94000000}
	jump              = form{0xfc000000, 0x14000000}
	jumpToRegister    = form{0xfe000000, 0xd6000000} // br, blr, ret
	anyBranch         = form{0x1c000000, 0x14000000}
	anySystem         = form{0xffe00000, 0xd5200000} // those that write a register
)

// content is what a register is known to hold.
type content struct {
	kind  contentKind
	value uint64
}

type contentKind uint8

const (
	unknown contentKind = iota
	constant
	threadPointer
	negated
)

// registers follows values through instructions in address order.
type registers [32]content

// The fields of an instruction.
func rd(inst uint32) uint32    { return inst & 31 }
func rn(inst uint32) uint32    { return inst >> 5 & 31 }
func rm(inst uint32) uint32    { return inst >> 16 & 31 }
func imm12(inst uint32) uint64 { return uint64(inst >> 10 & 0xfff) }

// step applies the instruction at pc. word reads memory, and may be nil.
func (r *registers) step(inst uint32, pc uint64, word func(uint64) (uint64, error)) {
	const lastScratch = 18
	relative := uint64(int64(int32(inst<<8)>>13)<<2) | uint64(inst>>29&3)
	shift := inst >> 21 & 3 * 16
	wide := uint64(inst>>5&0xffff) << shift
	base, old := r[rn(inst)], r[rd(inst)]

	var result content
	switch {
	case adrp.matches(inst):
		result = content{constant, pc&^0xfff + relative<<12}
	case adr.matches(inst):
		result = content{constant, pc + relative}
	case addImmediate.matches(inst) && base.kind == constant:
		result = content{constant, base.value + imm12(inst)}
	case movz.matches(inst):
		result = content{constant, wide}
	case movk.matches(inst) && old.kind == constant:
		result = content{constant, old.value&^(0xffff<<shift) | wide}
	case load64.matches(inst) && base.kind == constant && word != nil:
		if value, err := word(base.value + imm12(inst)*8); err == nil {
			result = content{constant, value}
		}
	case negate.matches(inst):
		result.kind = negated
	case readThreadPointer.matches(inst):
		result.kind = threadPointer
	case loadPair.matches(inst):
		r[inst>>10&31] = content{}
	case call.matches(inst):
		clear(r[:lastScratch+1])
		return
	case jump.matches(inst), jumpToRegister.matches(inst): // what follows is reached from elsewhere
		clear(r[:])
		return
	case anyStore.matches(inst), storePair.matches(inst), anyBranch.matches(inst) && !anySystem.matches(inst):
		return
	}
	r[rd(inst)] = result
}

func keyLoadsARM64(code []byte, addr uint64) (keys []uint64) {
	var r registers
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		inst := binary.LittleEndian.Uint32(code[at:])
		if base := r[rn(inst)]; load32.matches(inst) && rd(inst) == 0 && base.kind == constant {
			keys = append(keys, base.value+imm12(inst)*4)
		}
		r.step(inst, addr+uint64(at), nil)
	}
	return keys
}

func errnoStoresARM64(code []byte, addr uint64, word func(uint64) (uint64, error)) (offsets []int64) {
	var r registers
	left := 0
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		inst := binary.LittleEndian.Uint32(code[at:])
		if inst == systemCall {
			r, left = registers{}, wrapperLength
		}
		if left == 0 {
			continue
		}
		left--
		if store32Indexed.matches(inst) && r[rd(inst)].kind == negated {
			pointer, offset := r[rn(inst)], r[rm(inst)]
			if offset.kind == threadPointer {
				pointer, offset = offset, pointer
			}
			if pointer.kind == threadPointer && offset.kind == constant {
				offsets = append(offsets, int64(offset.value))
			}
		}
		r.step(inst, addr+uint64(at), word)
	}
	return offsets
}
