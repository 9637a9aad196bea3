package machine

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
)

// Registers is the state of one stopped thread.
type Registers struct {
	Arch *Arch
	// Words holds the general registers, in the order of Arch.Registers.
	Words []uint64
	// Floating is the kernel's NT_FPREGSET, or nil if it is not known.
	Floating []byte
	// Scalable is nil if the thread has no scalable vectors, or their length is not known.
	Scalable  ScalableSet
	Streaming bool // it is the set of streaming mode
	// AuthMask has the bits of a code pointer that arm64 pointer authentication uses.
	AuthMask uint64
}

// Numbered returns the general register that has the given DWARF number, which must exist.
func (r *Registers) Numbered(number int) *uint64 {
	return &r.Words[slices.IndexFunc(r.Arch.Registers, func(register Register) bool { return register.DWARF == number })]
}

// Named returns the general register that has the given name, which must exist.
func (r *Registers) Named(name string) *uint64 {
	return &r.Words[slices.IndexFunc(r.Arch.Registers, func(register Register) bool { return register.Name == name })]
}

// Vector returns the 16 bytes of the vector register that has the given DWARF number.
func (r *Registers) Vector(number int) ([]byte, bool) {
	const width = 16
	n := number - r.Arch.FirstVector
	if n < 0 || n >= r.Arch.Vectors || len(r.Floating) < r.Arch.VectorsAt+r.Arch.Vectors*width {
		return nil, false
	}
	return r.Floating[r.Arch.VectorsAt+n*width:][:width], true
}

// PC returns the program counter.
func (r *Registers) PC() uint64 { return *r.Numbered(r.Arch.PC) }

// SP returns the stack pointer.
func (r *Registers) SP() uint64 { return *r.Numbered(r.Arch.SP) }

// Restarting reports whether the thread's system call has one of the kernel's ERESTART results.
func (r *Registers) Restarting() bool {
	result := int64(*r.Named(r.Arch.SystemCall.Result))
	return result >= -516 && result <= -512 && int64(*r.Named(r.Arch.SystemCall.Number)) >= 0
}

// NextPC returns where the thread will resume, which is before PC if it restarts a system call.
func (r *Registers) NextPC() uint64 {
	if r.Restarting() {
		return r.PC() - r.Arch.SystemCall.Rewind
	}
	return r.PC()
}

// All yields the name and bytes of each general and vector register.
func (r *Registers) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for i, register := range r.Arch.Registers {
			if !yield(register.Name, binary.LittleEndian.AppendUint64(nil, r.Words[i])) {
				return
			}
		}
		for n := range r.Arch.Vectors {
			if data, ok := r.Vector(r.Arch.FirstVector + n); ok && !yield(fmt.Sprint(r.Arch.VectorPrefix, n), data) {
				return
			}
		}
	}
}
