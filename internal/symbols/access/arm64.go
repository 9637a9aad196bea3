package access

import (
	"debug/elf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/objfile/object"
)

var arm64 = instructionSet{
	blockStart: func(tls *object.TLS, align uint64) uint64 {
		const controlBlock = 16
		return controlBlock + (tls.Addr-controlBlock)%align
	},
	seeds: arm64Seeds, step: arm64Step, isJumpTarget: arm64IsJumpTarget,
	arguments:   []int{0, 1, 2, 3, 4, 5, 6, 7, 8},
	resultPlace: 8,
	preserved:   []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
	dynamic: map[uint32]Model{
		uint32(elf.R_AARCH64_TLS_DTPMOD64): GeneralDynamic,
		uint32(elf.R_AARCH64_TLS_TPREL64):  InitialExec,
		uint32(elf.R_AARCH64_TLSDESC):      Descriptor,
	},
	// Of the relocations of one sequence, these are the last.
	static: map[uint32]Model{
		uint32(elf.R_AARCH64_TLSGD_ADR_PREL21):            GeneralDynamic,
		uint32(elf.R_AARCH64_TLSGD_ADD_LO12_NC):           GeneralDynamic,
		uint32(elf.R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC): InitialExec,
		uint32(elf.R_AARCH64_TLSIE_LD_GOTTPREL_PREL19):    InitialExec,
		uint32(elf.R_AARCH64_TLSLE_MOVW_TPREL_G0_NC):      LocalExec,
		uint32(elf.R_AARCH64_TLSLE_ADD_TPREL_LO12):        LocalExec,
		uint32(elf.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC):     LocalExec,
		uint32(elf.R_AARCH64_TLSDESC_CALL):                Descriptor,
	},
	globalData: uint32(elf.R_AARCH64_GLOB_DAT), relative: uint32(elf.R_AARCH64_RELATIVE),
}

// word is one arm64 instruction.
type word uint32

const instructionSize = 4

// pattern is a class of instructions: a mask in the high half, and the bits under it in the low.
type pattern uint64

const (
	readThreadPointer pattern = 0xffffffe0_d53bd040 // mrs xN, tpidr_el0
	readSystem        pattern = 0xfff00000_d5300000
	adr               pattern = 0x9f000000_10000000
	adrp              pattern = 0x9f000000_90000000
	addImmediate      pattern = 0xbf800000_91000000 // or sub
	addShifted        pattern = 0xffe00000_8b000000
	addExtended       pattern = 0xffe00000_8b200000
	multiplyAdd       pattern = 0xff008000_9b000000
	compareRegisters  pattern = 0xff00001f_eb00001f
	move              pattern = 0xffe0ffe0_aa0003e0
	moveZero          pattern = 0x7f800000_52800000
	moveZeroHigh      pattern = 0xffe00000_d2a00000 // movz xN, #imm, lsl #16
	moveKeep          pattern = 0xff800000_f2800000
	conditionalSelect pattern = 0xffe00c00_9a800000
	nop               pattern = 0xffffffff_d503201f

	branchOrSystem    pattern = 0x1c000000_14000000
	branch            pattern = 0xfc000000_14000000
	branchWithLink    pattern = 0xfc000000_94000000
	branchOnCondition pattern = 0xff000000_54000000
	branchOnZero      pattern = 0x7e000000_34000000
	branchOnBit       pattern = 0x7e000000_36000000
	branchToRegister  pattern = 0xfe000000_d6000000
	callRegister      pattern = 0xfeff0000_d63f0000
	returnToCaller    pattern = 0xffff0000_d65f0000
	breakpoint        pattern = 0xffe00000_d4200000
	systemCall        pattern = 0xffe0001f_d4000001
	undefinedWord     pattern = 0xffff0000_00000000

	vectorOrFloat  pattern = 0x0e000000_0e000000
	convertInteger pattern = 0x5f20fc00_1e200000
	convertFixed   pattern = 0x5f200000_1e000000
	copyElement    pattern = 0x9fe08400_0e000400

	loadOrStore    pattern = 0x0a000000_08000000
	loadLiteral    pattern = 0xff000000_58000000
	unsignedOffset pattern = 0x3b000000_39000000
	signedOffset   pattern = 0x3b200000_38000000
	registerOffset pattern = 0x3b200c00_38200800
	pair           pattern = 0x3a000000_28000000
	exclusive      pattern = 0x3f000000_08000000
	atomic         pattern = 0x3b200c00_38200000
	structures     pattern = 0xbe000000_0c000000
)

