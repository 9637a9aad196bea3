package linux

import (
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/tls"
)

// maxRememberedThreads bounds what is kept of a process whose threads come and go.
const maxRememberedThreads = 1 << 17

// allPointers is every thread's pointer at one moment.
type allPointers struct {
	pointers map[int]uint64
	names    map[int]string
	users    map[uint64][]int // in the order of Threads
}

// threadPointer gives a Value of 0 for a live thread that has not set its pointer yet.
func (p *program) threadPointer(tid int) (backend.ThreadPointer, error) {
	if p.observer != nil {
		value, err := p.observedPointer(tid)
		return backend.ThreadPointer{Value: value}, err
	}
	value, err := p.process.PointerRegister(tid)
	switch {
	case err == nil && value == 0 && p.isIOThread(tid): // on aarch64 it may inherit no pointer
		return backend.ThreadPointer{}, fault.NotAllocated.Errorf("this thread of io_uring has no TLS")
	case err != nil || value == 0 && p.live:
		return backend.ThreadPointer{}, err
	case value == 0:
		value, err := p.recoverPointer(tid)
		return backend.ThreadPointer{Value: value, Recovered: err == nil}, err
	case p.pointers[tid].Value == value:
		return p.pointers[tid], nil
	}
	pointer := backend.ThreadPointer{Value: value}
	if pointer.Owner, err = p.owner(tid, value); errors.Is(err, fault.NotReady) {
		return pointer, nil // the process has a single thread
	} else if err != nil {
		return backend.ThreadPointer{}, err
	}
	if pointer.Owner != 0 && p.live {
		return pointer, nil // not remembered, since the owner can end first
	}
	if len(p.pointers) == maxRememberedThreads {
		clear(p.pointers)
	}
	p.pointers[tid] = pointer
	return pointer, nil
}

// owner returns the other thread that the C library made the pointer for, or 0.
func (p *program) owner(tid int, tp uint64) (int, error) {
	if err := p.prepare(); err != nil {
		return 0, err
	}
	record, err := p.runtime.Thread(tp)
	if errors.Is(err, tls.ErrNotReady) {
		return 0, coded(err)
	}
	if err == nil && (record.ID == tid || record.ID == p.process.InnerID(tid)) {
		return 0, nil
	}
	// Another id proves nothing yet: a core may hold ids from outside the PID namespace.
	// Only a living thread with the same pointer does.
	if p.allPointers.pointers[tid] != tp {
		if err := p.readAllPointers(); err != nil {
			return 0, err
		}
	}
	users := p.allPointers.users[tp]
	owner := slices.IndexFunc(users, func(user int) bool { return p.process.InnerID(user) == record.ID })
	if owner < 0 {
		owner = slices.IndexFunc(users, func(user int) bool { return !p.isIOThread(user) })
	}
	if ended := owner < 0 || err == nil && record.ID <= 0; ended && p.isIOThread(tid) {
		return 0, fault.NotAllocated.Errorf("this thread of io_uring has no TLS, and the thread that made it has ended")
	}
	if owner < 0 || users[owner] == tid {
		return 0, nil
	}
	return users[owner], nil
}

// isIOThread reports whether the kernel made a thread for io_uring. It never runs the program's code,
// so in a core, which may lack names, it is known by having no stack.
func (p *program) isIOThread(tid int) bool {
	if p.live {
		if _, known := p.allPointers.names[tid]; !known && p.readAllPointers() != nil {
			return false
		}
		return strings.HasPrefix(p.allPointers.names[tid], "iou-")
	}
	registers, err := p.process.Registers(tid)
	return err == nil && registers.PC() == 0 && registers.SP() == 0
}

func (p *program) readAllPointers() error {
	threads, err := p.process.Threads()
	if err != nil {
		return err
	}
	p.allPointers = allPointers{pointers: map[int]uint64{}, names: map[int]string{}, users: map[uint64][]int{}}
	for _, thread := range threads {
		if tp, err := p.process.PointerRegister(thread.ID); err == nil { // else it has ended
			p.allPointers.pointers[thread.ID], p.allPointers.names[thread.ID] = tp, thread.Name
			p.allPointers.users[tp] = append(p.allPointers.users[tp], thread.ID)
		}
	}
	return nil
}
