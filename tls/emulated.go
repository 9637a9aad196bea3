package tls

import (
	"errors"
	"fmt"
)

// maxEmulated bounds the number of emulated variables in one runtime.
const maxEmulated = 1 << 24

// Emulated is one thread's copy of a variable compiled with -femulated-tls. The fields after
// Address show how it was found.
type Emulated struct {
	Address uint64
	Size    uint64
	// Index numbers the variable, from 1. It is 0 in a program without threads, where libgcc
	// keeps the address itself in the control object.
	Index uint64
	Key   uint32 // the pthread key under which each thread keeps its array
	Array uint64 // the address of this thread's array
	Slot  uint64 // the address of the variable's entry in it
}

// Emulated finds a thread's copy of the variable whose control object, __emutls_v.NAME, is at
// control. It reads the arrays of both libgcc and compiler-rt.
//
// A process can hold several copies of those runtimes. key returns the pthread key of the one
// that serves this variable: the value of its emutls_key or emutls_pthread_key. It is called
// only once that key is known to exist.
func (r *Runtime) Emulated(tp, control uint64, key func() (uint32, error)) (Emulated, error) {
	if err := r.checkStarted(tp); err != nil {
		return Emulated{}, err
	}
	object, err := r.words(control, 3, "the emulated variable's control object")
	if err != nil {
		return Emulated{}, err
	}
	size, align, index := object[0], object[1], object[2]
	if index == 0 {
		return Emulated{Size: size}, fmt.Errorf("%w: no thread has used the variable", ErrNotAllocated)
	}
	if index >= pageSize && r.checkAllocation(index, align) == nil {
		return Emulated{Address: index, Size: size}, nil
	}

	v := Emulated{Size: size, Index: index}
	if err := r.recognize(tp); err != nil {
		return v, err
	}
	if v.Key, err = key(); err != nil {
		return v, err
	}
	if v.Array, err = r.library.specific(tp, v.Key); err != nil {
		return v, err
	}
	var addr uint64
	if v.Slot, addr, err = r.emulatedEntry(v.Array, index); err != nil {
		return v, err
	}
	if addr == 0 {
		return v, fmt.Errorf("%w: this thread has not used the variable", ErrNotAllocated)
	}
	if err := r.checkAllocation(addr, align); err != nil {
		return v, err
	}
	v.Address = addr
	return v, nil
}

// emulatedEntry reads an entry of a thread's array. One that the array lacks is 0.
func (r *Runtime) emulatedEntry(array, index uint64) (slot, entry uint64, err error) {
	const what = "the thread's array of emulated variables"
	if array == 0 {
		return 0, 0, nil
	}
	header, err := r.words(array, 2, what)
	if err != nil {
		return 0, 0, err
	}
	// libgcc starts with the count, which is never this small. compiler-rt first has the
	// number of destructor rounds to skip.
	count, first := header[0], array+wordSize
	if count <= 1 {
		count, first = header[1], array+2*wordSize
	}
	if count > maxEmulated || index > maxEmulated {
		return 0, 0, fmt.Errorf("%w: %s, at %#x, is neither libgcc's nor compiler-rt's", errors.ErrUnsupported, what, array)
	}
	if index > count {
		return 0, 0, nil
	}
	slot = first + (index-1)*wordSize
	entry, err = r.word(slot, what)
	return slot, entry, err
}

// checkAllocation looks for the mark that both runtimes put before a variable: a pointer to
// the start of its allocation.
func (r *Runtime) checkAllocation(addr, align uint64) error {
	start, err := r.word(addr-wordSize, "the emulated variable")
	if err == nil && addr-wordSize-start > max(align, wordSize) {
		err = fmt.Errorf("%w: what is at %#x was not allocated by an emulated-TLS runtime", errors.ErrUnsupported, addr)
	}
	return err
}
