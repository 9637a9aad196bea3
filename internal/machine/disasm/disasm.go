// Package disasm holds all code that reads machine instructions. Each architecture has a Decoder,
// in the files that start with its name. They are apart from the records in package machine, so
// that a program which needs only those links no disassembler.
package disasm

import (
	"fmt"
	"iter"
	"strings"

	"github.com/tlv/tlv/internal/machine"
)

// Decoder reads the instructions of one architecture.
type Decoder struct {
	decode func(code []byte, addr uint64) Instruction
	// EndsInCall reports whether the 8 bytes before an address end with a call instruction.
	EndsInCall func(code []byte) bool

	// StepOver says why a single step cannot pass the code at pc: it is a system call, or a
	// sequence that must run at full speed to one of exits.
	StepOver func(pc uint64, code []byte) (systemCall bool, exits []uint64)
	// StoreExclusive returns the status register, if code starts with such a store. It may be nil.
	StoreExclusive func(code []byte) (status int, ok bool)

	// ReturnsThrough returns the register with the return address, if code only moves that and returns. It may be nil.
	ReturnsThrough func(code []byte) (register int, ok bool)

	// Seeds calls start for each instruction that may begin a TLS access.
	Seeds func(m *Module, code Code, start func(pc uint64))
	// Step interprets the instruction at c.PC.
	Step func(c *CPU) Successors
	// IsJumpTarget reports whether code nearby jumps to an address, or to just past padding there.
	IsJumpTarget func(code Code, addr uint64) bool
	// Anchor returns the register that holds a section anchor, and from which instruction on, given
	// the last relocation of its sequence at c.PC. Only TLS.SectionAnchors calls for it.
	Anchor func(c *CPU, model machine.Model) (register int, from uint64)
	// The calling convention, with registers numbered as instructions encode them.
	Arguments, Preserved   []int
	Result, IndirectResult int

	// For a reader: read follows one instruction, enter puts a return address in place, and leave takes it.
	read                       func(r *reader, code []byte)
	enter                      func(r *reader, returnAddress datum)
	leave                      func(r *reader) datum
	stackPointer, secondResult int

	keyCode keyCode
	// follow interprets one instruction of a coroutine.
	follow       func(p *path, code []byte)
	dwarfNumbers []int // of the registers, by their encoding

	keyLoads    func(code []byte, addr uint64) []uint64
	errnoStores func(code []byte, addr uint64, word func(uint64) (uint64, error)) []int64
}

// decoders is filled in by each architecture's file.
var decoders = map[*machine.Arch]*Decoder{}

// For returns the decoder of an architecture, or nil if it has no machine code.
func For(a *machine.Arch) *Decoder { return decoders[a] }

// LongestSequence is the most instructions from a load-exclusive to its store.
const LongestSequence = 32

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

// Fetch reads size bytes of code, or fewer if the next page is not mapped.
func Fetch(read func(addr uint64, buf []byte) error, addr, size uint64) ([]byte, error) {
	code := make([]byte, size)
	if read(addr, code) == nil {
		return code, nil
	}
	code = code[:min(size, PageSize-addr%PageSize)]
	return code, read(addr, code)
}

// Decode returns the instruction at the start of code, which is at addr and must not be empty.
// It always takes at least one byte.
func Decode(a *machine.Arch, code []byte, addr uint64) Instruction {
	return For(a).decode(code, addr)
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

func byteDirective(code []byte) string {
	hex := make([]string, len(code))
	for i, b := range code {
		hex[i] = fmt.Sprintf("0x%02x", b)
	}
	return ".byte " + strings.Join(hex, ",")
}
