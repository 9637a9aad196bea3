package linux

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/tls"
)

// gdb 13 writes zeros for the rest of a mapping once it fails to read a page. glibc 2.42 starts each thread's
// stack mapping with such a page, a guard region, and the mapping also holds the control block and static TLS.

// zeroedError explains an error of package tls that wraps tls.ErrZeroed.
func zeroedError(tid int, cause error) error {
	return fault.Unreadable.Errorf("the core has false zeros in place of the memory of thread %d (%w): "+
		"gdb 13's gcore does that under glibc 2.42 and later; use the kernel's core, tlv's `dump` or a newer gdb", tid, cause)
}

// checkControlBlock fails if a core has zeros for a thread's control block.
func (p *program) checkControlBlock(tid int, tp uint64) error {
	if p.live {
		return nil
	}
	if err := p.runtime.CheckControlBlock(tp); errors.Is(err, tls.ErrZeroed) && p.hasCLibrary() {
		return zeroedError(tid, err)
	}
	return nil
}

// findCLibrary reports whether a C library made the threads. A program that makes its own may leave the control blocks zero.
func (p *program) findCLibrary() bool {
	if !p.static {
		return true
	}
	if _, ok := p.started.symbol("__libc_start_main", object.Function); ok {
		return true
	}
	threads, _ := p.process.Threads()
	return slices.ContainsFunc(threads, func(thread backend.Thread) bool {
		tp, _ := p.process.PointerRegister(thread.ID)
		_, err := p.runtime.Thread(tp)
		return err == nil
	})
}

// threadMemory is the used part of a thread's stack, up to the end of the control block in the same mapping.
type threadMemory struct {
	backend.Region
	tid int
	tp  uint64
}

// listThreadMemory returns that of each thread that has it, in ascending order. It reads only a core's notes.
func (p *program) listThreadMemory() (list []threadMemory) {
	const maxControlBlock = 4096
	threads, _ := p.process.Threads()
	mappings, _ := p.process.Mappings()
	for _, thread := range threads {
		tp, _ := p.process.PointerRegister(thread.ID)
		registers, err := p.process.Registers(thread.ID)
		if err != nil || tp <= registers.SP() {
			continue
		}
		if stack := addressSpace(mappings).stackAbove(registers.SP(), tp+maxControlBlock-registers.SP()); tp < stack.End {
			list = append(list, threadMemory{stack, thread.ID, tp})
		}
	}
	slices.SortFunc(list, func(a, b threadMemory) int { return cmp.Compare(a.End, b.End) })
	return list
}

// checkZeros fails if what was read from a core is the false zeros of a thread, so that its local variables
// and pointers into its memory give the same reason as its thread-locals. It needs no lock.
func (p *program) checkZeros(addr uint64, data []byte) error {
	if len(data) == 0 || !isZeros(data) {
		return nil
	}
	list := p.threadMemory()
	i := sort.Search(len(list), func(i int) bool { return list[i].End > addr })
	if i == len(list) || addr < list[i].Start {
		return nil
	}
	thread := list[i]
	runtime, err := tls.New(p, p.process.Arch().Machine, 0)
	if err == nil {
		err = runtime.CheckControlBlock(thread.tp)
	}
	// A runtime that has no C library, such as Go's, has no control block either. Its stacks hold return addresses.
	newest := make([]byte, min(thread.End-thread.Start, 1024))
	if errors.Is(err, tls.ErrZeroed) && p.process.ReadMemory(thread.Start, newest) == nil && isZeros(newest) {
		return zeroedError(thread.tid, err)
	}
	return nil
}

func isZeros(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}
