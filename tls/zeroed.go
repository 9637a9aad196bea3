package tls

import (
	"errors"
	"fmt"
)

// ErrZeroed means that memory which the C library always fills in is zero. A core has that where
// its writer could not read the process.
var ErrZeroed = errors.New("holds only zeros")

// CheckControlBlock fails with [ErrZeroed] if the pointers in a thread's control block are zero. The
// thread's blocks then cannot be trusted, though [Runtime.Block] finds the static ones. Call it for a core
// of a program that has a C library: one that makes its own threads may leave those pointers zero.
func (r *Runtime) CheckControlBlock(tp uint64) error {
	// Variant II starts with a pointer to itself, and then the DTV's. In variant I, musl
	// keeps the DTV's before the thread pointer, and glibc at it.
	fields := []uint64{tp, tp + wordSize}
	if r.abi.Variant1 {
		if r.debug != 0 {
			_ = r.recognizeLoader() // with neither library, both words are read
		}
		switch r.library.(type) {
		case *glibc:
			fields = []uint64{tp}
		case *musl:
			fields = []uint64{tp - wordSize}
		default:
			fields = []uint64{tp, tp - wordSize}
		}
	}
	for _, field := range fields {
		if pointer, err := r.word(field, "the thread control block"); err != nil || pointer != 0 {
			return err
		}
	}
	return fmt.Errorf("the thread control block at %#x %w", tp, ErrZeroed)
}

// errZeroedDTV is also an [errors.ErrUnsupported], like any other table of an unknown shape.
func errZeroedDTV(addr uint64) error {
	return fmt.Errorf("%w: the DTV at %#x %w", errors.ErrUnsupported, addr, ErrZeroed)
}
