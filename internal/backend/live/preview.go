package live

import (
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/arch"
	"github.com/tlv/tlv/internal/backend/live/tracee"
)

// threadState is what only a stopped thread can tell.
type threadState struct {
	registers *arch.Registers
	pointer   uint64
}

// preview serves a rehearsal. Stopping threads together takes far less time than one by one.
type preview struct {
	expected map[int]bool // and not yet visited
	states   map[int]threadState
}

// Preview implements backend.Previewer.
func (p *Process) Preview(tids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.preview.states == nil {
		p.preview = preview{map[int]bool{}, map[int]threadState{}}
	}
	for _, tid := range tids {
		if _, visited := p.preview.states[tid]; !visited {
			p.preview.expected[tid] = true
		}
	}
}

// EndPreview implements backend.Previewer.
func (p *Process) EndPreview() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preview = preview{}
}

// previewed visits all the threads that are expected, if tid is among them.
func (p *Process) previewed(tid int) (threadState, bool) {
	if expected := p.preview.expected; expected[tid] {
		// If this fails, asking for the one thread gives the reason.
		_ = p.visit(slices.Sorted(maps.Keys(expected)), func(group *tracee.Group, tid int) {
			registers, _ := group.Registers(tid)
			if pointer, err := group.Pointer(tid); err == nil && registers != nil {
				p.preview.states[tid] = threadState{registers, pointer}
			}
		})
		clear(expected)
	}
	state, ok := p.preview.states[tid]
	return state, ok
}
