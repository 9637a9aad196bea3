package machine

import (
	"debug/elf"
	"runtime"

	"github.com/tlv/tlv/internal/base/fault"
)

// native lists the architectures of ELF files and Linux processes.
var native = []*Arch{AMD64, ARM64}

// Wasm32 is WebAssembly with 32-bit memory. It has no registers.
var Wasm32 = &Arch{Name: "wasm32", PointerSize: 4, SignedChar: true, SignedWideChar: true, ThreadPointer: "__tls_base"}

// Arch describes one architecture. Registers go by their DWARF numbers, unless they are strings.
type Arch struct {
	Name, GoName string
	Machine      elf.Machine
	PointerSize  int

	SignedChar, SignedWideChar bool
	X87LongDouble              bool // otherwise long double is IEEE binary128
	WideHashGroups             bool // Abseil probes 16 slots at once, not 8

	// Registers lists the general registers in the order of the kernel's NT_PRSTATUS set.
	Registers  []Register
	PC, SP, FP int
	Link       int   // where a call puts the return address; NoNumber if it is pushed
	Result     int   // where an integer is returned; a float is in the first vector register
	Preserved  []int // the registers whose low 8 bytes survive a call
	// Vectors registers, numbered from FirstVector, lie at VectorsAt in NT_FPREGSET.
	FirstVector, Vectors, VectorsAt int
	Scalable                        *Scalable // nil if all vectors have a fixed length
	VectorPrefix                    string    // of their names

	// ThreadPointer is a general register, unless PointerNote gives the type of a note that holds it.
	ThreadPointer string
	PointerNote   uint32
	// AuthNote is the type of the note with the pointer-authentication masks for data and code, or 0.
	AuthNote uint32
	// TagMask has the address bits that the processor ignores. AuthMask has those that may hold
	// the signature of a return address, for a target that has no AuthNote.
	TagMask, AuthMask uint64

	TLS         TLS
	Relocations Relocations
	SignalFrame SignalFrame
	JumpBuffer  JumpBuffer
	UserContext UserContext
	SystemCall  SystemCall
	Debug       Debug
}

// Register is one general register.
type Register struct {
	Name  string
	DWARF int // NoNumber if DWARF has none for it
}

// NoNumber marks a register that DWARF cannot name.
const NoNumber = -1

// SignalFrame is what Linux pushes for a signal handler. Offsets count from the trampoline's stack pointer.
type SignalFrame struct {
	Trampoline   string   // the code that calls rt_sigreturn
	Instructions []uint64 // their offsets in that code
	RegistersAt  uint64
	Order        []int
	// The floating-point state is at FloatingAt and starts with FloatingMagic, or if that is 0,
	// a pointer to it is there. VectorsAt counts from the start of the state.
	FloatingAt, VectorsAt uint64
	FloatingMagic         uint32
	// InfoAt is the siginfo_t. FaultAt is the address of the thread's latest fault, if FaultMark is at FaultMarkAt.
	InfoAt, FaultAt, FaultMarkAt uint64
	FaultMark                    uint32
	RecordAt                     uint64 // where the kernel adds a frame record, or 0
}

// SystemCall names the registers of a system call.
type SystemCall struct {
	Number, Argument, Result string
	// Rewind is how far the kernel has yet to move the PC back when a tracer sees a call that will restart.
	Rewind uint64
}

// Debug describes breakpoints and watchpoints.
type Debug struct {
	Trap           []byte // the breakpoint instruction
	TrapAdvancesPC bool   // whether a trap reports the address after it
	// ResumeFlag is the bit of the register Flags that skips one hardware breakpoint, or 0.
	Flags      string
	ResumeFlag uint64
	// PushFlags are the instructions that push Flags, and with it the StepFlag that a single step sets.
	PushFlags []string
	StepFlag  uint16

	Breakpoints      int  // how many hardware breakpoints a step may count on
	SharedRegisters  bool // breakpoints and watchpoints use the same debug registers
	AlignedWatches   bool // a watched range must be a naturally aligned power of two
	TrapsBeforeWrite bool // otherwise the trap follows the write, and a status register says which fired
}

// Untagged returns an address without its tag.
func (a *Arch) Untagged(addr uint64) uint64 { return addr &^ a.TagMask }

// SameAddress reports whether two pointers lead to the same byte, whatever their tags.
func (a *Arch) SameAddress(p, q uint64) bool { return a.Untagged(p) == a.Untagged(q) }

// Offset returns how far addr lies after start, whatever their tags. It is huge if addr lies before.
func (a *Arch) Offset(addr, start uint64) uint64 { return a.Untagged(addr) - a.Untagged(start) }

// Host returns the architecture that tlv runs on. Where tlv cannot trace, it is an arbitrary one.
func Host() *Arch {
	for _, a := range native {
		if a.GoName == runtime.GOARCH {
			return a
		}
	}
	return native[0]
}

// ForELF returns the architecture that an ELF header describes.
func ForELF(class elf.Class, data elf.Data, machine elf.Machine) (*Arch, error) {
	for _, a := range native {
		if class == elf.ELFCLASS64 && data == elf.ELFDATA2LSB && machine == a.Machine {
			return a, nil
		}
	}
	return nil, fault.Unsupported.Errorf(
		"unsupported architecture (%v, %v, %v): tlv reads 64-bit little-endian aarch64 and x86-64", machine, class, data)
}
