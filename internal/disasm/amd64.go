package disasm

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

var endBranch = []byte{0xf3, 0x0f, 0x1e, 0xfa}

func decodeAMD64(code []byte, addr uint64) Instruction {
	if bytes.HasPrefix(code, endBranch) {
		return Instruction{Address: addr, Bytes: code[:len(endBranch)], Text: "endbr64"}
	}
	// The decoder reads past the end of a vector instruction that is cut short.
	var padded [2 * MaxLength]byte
	copy(padded[:MaxLength], code)
	decoded, err := x86asm.Decode(padded[:], 64)
	if err != nil || decoded.Op == 0 || decoded.Len > len(code) {
		size := max(vectorLength(padded[:]), 1)
		return Instruction{Address: addr, Bytes: code[:min(size, len(code))], Flow: Unknown, Text: spellBytes(code[:min(size, len(code))])}
	}
	result := Instruction{Address: addr, Bytes: code[:decoded.Len], Text: x86asm.GNUSyntax(decoded, addr, nil)}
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
// lacks does not make nonsense of those after it. It returns 0 for any other.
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

func spellBytes(code []byte) string {
	spelled := make([]string, len(code))
	for i, b := range code {
		spelled[i] = fmt.Sprintf("0x%02x", b)
	}
	return ".byte " + strings.Join(spelled, ",")
}
