package disasm

import "encoding/binary"

// word is one arm64 instruction.
type word uint32

const instructionSize = 4

// pattern is a class of instructions: a mask in the high half, and the bits under it in the low.
type pattern uint64

const (
	readThreadPointer pattern = 0xffffffe0_d53bd040 // mrs xN, tpidr_el0
	systemResult      pattern = 0xffe00000_d5200000 // any system instruction that writes a register
	readSystem        pattern = 0xfff00000_d5300000
	adr               pattern = 0x9f000000_10000000
	adrp              pattern = 0x9f000000_90000000
	addImmediate      pattern = 0xbf800000_91000000 // or sub
	addShifted        pattern = 0xffe00000_8b000000
	addExtended       pattern = 0xffe00000_8b200000
	negate            pattern = 0x7fe0ffe0_4b0003e0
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
	jumpRegister      pattern = 0xfeff0000_d61f0000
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
	load64         pattern = 0xffc00000_f9400000
	load32         pattern = 0xffc00000_b9400000
	loadPair       pattern = 0x3e400000_28400000
	store          pattern = 0x0ac00000_08000000
	storePair      pattern = 0x3a400000_28000000
	store32Indexed pattern = 0xffe0fc00_b8206800 // str wT, [xN, xM]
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
		return pc&^(PageSize-1) + (offset|w.field(29, 2))*PageSize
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
