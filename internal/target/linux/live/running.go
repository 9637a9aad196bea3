package live

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// ThreadState is what only a stopped thread can tell.
type ThreadState struct {
	Pointer   uint64
	Registers *machine.Registers // nil unless asked for
	Err       error
}

func stateOf(group *tracee.Group, tid int, withRegisters bool) (state ThreadState) {
	if state.Pointer, state.Err = group.Pointer(tid); state.Err == nil && withRegisters {
		state.Registers, state.Err = group.Registers(tid)
	}
	return state
}

// Visit stops some threads of a running process together, just long enough to read their states.
func (p *Process) Visit(tids []int) map[int]ThreadState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.states(tids)
}

func (p *Process) states(tids []int) map[int]ThreadState {
	states := make(map[int]ThreadState, len(tids))
	alive := slices.DeleteFunc(slices.Clone(tids), func(tid int) bool { return !procfs.Alive(p.pid, tid) })
	err := p.visit(alive, func(group *tracee.Group, tid int) { states[tid] = stateOf(group, tid, true) })
	for _, tid := range tids {
		if _, visited := states[tid]; !visited {
			states[tid] = ThreadState{Err: cmp.Or(err, p.missing(tid))}
		}
	}
	return states
}

// Asleep returns just the program counter and stack pointer of a thread that sleeps in the kernel,
// without stopping it. It returns nil for any other.
func (p *Process) Asleep(tid int) *machine.Registers {
	pc, sp, ok := procfs.Blocked(p.pid, tid)
	if !ok {
		return nil
	}
	registers := &machine.Registers{Arch: tracee.Host, Words: make([]uint64, len(tracee.Host.Registers))}
	*registers.Numbered(tracee.Host.PC) = pc
	*registers.Numbered(tracee.Host.SP) = sp
	return registers
}
