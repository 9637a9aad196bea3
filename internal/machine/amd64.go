package machine

import "debug/elf"

// AMD64 is x86-64.
var AMD64 = &Arch{
	Name: "x86-64", GoName: "amd64", Machine: elf.EM_X86_64, PointerSize: 8, WideHashGroups: true,
	SignedChar: true, SignedWideChar: true, X87LongDouble: true,
	Registers: []Register{
		{"r15", 15}, {"r14", 14}, {"r13", 13}, {"r12", 12}, {"rbp", 6}, {"rbx", 3},
		{"r11", 11}, {"r10", 10}, {"r9", 9}, {"r8", 8}, {"rax", 0}, {"rcx", 2},
		{"rdx", 1}, {"rsi", 4}, {"rdi", 5}, {"orig_rax", NoNumber}, {"rip", 16}, {"cs", 51},
		{"eflags", 49}, {"rsp", 7}, {"ss", 52}, {"fs_base", 58}, {"gs_base", 59},
		{"ds", 53}, {"es", 50}, {"fs", 54}, {"gs", 55},
	},
	PC: 16, SP: 7, FP: 6, Link: NoNumber, Result: 0,
	Preserved:   []int{3, 6, 12, 13, 14, 15, 58, 59},
	FirstVector: 17, Vectors: 16, VectorPrefix: "xmm", VectorsAt: 160, // xmm0 follows the x87 state
	ThreadPointer: "fs_base",

	TLS: TLS{TCBSize: 48, DescriptorDialect: "gnu2"}, // the TCB up to the stack protector's guard
	Relocations: Relocations{
		Absolute: uint32(elf.R_X86_64_64), GlobalData: uint32(elf.R_X86_64_GLOB_DAT), Relative: uint32(elf.R_X86_64_RELATIVE),
		JumpSlot: uint32(elf.R_X86_64_JMP_SLOT),
		Dynamic: byNumber(map[elf.R_X86_64]Model{
			elf.R_X86_64_DTPMOD64: GeneralDynamic, elf.R_X86_64_TPOFF64: InitialExec, elf.R_X86_64_TLSDESC: Descriptor,
		}),
		Static: byNumber(map[elf.R_X86_64]Model{
			elf.R_X86_64_TLSGD: GeneralDynamic, elf.R_X86_64_DTPOFF32: LocalDynamic, elf.R_X86_64_GOTTPOFF: InitialExec,
			elf.R_X86_64_TPOFF32: LocalExec, elf.R_X86_64_GOTPC32_TLSDESC: Descriptor,
		}),
		Widths: byNumber(map[elf.R_X86_64]uint64{
			elf.R_X86_64_NONE: 0, elf.R_X86_64_64: 8, elf.R_X86_64_DTPOFF64: 8,
			elf.R_X86_64_32: 4, elf.R_X86_64_32S: 4, elf.R_X86_64_DTPOFF32: 4,
		}),
		PCBias: byNumber(map[elf.R_X86_64]int64{
			elf.R_X86_64_PC32: 4, elf.R_X86_64_GOTPCREL: 4, elf.R_X86_64_GOTPCRELX: 4, elf.R_X86_64_REX_GOTPCRELX: 4,
			elf.R_X86_64_TLSGD: 4, elf.R_X86_64_GOTTPOFF: 4, elf.R_X86_64_GOTPC32_TLSDESC: 4,
		}),
	},
	SignalFrame: SignalFrame{
		Trampoline: "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", Instructions: []uint64{0, 7}, // mov $15,%rax; syscall
		RegistersAt: 40, Order: []int{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16, 49}, // uc_mcontext
		FloatingAt: 224, VectorsAt: 160,
		InfoAt: 304, FaultAt: 216, FaultMarkAt: 200, FaultMark: 14, // cr2, and the trap number of a page fault
	},
	JumpBuffer: JumpBuffer{
		Order: []int{3, 6, 12, 13, 14, 15, 7, 16}, Mangled: []int{6, 7, 16}, Rotations: []int{0, 17}, GuardAt: 0x30,
		Holder: 3, ReturnAt: 64,
	},
	UserContext: UserContext{RegistersAt: 40},
	SystemCall:  SystemCall{Number: "orig_rax", Argument: "rdi", Result: "rax", Rewind: 2},
	Debug: Debug{
		Trap: []byte{0xcc}, TrapAdvancesPC: true,
		Flags: "eflags", ResumeFlag: 1 << 16, Breakpoints: 4, SharedRegisters: true, AlignedWatches: true,
		PushFlags: []string{"\x9c", "\x66\x9c", "\x48\x9c"}, StepFlag: 1 << 8,
	},
}
