package machine

import (
	"debug/elf"
	"fmt"
)

// arm64Context is where uc_mcontext lies in a signal frame, which starts with a siginfo.
const arm64Context = 128 + 176

// ARM64 is aarch64.
var ARM64 = &Arch{
	Name: "aarch64", GoName: "arm64", Machine: elf.EM_AARCH64, PointerSize: 8,
	Registers: arm64Registers(),
	PC:        32, SP: 31, FP: 29, Link: 30, Result: 0,
	Preserved:   append(numbers(19, 29), numbers(72, 79)...), // x19 to x29, v8 to v15
	FirstVector: 64, Vectors: 32, VectorPrefix: "v",
	Scalable: &Scalable{
		Note: 0x405, StreamingNote: 0x40b, // NT_ARM_SVE, NT_ARM_SSVE
		LengthRegister: 46, FirstPredicate: 48, FirstVector: 96, // vg, p0, z0
		SignalMagic: 0x53564501, ExtraMagic: 0x45585401,
	},
	ThreadPointer: "tpidr_el0", PointerNote: 0x401, // NT_ARM_TLS
	AuthNote: 0x406, TagMask: 0xff << 56, AuthMask: 0xffff << 48, // NT_ARM_PAC_MASK

	TLS: TLS{
		Variant1: true, TCBSize: 16, DescriptorDialect: "desc", SectionAnchors: true,
		LocationFlags: "-mllvm --aarch64-emit-debug-tls-location, linked by lld 23",
	},
	Relocations: Relocations{
		Absolute: uint32(elf.R_AARCH64_ABS64), GlobalData: uint32(elf.R_AARCH64_GLOB_DAT), Relative: uint32(elf.R_AARCH64_RELATIVE),
		JumpSlot: uint32(elf.R_AARCH64_JUMP_SLOT),
		Dynamic: byNumber(map[elf.R_AARCH64]Model{
			elf.R_AARCH64_TLS_DTPMOD64: GeneralDynamic, elf.R_AARCH64_TLS_TPREL64: InitialExec, elf.R_AARCH64_TLSDESC: Descriptor,
		}),
		Static: byNumber(map[elf.R_AARCH64]Model{ // the last relocation of each sequence
			elf.R_AARCH64_TLSGD_ADR_PREL21: GeneralDynamic, elf.R_AARCH64_TLSGD_ADD_LO12_NC: GeneralDynamic,
			elf.R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: InitialExec, elf.R_AARCH64_TLSIE_LD_GOTTPREL_PREL19: InitialExec,
			elf.R_AARCH64_TLSLE_MOVW_TPREL_G0_NC: LocalExec, elf.R_AARCH64_TLSLE_ADD_TPREL_LO12: LocalExec,
			elf.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC: LocalExec, elf.R_AARCH64_TLSDESC_CALL: Descriptor,
		}),
		// 1029 is the DTPREL64 that compilers use. The ABI once had it swapped with DTPMOD64.
		Widths: byNumber(map[elf.R_AARCH64]uint64{elf.R_AARCH64_NONE: 0, elf.R_AARCH64_ABS64: 8, 1029: 8, elf.R_AARCH64_ABS32: 4}),
	},
	SignalFrame: SignalFrame{
		Trampoline: "\x68\x11\x80\xd2\x01\x00\x00\xd4", Instructions: []uint64{0, 4}, // mov x8, #139; svc #0
		RegistersAt: arm64Context + 8, Order: numbers(0, 32), // after the fault address
		FloatingAt: arm64Context + 288, FloatingMagic: 0x46508001, VectorsAt: 16,
		FaultAt: arm64Context, FaultMarkAt: arm64Context + 288 + 528, FaultMark: 0x45535201, // the record of the ESR
		RecordAt: arm64Context + 288 + 4096,
	},
	JumpBuffer: JumpBuffer{
		Order: append(append(numbers(19, 29), 32, NoNumber, 31), numbers(72, 79)...), Mangled: []int{31, 32}, Rotations: []int{0, 17},
		Holder: 19, ReturnAt: 176,
	},
	UserContext: UserContext{RegistersAt: 176 + 8},
	SystemCall:  SystemCall{Number: "x8", Argument: "x0", Result: "x0"},
	Debug:       Debug{Trap: []byte{0x00, 0x00, 0x20, 0xd4}, Breakpoints: 4, TrapsBeforeWrite: true}, // brk #0
}

func arm64Registers() (registers []Register) {
	for n := range 31 {
		registers = append(registers, Register{fmt.Sprintf("x%d", n), n})
	}
	return append(registers, Register{"sp", 31}, Register{"pc", 32}, Register{"pstate", NoNumber})
}

func numbers(first, last int) (all []int) {
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}
