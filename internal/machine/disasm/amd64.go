package disasm

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/tlv/tlv/internal/machine"
)

func init() {
	decoders[machine.AMD64] = &Decoder{
		decode: decodeAMD64, EndsInCall: endsInAMD64Call, StepOver: stepOverAMD64,
		Seeds: amd64Seeds, Step: amd64Step, IsJumpTarget: amd64IsJumpTarget,
		Arguments: []int{rdi, rsi, rdx, rcx, r8, r9}, Result: rax, IndirectResult: rdi,
		Preserved: []int{rbx, rbp, r12, r13, r14, r15},
		keyLoads:  keyLoadsAMD64, errnoStores: errnoStoresAMD64, keyCode: amd64KeyCode,
		read: amd64Read, enter: amd64Push, leave: amd64Pop, stackPointer: amd64StackPointer, secondResult: rdx,
		follow: amd64Follow, dwarfNumbers: []int{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
	}
}

// amd64Names has common instructions that the decoder lacks.
var amd64Names = map[string]string{endbr64: "endbr64", "\xc5\xf8\x77": "vzeroupper", "\xc5\xfc\x77": "vzeroall"}

func decodeAMD64(code []byte, addr uint64) Instruction {
	for encoding, name := range amd64Names {
		if bytes.HasPrefix(code, []byte(encoding)) {
			return Instruction{Address: addr, Bytes: code[:len(encoding)], Text: name}
		}
	}
	// The decoder reads past the end of a vector instruction that is cut short.
	var padded [2 * MaxLength]byte
	copy(padded[:MaxLength], code)
	decoded, err := x86asm.Decode(padded[:], 64)
	if size := vectorLength(padded[:]); err != nil || decoded.Op == 0 || decoded.Len > len(code) || size != 0 && size != decoded.Len {
		code = code[:min(max(size, 1), len(code))]
		return Instruction{Address: addr, Bytes: code, Flow: Unknown, Text: byteDirective(code)}
	}
	result := Instruction{Address: addr, Bytes: code[:decoded.Len], Text: x86asm.GNUSyntax(decoded, addr, nil)}
	// The decoder leaves out an offset of 0, which is how the thread pointer is read.
	result.Text = strings.TrimSuffix(strings.Replace(result.Text+",", "s:,", "s:0x0,", 1), ",")
	relative, direct := decoded.Args[0].(x86asm.Rel)
	if direct {
		result.Target, result.Flow = result.End()+uint64(relative), Branch
	}
	switch decoded.Op {
	case x86asm.JMP, x86asm.LJMP:
		result.Flow = Jump
	case x86asm.CALL, x86asm.LCALL:
		result.Flow = Call
	case x86asm.RET, x86asm.LRET:
		result.Flow = Return
	case x86asm.SYSCALL:
		result.Flow = SystemCall
	}
	for _, argument := range decoded.Args {
		if memory, ok := argument.(x86asm.Mem); ok && memory.Base == x86asm.RIP && result.Flow == Onward {
			result.Target = result.End() + uint64(int32(memory.Disp))
		}
	}
	return result
}

// vectorLength measures an instruction with a VEX or EVEX prefix, so that one that the decoder
// lacks does not misalign those after it. It returns 0 for any other.
func vectorLength(code []byte) int {
	prefix, table := 0, byte(1)
	switch code[0] {
	case 0xc5:
		prefix = 2
	case 0xc4:
		prefix, table = 3, code[1]&31
	case 0x62:
		prefix, table = 4, code[1]&7
	default:
		return 0
	}
	opcode, mode, base := code[prefix], code[prefix+1]>>6, code[prefix+1]&7
	size := prefix + 2
	if mode != 3 && base == 4 { // a byte with scale, index and base follows
		size, base = size+1, code[prefix+2]&7
	}
	switch {
	case mode == 1:
		size++
	case mode == 2, mode == 0 && base == 5:
		size += 4
	}
	if table == 3 || table == 1 && slices.Contains([]byte{0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6}, opcode) {
		size++ // an immediate operand
	}
	return size
}

func endsInAMD64Call(code []byte) bool {
	const direct, indirect, callExtension = 0xe8, 0xff, 2
	for _, length := range []int{2, 3, 4, 6, 7} {
		if call := code[len(code)-length:]; call[0] == indirect && call[1]>>3&7 == callExtension {
			return true
		}
	}
	return code[len(code)-5] == direct
}

// stepOverAMD64 runs a repeated string instruction to its end: a single step does one repetition.
func stepOverAMD64(pc uint64, code []byte) (systemCall bool, exits []uint64) {
	if bytes.HasPrefix(code, []byte("\x0f\x05")) {
		return true, nil
	}
	repeated := false
	for i, b := range code {
		switch {
		case b == 0xf2 || b == 0xf3:
			repeated = true
		case b == 0x66 || b == 0x67 || b&0xf0 == 0x40: // sizes of operand and address
		case repeated && b >= 0xa4 && b <= 0xaf && b&^1 != 0xa8:
			return false, []uint64{pc + uint64(i) + 1}
		default:
			return false, nil
		}
	}
	return false, nil
}
