package disasm

import (
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/machine"
)

// maxAccessorSteps bounds the instructions of an accessor and of the functions that it calls.
const maxAccessorSteps = 500

// ErrNotAccessor is wrapped by the reason why a function is more than an accessor.
var ErrNotAccessor = errors.New("it does more than return a thread-local or its address")

// Returned is an accessor's result.
type Returned struct {
	Word  uint64 // the register that holds it
	Valid uint64 // how many of its low bytes the code has set
	// Size is how many bytes were read from a thread-local, and From is where, if that is known.
	// Size is 0 if Word is itself the address of one.
	Size, From uint64
	Float      bool // the register is a vector register
}

// ReadAccessor works out what the function at entry would return in a thread, if that is a thread-local or its address.
func ReadAccessor(a *machine.Arch, thread Thread, tp, entry uint64) (Returned, error) {
	r := newReader(a, thread, entry)
	r.tp, r.equalityOnly = tp, true
	if err := r.run(maxAccessorSteps, ErrNotAccessor); err != nil {
		return Returned{}, err
	}
	d, second := r.registers[r.isa.Result], r.registers[r.isa.secondResult]
	isFloat := r.registers[firstVector].source != undefined
	if isFloat {
		d, second = r.registers[firstVector], r.registers[firstVector+1]
	}
	switch {
	case d.source < localAddress:
		return Returned{}, fmt.Errorf("%w: its result is neither", ErrNotAccessor)
	case d.source == localContent && second.source == localContent && second.from == d.from+d.loaded:
		return Returned{}, fmt.Errorf("%w: its result takes two registers", ErrNotAccessor)
	}
	return Returned{Word: d.n, Valid: d.size, Size: d.loaded, From: d.from, Float: isFloat}, nil
}
