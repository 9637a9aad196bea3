package live

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
	"github.com/tlv/tlv/ptrace"
)

// threadState is what only a stopped thread can tell.
type threadState struct {
	pointer   uint64
	registers *machine.Registers // nil unless asked for
	err       error
}

func stateOf(group *tracee.Group, tid int, withRegisters bool) (state threadState) {
	if state.pointer, state.err = group.Pointer(tid); state.err == nil && withRegisters {
		state.registers, state.err = group.Registers(tid)
	}
	return state
}

// preview serves a rehearsal. Stopping threads together takes far less time than one by one.
type preview struct {
	expected map[int]bool // and not yet visited
	states   map[int]threadState
}

// footprint is what a rehearsal has asked for, and so what Freeze copies.
type footprint struct {
	pages     map[uint64]bool
	registers bool
}

func (f footprint) add(addr uint64, size int) {
	start := addr &^ (pageSize - 1)
	for offset := uint64(0); offset < addr-start+uint64(size) && len(f.pages) <= maxFrozenPages; offset += pageSize {
		f.pages[start+offset] = true
	}
}

// Preview implements backend.Previewer.
func (p *Process) Preview(tids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.preview == nil {
		p.preview = &preview{map[int]bool{}, map[int]threadState{}}
		p.footprint = footprint{pages: map[uint64]bool{}}
	}
	for _, tid := range tids {
		if _, visited := p.preview.states[tid]; !visited {
			p.preview.expected[tid] = true
		}
	}
}

// EndPreview implements backend.Previewer.
func (p *Process) EndPreview() (freezable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preview = nil
	return len(p.footprint.pages) <= maxFrozenPages
}

// previewed visits all the threads that are expected, if tid is among them.
func (p *Process) previewed(tid int) (threadState, bool) {
	if p.preview == nil {
		return threadState{}, false
	}
	if expected := p.preview.expected; expected[tid] {
		// If this fails, asking for the one thread gives the reason.
		_ = p.visit(slices.Sorted(maps.Keys(expected)), func(group *tracee.Group, tid int) {
			if state := stateOf(group, tid, true); state.err == nil {
				p.preview.states[tid] = state
			}
		})
		clear(expected)
	}
	state, ok := p.preview.states[tid]
	return state, ok
}

// Asleep implements backend.Previewer.
func (p *Process) Asleep(tid int) (*machine.Registers, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pc, sp, ok := procfs.Blocked(p.pid, tid)
	if !ok {
		return nil, false
	}
	p.footprint.registers = true
	registers := &machine.Registers{Arch: tracee.Host, Words: make([]uint64, len(tracee.Host.Registers))}
	for i, register := range tracee.Host.Registers {
		switch register.DWARF {
		case tracee.Host.PC:
			registers.Words[i] = pc
		case tracee.Host.SP:
			registers.Words[i] = sp
		}
	}
	return registers, true
}

// guessPointer spares a thread the rehearsal's stop. glibc tells the kernel of a list head in
// each thread's record, which lies equally far from the pointer in all threads. So stopping one
// thread shows the distance.
func (p *Process) guessPointer(tid int) (uint64, bool) {
	head, ok := p.robustListOf(tid)
	if ok && p.headToPointer == 0 && p.learnPointers([]int{tid}) == nil && p.known[tid].pointer != 0 {
		p.headToPointer = p.known[tid].pointer - head
	}
	return head + p.headToPointer, ok && p.headToPointer != 0
}

// robustListOf returns the address of that head, if the thread's id stands where glibc keeps it.
func (p *Process) robustListOf(tid int) (head uint64, ok bool) {
	const idToHead = 16
	var id [4]byte
	head, err := ptrace.Thread(tid).RobustList()
	if err != nil || head == 0 || p.memory.Read(head-idToHead, id[:]) != nil {
		return 0, false
	}
	recorded := int(binary.LittleEndian.Uint32(id[:]))
	return head, recorded == tid || recorded == p.InnerID(tid)
}
