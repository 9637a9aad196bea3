// Package dwarfeval decodes, prints and evaluates DWARF expressions and location
// descriptions: all of DWARF 5, the GNU extensions, and DW_OP_WASM_location. Targets are
// little-endian, with 4- or 8-byte addresses.
//
// The package knows nothing of processes, cores or files. A [Context] holds the target's
// [Memory] and one optional function for each other question that an expression can ask.
// To find a thread-local variable, [Context.TLSAddress] is enough.
//
// No input makes it panic or run forever. An error from the caller's functions is
// returned wrapped, so [errors.Is] finds it.
package dwarfeval

import "errors"

// The reasons for which an expression fails, other than the caller's own errors.
var (
	// ErrInvalid means that the expression breaks DWARF's rules, or divides by zero.
	ErrInvalid = errors.New("invalid expression")
	// ErrUnavailable means that the expression needs something that the Context lacks.
	ErrUnavailable = errors.New("not available")
	// ErrUnsupported means an unknown opcode, an address space other than 0, or arithmetic
	// on a type that is neither an integer nor a 4- or 8-byte float.
	ErrUnsupported = errors.ErrUnsupported
	// ErrLimit means that the expression ran too long or nested too deeply.
	ErrLimit = errors.New("limit exceeded")
)

// Memory reads the target's address space.
type Memory interface {
	// ReadMemory fills all of buf, or fails.
	ReadMemory(addr uint64, buf []byte) error
}

// Context is what expressions are evaluated against. Every field is optional: an operation
// that needs a missing one fails with [ErrUnavailable]. Evaluation does not change it.
// Fields may be added, so name them in literals.
type Context struct {
	Format Format
	Memory Memory
	// Bias is added to DW_OP_addr and DW_OP_addrx, unless a TLS opcode comes next: their
	// operand is an offset then.
	Bias uint64
	// MaxSteps caps the operations executed, including those of calls. Zero means 100,000.
	MaxSteps int
	// Cautious fails with [ErrUnavailable] where compilers are known to write expressions that
	// give wrong values: in dividing, shifting or comparing what may be a negative 32-bit number.
	Cautious bool

	// TLSAddress returns the address of an offset in the block that the current thread has
	// for the expression's module.
	TLSAddress func(offset uint64) (uint64, error)

	// Register returns the bytes of the register that has a DWARF number.
	Register func(number int) ([]byte, error)
	// EntryRegister is like Register, at the moment when the current function was entered.
	// It serves DW_OP_entry_value.
	EntryRegister func(number int) ([]byte, error)
	// FrameBase returns the value of the current function's DW_AT_frame_base.
	FrameBase func() (uint64, error)
	// CFA returns the current frame's canonical frame address.
	CFA func() (uint64, error)
	// ObjectAddress serves DW_OP_push_object_address.
	ObjectAddress func() (uint64, error)

	// Indexed returns an entry of the unit's table in .debug_addr, without the bias.
	Indexed func(index uint64) (uint64, error)
	// BaseType describes the DW_TAG_base_type entry at an offset in the unit.
	BaseType func(unitOffset uint64) (BaseType, error)
	// Procedure returns the DW_AT_location of the entry that a call names, or nothing if it
	// has none. For an entry of another unit it also returns that unit's Context; else nil.
	Procedure func(entry Reference) ([]byte, *Context, error)
	// Parameter returns the value that the caller passed for the parameter whose entry is at
	// an offset in the unit. It serves DW_OP_GNU_parameter_ref.
	Parameter func(unitOffset uint64) (uint64, error)
	// Variable returns the value of the variable whose entry is at an offset in .debug_info.
	// It serves DW_OP_GNU_variable_value.
	Variable func(sectionOffset uint64) (uint64, error)

	// Wasm returns the value of a WebAssembly local, global or operand.
	Wasm func(space WasmSpace, index uint64) (uint64, error)
}

// BaseType is the type of a value on the stack.
type BaseType struct {
	Encoding int // DW_AT_encoding, a DW_ATE constant
	Size     int // in bytes
}

// Reference names a debugging information entry.
type Reference struct {
	Offset uint64
	// InSection means that Offset counts from the start of .debug_info, not of the unit.
	InSection bool
}

// WasmSpace says what the index of DW_OP_WASM_location counts.
type WasmSpace int

// The places where WebAssembly holds values outside memory.
const (
	WasmLocal WasmSpace = iota
	WasmGlobal
	WasmOperand
)

// Kind says where a piece of an object is.
type Kind int

// The kinds of piece.
const (
	Absent          Kind = iota // optimized out
	InMemory                    // at Address
	InRegister                  // in Register
	Implicit                    // nowhere, but its value is Bytes
	ImplicitPointer             // a pointer, optimized out, to Offset bytes into the object of Entry
)

// Piece is the location of an object, or of a part of it.
type Piece struct {
	Kind     Kind
	Address  uint64
	Register int
	Bytes    []byte // may share memory with the expression
	Entry    uint64 // an offset in .debug_info
	Offset   int64

	// BitSize is how much of the object this piece supplies. Zero means all of it.
	BitSize uint64
	// BitOffset is how many bits to skip at the start of the memory, register or Bytes.
	BitOffset uint64
	// Uninitialized means that the program has not stored a value there yet.
	Uninitialized bool
}

// Locate evaluates a location description, with the initial values pushed in order. It
// returns at least one piece, the lowest part of the object first. An empty description
// gives one [Absent] piece.
func (c *Context) Locate(code []byte, initial ...uint64) ([]Piece, error) {
	m, err := c.execute(code, initial)
	if err != nil {
		return nil, err
	}
	return m.location()
}

// Value evaluates an expression that computes a number, such as a call-frame rule or an
// array's bound, with the initial values pushed in order. If it names a register instead, as
// a frame base may, the result is that register's content.
func (c *Context) Value(code []byte, initial ...uint64) (uint64, error) {
	m, err := c.execute(code, initial)
	if err != nil {
		return 0, err
	}
	result, err := m.result()
	if err != nil {
		return 0, err
	}
	return result.number()
}
