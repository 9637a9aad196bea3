package disasm

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/tlv/tlv/internal/machine"
)

func init() {
	decoders[machine.ARM64] = &Decoder{
		decode: decodeARM64, EndsInCall: endsInARM64Call, StepOver: stepOverARM64, StoreExclusive: storeExclusiveARM64,
		Seeds: arm64Seeds, Step: arm64Step, IsJumpTarget: arm64IsJumpTarget, Anchor: arm64Anchor,
		Arguments: []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, IndirectResult: 8,
		Preserved: []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
		keyLoads:  keyLoadsARM64, errnoStores: errnoStoresARM64, keyCode: arm64KeyCode,
		read: arm64Read, enter: arm64Enter, leave: arm64Leave, stackPointer: zeroRegister, secondResult: 1,
		ReturnsThrough: arm64ReturnsThrough, follow: arm64Follow, dwarfNumbers: arm64Numbers(),
	}
}

// flow goes by the bits, since arm64asm lacks the forms that authenticate pointers.
func (w word) flow() Flow {
	switch {
	case w.is(branch), w.is(jumpRegister):
		return Jump
	case w.is(branchWithLink), w.is(callRegister):
		return Call
	case w.is(branchOnCondition) && w.field(4, 1) == 0, w.is(branchOnZero), w.is(branchOnBit):
		return Branch
	case w.is(returnToCaller):
		return Return
	case w.is(systemCall):
		return SystemCall
	}
	return Onward
}

// arm64Names has common instructions that the decoder lacks or prints as numbered hints.
var arm64Names = map[word]string{
	0xd503233f: "paciasp", 0xd50323bf: "autiasp", 0xd503237f: "pacibsp", 0xd50323ff: "autibsp", 0xd50320ff: "xpaclri",
	0xd503241f: "bti", 0xd503245f: "bti c", 0xd503249f: "bti j", 0xd50324df: "bti jc",
	0xd65f0bff: "retaa", 0xd65f0fff: "retab",
}

func decodeARM64(code []byte, addr uint64) Instruction {
	if len(code) < instructionSize {
		return Instruction{Address: addr, Bytes: code, Flow: Unknown, Text: byteDirective(code)}
	}
	w := wordAt(code)
	result := Instruction{Address: addr, Bytes: code[:instructionSize], Flow: w.flow(), Text: arm64Names[w]}
	if w.is(readThreadPointer) {
		result.Text = fmt.Sprintf("mrs x%d, tpidr_el0", w.d())
	}
	if result.Text != "" {
		return result
	}
	decoded, err := arm64asm.Decode(code)
	if err != nil {
		result.Text = fmt.Sprintf(".inst 0x%08x", w)
		return result
	}
	result.Text = strings.TrimSpace(arm64asm.GNUSyntax(decoded))
	for _, argument := range decoded.Args {
		if relative, ok := argument.(arm64asm.PCRel); ok {
			target := addr + uint64(relative)
			if decoded.Op == arm64asm.ADRP {
				target &^= 0xfff // a page, which says nothing of the symbol that starts it
			} else {
				result.Target = target
			}
			result.Text = strings.Replace(result.Text, strings.ToLower(relative.String()), fmt.Sprintf("%#x", target), 1)
		}
	}
	return result
}

func endsInARM64Call(code []byte) bool {
	last := wordAt(code[len(code)-instructionSize:])
	return last.is(branchWithLink) || last.is(callRegister) && last.field(12, 4) == 0
}

// exclusiveAccess tells LDXR, STXR and their relatives from CASP, which is encoded among them.
func (w word) exclusiveAccess() (loads, stores bool) {
	ok := w.is(exclusive) && w.field(23, 1) == 0 && (w.field(21, 1) == 0 || w.field(31, 1) == 1)
	return ok && w.field(22, 1) == 1, ok && w.field(22, 1) == 0
}

func storeExclusiveARM64(code []byte) (status int, ok bool) {
	_, stores := wordAt(code).exclusiveAccess()
	return int(wordAt(code).m()), stores
}

// stepOverARM64 finds the exits of a load-exclusive sequence. A trap inside one makes its
// store fail, so single steps never get past it.
func stepOverARM64(pc uint64, code []byte) (isSystemCall bool, exits []uint64) {
	if loads, _ := wordAt(code).exclusiveAccess(); !loads {
		return wordAt(code).is(systemCall), nil
	}
	for at := instructionSize; at+instructionSize <= len(code); at += instructionSize {
		w, addr := wordAt(code[at:]), pc+uint64(at)
		switch _, stores := w.exclusiveAccess(); {
		case stores:
			outside := slices.DeleteFunc(exits, func(target uint64) bool { return target > pc && target <= addr })
			return false, append(outside, addr+instructionSize)
		case w.is(branchToRegister):
			return false, nil
		case w.is(branchWithLink):
			exits = append(exits, addr+w.signedField(0, 26)*instructionSize)
		case w.jumpTarget(addr) != 0:
			exits = append(exits, w.jumpTarget(addr))
		}
	}
	return false, nil
}
