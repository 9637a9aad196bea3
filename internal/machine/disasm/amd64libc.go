package disasm

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

const (
	endbr64      = "\xf3\x0f\x1e\xfa"     // which x86asm does not know
	loadConstant = "\x48\xc7\xc1"         // mov $imm32, %rcx
	loadFromGOT  = "\x48\x8b\x0d"         // mov disp32(%rip), %rcx
	storeNegated = "\xf7\xd8\x64\x89\x01" // neg %eax; mov %eax, %fs:(%rcx)
)

func keyLoadsAMD64(code []byte, addr uint64) (keys []uint64) {
	for at := 0; at < len(code); {
		if bytes.HasPrefix(code[at:], []byte(endbr64)) {
			at += len(endbr64)
			continue
		}
		inst, err := x86asm.Decode(code[at:], 64)
		if err != nil {
			return nil
		}
		at += inst.Len
		if source, ok := inst.Args[1].(x86asm.Mem); ok && inst.Op == x86asm.MOV && inst.Args[0] == x86asm.EDI && source.Base == x86asm.RIP {
			keys = append(keys, addr+uint64(at)+uint64(int32(source.Disp)))
		}
	}
	return keys
}

// errnoStoresAMD64 matches bytes, since glibc writes these instructions in assembly.
func errnoStoresAMD64(code []byte, addr uint64, word func(uint64) (uint64, error)) (offsets []int64) {
	const loadSize = len(loadConstant) + 4
	for at := loadSize; at < len(code); at++ {
		found := bytes.Index(code[at:], []byte(storeNegated))
		if found < 0 {
			break
		}
		at += found
		operand := int64(int32(binary.LittleEndian.Uint32(code[at-4:])))
		switch string(code[at-loadSize : at-4]) {
		case loadConstant:
			offsets = append(offsets, operand)
		case loadFromGOT:
			if offset, err := word(addr + uint64(at) + uint64(operand)); err == nil {
				offsets = append(offsets, int64(offset))
			}
		}
	}
	return offsets
}
