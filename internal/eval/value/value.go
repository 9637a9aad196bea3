// Package value gives typed access to a target's data. A Value is small and lazy: it
// reads memory only when asked for its contents.
package value

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

// Env is what values need from their target. All but Memory and Arch may be nil.
type Env struct {
	Memory backend.Memory
	Writer backend.MemoryWriter
	Arch   *machine.Arch
	// Symbolize names an address, or returns "".
	Symbolize func(addr uint64) string
	// FunctionName names the target of a pointer to a function type, which can tell folded functions apart.
	FunctionName func(addr uint64, t *ctype.Type) string
	// Classes returns the classes that a vtable belongs to: none if it is unknown, several if it was folded.
	Classes func(vtablePointer uint64) ([]Class, error)
	// ClassOfFunction returns the class that declares the function at an address, or nil if that is not certain.
	ClassOfFunction func(addr uint64) (*ctype.Type, error)
	// Implementer returns the Rust type that a trait's vtable was made for, or nil if that is not certain.
	Implementer func(vtable uint64) (*ctype.Type, error)
	// LookupType finds a type by its qualified name. It can be very slow.
	LookupType func(name string) (*ctype.Type, error)
	// Static finds a mutable static member of a class.
	Static func(class *ctype.Type, name string) (Value, error)
	// Exception presents the C++ exception whose thrown object is at an address.
	Exception func(env *Env, object uint64) View
	// IsMapped reports whether the target has memory at an address that cannot be read.
	IsMapped func(addr uint64) bool
	// Thread is the thread for which values are read.
	Thread Thread
	// Printers are tried in order.
	Printers []Printer
	// Check returns an error once the user interrupts.
	Check func() error
	// AssumeInitialized gives the storage of a Rust thread-local even before it is initialized, for watchpoints.
	AssumeInitialized bool
}

// Thread tells printers which part of a shared object is one thread's.
type Thread interface {
	// Specific and Self return what pthread_getspecific and pthread_self would.
	Specific(key uint32) (uint64, error)
	Self() (uint64, error)
	// KeysUsedBy returns the key that each copy of a function, named by its symbol, passes to pthread_getspecific.
	KeysUsedBy(function string) ([]uint32, error)
}

// Interrupted returns an error once the user has interrupted the command.
func (e *Env) Interrupted() error {
	if e.Check == nil {
		return nil
	}
	return e.Check()
}

// Notes that values can carry.
const (
	NotConstructed = "not-constructed" // the thread has not run the variable's initializer
	Destroyed      = "destroyed"       // the thread is ending, and has run the variable's destructor
	NoDebugInfo    = "no-debug-info"   // the type is a guess from the symbol's size
)

// MaxBytes is the size of the largest object that is read in one piece.
const MaxBytes = 64 << 20

// Value is an object in the target, or the result of a computation.
type Value struct {
	Type *ctype.Type
	// Note is a caveat. Members and elements inherit it, but what is pointed to does not.
	Note string

	env      *Env
	addr     uint64
	inMemory bool
	held     *held // the contents, unless they are to be read from memory

	bitOffset, bitSize uint8 // of a bitfield
}

// held is contents that do not come from memory.
type held struct {
	data    []byte
	missing []byte // a mask over data, or nil
	err     error  // why there is no data at all
	view    View   // what stands in for the data
	target  *Value // of an implicit pointer
}

// At returns the object of type t at addr.
func At(env *Env, t *ctype.Type, addr uint64) Value {
	return Value{Type: t, env: env, addr: addr, inMemory: true}
}

// FromBytes returns a value that has no address. It keeps data.
func FromBytes(env *Env, t *ctype.Type, data []byte) Value {
	return FromPieces(env, t, data, nil)
}

// FromPieces is FromBytes for a value that is partly optimized out: the bits set in
// missing, and everything past the end of data, cannot be read.
func FromPieces(env *Env, t *ctype.Type, data, missing []byte) Value {
	return Value{Type: t, env: env, held: &held{data: data, missing: missing}}
}

// Unavailable returns a value of which only the type is known. Reading it fails with err.
func Unavailable(env *Env, t *ctype.Type, err error) Value {
	return Value{Type: t, env: env, held: &held{err: err}}
}

// Env returns the target that the value belongs to.
func (v Value) Env() *Env { return v.env }

// Kind returns the kind of the value's type, through any aliases.
func (v Value) Kind() ctype.Kind { return v.Type.Underlying().Kind }

// Address returns where the value is. Bitfields and computed values have no address.
func (v Value) Address() (uint64, bool) { return v.addr, v.inMemory && v.bitSize == 0 }

// BitSize returns the width of a bitfield, and 0 for any other value.
func (v Value) BitSize() int { return int(v.bitSize) }

// In returns the same object as seen through another Env.
func (v Value) In(env *Env) Value {
	v.env = env
	return v
}

// Part reinterprets the bytes at an offset in v as an object of type t.
func (v Value) Part(t *ctype.Type, offset uint64) Value {
	part := Value{Type: t, Note: v.Note, env: v.env, addr: v.addr + offset, inMemory: v.inMemory, held: v.held}
	if h := v.held; h != nil && h.view != nil {
		part.held = &held{err: h.err}
	} else if h != nil && h.err == nil && offset != 0 {
		part.held = &held{data: tail(h.data, offset), missing: tail(h.missing, offset)}
		if v.inMemory && offset >= uint64(len(h.data)) {
			part.held = nil // a virtual base, outside what was copied
		}
	}
	return part
}

func tail(data []byte, offset uint64) []byte { return data[min(offset, uint64(len(data))):] }

// Copy reads the value now, so that it keeps its contents when the target moves on. The
// copy remembers its address, but cannot be assigned to.
func (v Value) Copy() (Value, error) {
	if v.held != nil && v.held.view != nil {
		return v, nil
	}
	if v.held != nil {
		return v, v.held.err
	}
	data, err := v.storage()
	v.held = &held{data: data}
	return v, err
}

// Bytes returns the value's contents, which the caller must not change. A bitfield is
// widened to its type.
func (v Value) Bytes() ([]byte, error) {
	if v.bitSize != 0 {
		return v.bitfieldBytes()
	}
	return v.storage()
}

// storage returns the bytes that the value occupies, wholly or in part.
func (v Value) storage() ([]byte, error) {
	size := (uint64(v.bitOffset) + uint64(v.bitSize) + 7) / 8
	if v.bitSize == 0 {
		var err error
		size, err = v.Type.Sizeof()
		if err != nil {
			return nil, err
		}
	}
	return v.read(size)
}

func (v Value) read(size uint64) ([]byte, error) {
	if size > MaxBytes {
		return nil, fault.Unsupported.Errorf("%d bytes of %s is more than the %d that tlv reads at once; take a member or a slice", size, v.Type, MaxBytes)
	}
	switch h := v.held; {
	case h != nil && h.err != nil:
		return nil, h.err
	case h == nil || v.inMemory && uint64(len(h.data)) < size:
		data := make([]byte, size)
		if size == 0 {
			return data, nil
		}
		return data, v.env.Memory.ReadMemory(v.addr, data)
	case uint64(len(h.data)) < size || v.lacksBits(size):
		return nil, fault.OptimizedOut.Errorf("the value is optimized out")
	default:
		return h.data[:size:size], nil
	}
}

func (v Value) lacksBits(size uint64) bool {
	missing := v.held.missing[:min(size, uint64(len(v.held.missing)))]
	if v.bitSize != 0 {
		return v.extractBits(missing).Sign() != 0
	}
	return slices.ContainsFunc(missing, func(mask byte) bool { return mask != 0 })
}
