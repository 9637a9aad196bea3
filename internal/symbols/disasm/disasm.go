// Package disasm decodes machine instructions: how long they are, where they send the
// processor next, and how they are spelled.
package disasm

import (
	"iter"

	"github.com/tlv/tlv/internal/machine"
)

// MaxLength is the size of the longest instruction of any architecture.
const MaxLength = 15

// Flow says where the processor goes after an instruction.
type Flow uint8

// The flows.
const (
	Onward     Flow = iota
	Branch          // to Target, or onward
	Jump            // to Target
	Call            // to Target, and later back
	Return          // to the caller
	SystemCall      // into the kernel, where it may block
	Unknown         // the bytes are no instruction that is known
)

// Instruction is one decoded instruction.
type Instruction struct {
	Address uint64
	Bytes   []byte
	Flow    Flow
	// Target is the address that the instruction jumps to or refers to. It is 0 if there is
	// none, or if a register or memory holds it.
	Target uint64
	// Text is in the syntax of the GNU assembler.
	Text string
}

// End returns the address after the instruction.
func (i Instruction) End() uint64 { return i.Address + uint64(len(i.Bytes)) }

// Decode returns the instruction at the start of code, which is at addr and must not be empty.
// It always takes at least one byte.
func Decode(a *machine.Arch, code []byte, addr uint64) Instruction {
	if a == machine.ARM64 {
		return decodeARM64(code, addr)
	}
	return decodeAMD64(code, addr)
}

// All yields the instructions of code in order.
func All(a *machine.Arch, code []byte, addr uint64) iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for offset := 0; offset < len(code); {
			instruction := Decode(a, code[offset:], addr+uint64(offset))
			if !yield(instruction) {
				return
			}
			offset += len(instruction.Bytes)
		}
	}
}
