package disasm

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

const arm64Length = 4

// arm64Flows tells flow by the bits, since the decoder lacks the forms that authenticate pointers.
var arm64Flows = []struct {
	mask, bits uint32
	flow       Flow
}{
	{0xfc000000, 0x14000000, Jump},       // b
	{0xfc000000, 0x94000000, Call},       // bl
	{0xff000010, 0x54000000, Branch},     // b.cond
	{0x7c000000, 0x34000000, Branch},     // cbz, cbnz, tbz, tbnz
	{0xfeff0000, 0xd61f0000, Jump},       // br, braa, brab
	{0xfeff0000, 0xd63f0000, Call},       // blr, blraa, blrab
	{0xffff0000, 0xd65f0000, Return},     // ret, retaa, retab
	{0xffe0001f, 0xd4000001, SystemCall}, // svc
}

// arm64Names has common instructions that the decoder lacks or spells as numbered hints.
var arm64Names = map[uint32]string{
	0xd503233f: "paciasp", 0xd50323bf: "autiasp", 0xd503237f: "pacibsp", 0xd50323ff: "autibsp", 0xd50320ff: "xpaclri",
	0xd503241f: "bti", 0xd503245f: "bti c", 0xd503249f: "bti j", 0xd50324df: "bti jc",
	0xd65f0bff: "retaa", 0xd65f0fff: "retab",
}

func decodeARM64(code []byte, addr uint64) Instruction {
	if len(code) < arm64Length {
		return Instruction{Address: addr, Bytes: code, Flow: Unknown, Text: spellBytes(code)}
	}
	word := binary.LittleEndian.Uint32(code)
	result := Instruction{Address: addr, Bytes: code[:arm64Length], Text: arm64Names[word]}
	for _, form := range arm64Flows {
		if word&form.mask == form.bits {
			result.Flow = form.flow
		}
	}
	const readThreadPointer, registerBits = 0xd53bd040, 31
	if word&^registerBits == readThreadPointer {
		result.Text = fmt.Sprintf("mrs x%d, tpidr_el0", word&registerBits)
	}
	if result.Text != "" {
		return result
	}
	decoded, err := arm64asm.Decode(code)
	if err != nil {
		result.Text = fmt.Sprintf(".inst 0x%08x", word)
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
