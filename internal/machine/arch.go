package machine

import (
	"debug/elf"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
)

// Arch describes one architecture.
type Arch struct {
	Name        string
	Machine     elf.Machine
	PointerSize int
	SignedChar  bool // whether plain char is signed

	// Registers lists the general registers in the order of the kernel's NT_PRSTATUS set.
	Registers []Register
	// DWARF numbers of the program counter, stack and frame pointers, and first vector register.
	PC, SP, FP, FirstVector int
	// ThreadPointer names the register that holds the thread pointer.
	ThreadPointer string

	Trap           []byte // the breakpoint instruction
	TrapAdvancesPC bool   // whether a trap reports the address after it
}

// Register is one general register.
type Register struct {
	Name  string
	DWARF int // NoNumber if DWARF has none for it
}

// NoNumber marks a register that DWARF cannot name.
const NoNumber = -1

// AMD64 is x86-64.
var AMD64 = &Arch{
	Name: "x86-64", Machine: elf.EM_X86_64, PointerSize: 8, SignedChar: true,
	Registers: []Register{
		{"r15", 15}, {"r14", 14}, {"r13", 13}, {"r12", 12}, {"rbp", 6}, {"rbx", 3},
		{"r11", 11}, {"r10", 10}, {"r9", 9}, {"r8", 8}, {"rax", 0}, {"rcx", 2},
		{"rdx", 1}, {"rsi", 4}, {"rdi", 5}, {"orig_rax", NoNumber}, {"rip", 16}, {"cs", 51},
		{"eflags", 49}, {"rsp", 7}, {"ss", 52}, {"fs_base", 58}, {"gs_base", 59},
		{"ds", 53}, {"es", 50}, {"fs", 54}, {"gs", 55},
	},
	PC: 16, SP: 7, FP: 6, FirstVector: 17,
	ThreadPointer: "fs_base",
	Trap:          []byte{0xcc}, TrapAdvancesPC: true,
}

// ARM64 is aarch64.
var ARM64 = &Arch{
	Name: "aarch64", Machine: elf.EM_AARCH64, PointerSize: 8,
	Registers: arm64Registers(),
	PC:        32, SP: 31, FP: 29, FirstVector: 64,
	ThreadPointer: "tpidr_el0",
	Trap:          []byte{0x00, 0x00, 0x20, 0xd4}, // brk #0
}

// Wasm32 is WebAssembly with 32-bit memory. It has no registers.
var Wasm32 = &Arch{Name: "wasm32", PointerSize: 4, SignedChar: true, ThreadPointer: "__tls_base"}

func arm64Registers() []Register {
	var registers []Register
	for n := range 31 {
		registers = append(registers, Register{fmt.Sprintf("x%d", n), n})
	}
	return append(registers, Register{"sp", 31}, Register{"pc", 32}, Register{"pstate", NoNumber})
}

// ForELF returns the architecture that an ELF header describes.
func ForELF(class elf.Class, data elf.Data, machine elf.Machine) (*Arch, error) {
	for _, a := range []*Arch{AMD64, ARM64} {
		if class == elf.ELFCLASS64 && data == elf.ELFDATA2LSB && machine == a.Machine {
			return a, nil
		}
	}
	return nil, fault.Unsupported.Errorf(
		"unsupported architecture (%v, %v, %v): tlv reads 64-bit little-endian aarch64 and x86-64", machine, class, data)
}
