package disasm

import "github.com/tlv/tlv/internal/machine"

const (
	// PageSize is the unit of Module.Pages.
	PageSize = 4096
	wordSize = 8
	// jumpReach is how far around a call to look for jumps to the instruction after it.
	jumpReach = 2048
)

// Code is a run of instructions.
type Code struct {
	Addr  uint64
	Bytes []byte
}

// From returns the bytes from an address on, or nil if it lies outside the code.
func (c Code) From(addr uint64) []byte {
	if addr-c.Addr >= uint64(len(c.Bytes)) {
		return nil
	}
	return c.Bytes[addr-c.Addr:]
}

// around returns the code within jumpReach of an address that it holds.
func (c Code) around(addr uint64) Code {
	at := int(addr - c.Addr)
	first := max(at-jumpReach, 0)
	return Code{c.Addr + uint64(first), c.Bytes[first:min(at+jumpReach, len(c.Bytes))]}
}

// Target is a place in thread-local storage, and the model by which code gets there.
type Target struct {
	Model  machine.Model
	Import string
	Offset uint64
}

// Reference is a GOT slot for a thread-local, or an emulated one's control object.
type Reference struct {
	Target
	Control bool
}

// Module has the addresses and offsets by which a TLS access is recognized.
type Module struct {
	References map[uint64]Reference
	Pages      map[uint64]bool // those that hold a reference
	Fixed      bool            // it is not position-independent
	// LocalExec means that it is an executable with a block, which lies at BlockStart from the thread pointer.
	LocalExec             bool
	BlockStart, BlockSize uint64
}

// InBlock reports whether an offset from the thread pointer lies in the executable's block.
func (m *Module) InBlock(offset uint64) bool { return m.LocalExec && offset-m.BlockStart < m.BlockSize }

// Kind is what is known of a register's content.
type Kind uint8

// The kinds, from the least known to the most.
const (
	Opaque        Kind = iota
	Number             // Offset is the content
	ThreadPointer      // the thread pointer, plus Offset
	PointerOffset      // the distance from the thread pointer to the target
	Address            // the address of the target
)

// Value is the content of a register on one path.
type Value struct {
	Target
	Kind    Kind
	Indexed bool   // something unknown was added
	Base    bool   // it is only a base for other addresses
	Origin  uint64 // the instruction that computed it
}

// RegisterFile has a value for each general register.
type RegisterFile [32]Value

func constant(n uint64) Value { return Value{Kind: Number, Target: Target{Offset: n}} }

// scaled returns what is known of an index once it is multiplied.
func scaled(v Value, factor uint64) Value {
	switch {
	case factor == 1:
		return v
	case v.Kind == Number:
		return constant(v.Offset * factor)
	}
	return Value{}
}

// Successors says where execution can go after an instruction. Zero stands for nowhere.
type Successors struct{ Next, Jump uint64 }

// Effect is what an instruction does with an address.
type Effect uint8

// An instruction that updates memory has both effects.
const (
	Reads Effect = iota
	Writes
)

// Analysis is the data-flow analysis that a decoder drives. It is the same for all architectures.
type Analysis interface {
	Add(a, b Value) Value
	Copy(v Value) Value
	Consume(v Value)
	Formed(v Value) Value
	Load(addr Value) Value
	Touch(addr Value, size uint64, effects ...Effect)
	Escape(v Value)
	EscapeArguments()
	Call(callee, next uint64) Successors
}

// CPU is the state of one path through the code.
type CPU struct {
	Analysis
	Module    *Module
	Code      Code
	PC        uint64
	Registers RegisterFile
	Spilled   map[StackSlot]Value // nil unless values are followed through the stack frame
}

// StackSlot is a word in the stack frame.
type StackSlot struct {
	register int
	offset   uint64
}

// Defined marks a value as made by the current instruction.
func (c *CPU) Defined(v Value) Value {
	v.Origin = c.PC
	return v
}

func (c *CPU) spill(to StackSlot, v Value) {
	delete(c.Spilled, to)
	if v.Kind > Number || v.Origin != 0 {
		c.Spilled[to] = v
	}
}