func (w word) is(p pattern) bool           { return w&word(p>>32) == word(p) }
func (w word) field(low, width int) uint64 { return uint64(w >> low & (1<<width - 1)) }
func (w word) signedField(low, width int) uint64 {
	return uint64(int64(w.field(low, width)<<(64-width)) >> (64 - width))
}

// The register fields: destination, first source, third source or second of a pair, second source.
func (w word) d() uint64 { return w.field(0, 5) }
func (w word) n() uint64 { return w.field(5, 5) }
func (w word) a() uint64 { return w.field(10, 5) }
func (w word) m() uint64 { return w.field(16, 5) }

func wordAt(code []byte) word {
	if len(code) < instructionSize {
		return 0
	}
	return word(binary.LittleEndian.Uint32(code))
}

// relativeAddress is the result of adr, adrp or the address in a literal load.
func (w word) relativeAddress(pc uint64) uint64 {
	offset := w.signedField(5, 19) << 2
	switch {
	case w.is(adrp):
		return pc&^(pageSize-1) + (offset|w.field(29, 2))*pageSize
	case w.is(adr):
		return pc + (offset | w.field(29, 2))
	}
	return pc + offset
}

// jumpTarget returns where a direct branch leads, or 0.
func (w word) jumpTarget(pc uint64) uint64 {
	switch {
	case w.is(branch):
		return pc + w.signedField(0, 26)*instructionSize
	case w.is(branchOnCondition), w.is(branchOnZero):
		return pc + w.signedField(5, 19)*instructionSize
	case w.is(branchOnBit):
		return pc + w.signedField(5, 14)*instructionSize
	}
	return 0
}

func arm64Seeds(t *tracer, start func(uint64)) {
	code := t.code.Bytes
	for at := 0; at+instructionSize <= len(code); at += instructionSize {
		w, pc := wordAt(code[at:]), t.code.Addr+uint64(at)
		switch {
		case w.is(readThreadPointer),
			w.is(adrp) && t.pages[w.relativeAddress(pc)],
			(w.is(adr) || w.is(loadLiteral)) && t.landmarks[w.relativeAddress(pc)].model != "",
			w.is(moveZeroHigh) && t.hasLocalExec() && w.field(5, 16)<<16 < t.blockStart+t.module.TLS.Size:
			start(pc)
		}
	}
}

func arm64IsJumpTarget(code Code, addr uint64) bool {
	last := addr
	for last < addr+jumpReach && wordAt(code.from(last)).is(nop) {
		last += instructionSize
	}
	near := code.around(addr)
	for at := 0; at < len(near.Bytes); at += instructionSize {
		if w := wordAt(near.Bytes[at:]); w.is(branchOrSystem) && w.jumpTarget(near.Addr+uint64(at))-addr <= last-addr {
			return true
		}
	}
	return false
}

// followAnchor finds the variables that an unlinked object reaches from one of gcc's section
// anchors, whose sequence ends at t.pc. The thread pointer may have been read before that, so
// the anchor stands as an address from the start.
func followAnchor(t *tracer, anchor target) {
	w := wordAt(t.code.from(t.pc))
	register, next := w.d(), t.pc+instructionSize
	if anchor.model == GeneralDynamic {
		next += instructionSize // the call
	}
	if anchor.model == GeneralDynamic || anchor.model == Descriptor {
		register = 0
	}
	var initial registers
	initial[register] = value{kind: address, target: anchor, origin: t.pc}
	t.follow(next, initial)
}
