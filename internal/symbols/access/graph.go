package access

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/machine/disasm"
)

// Graph is the flow of control in one function, as far as direct jumps tell it.
type Graph struct {
	// Calls gives the callee of each direct call, tail calls included.
	Calls        map[uint64]uint64
	predecessors map[uint64][]uint64
}

// Graph follows the code from start up to end, both from its start and from other entries.
func (s *Scanner) Graph(start, end uint64, entries ...uint64) Graph {
	g := Graph{Calls: map[uint64]uint64{}, predecessors: map[uint64][]uint64{}}
	for code := range s.codeIn(start, end) {
		t := newTracer(s, code, map[Access]bool{})
		walk(append([]uint64{start}, entries...), func(pc uint64) []uint64 {
			if code.From(pc) == nil {
				return nil
			}
			t.PC, t.Registers, t.callee = pc, disasm.RegisterFile{}, 0
			to := s.isa.Step(&t.CPU)
			if t.callee != 0 || to.Jump != 0 && code.From(to.Jump) == nil {
				g.Calls[pc] = cmp.Or(t.callee, to.Jump)
			}
			successors := slices.DeleteFunc([]uint64{to.Next, to.Jump}, func(pc uint64) bool { return pc == 0 })
			for _, successor := range successors {
				g.predecessors[successor] = append(g.predecessors[successor], pc)
			}
			return successors
		})
	}
	return g
}

// LeadUp returns the instructions that can run between the last of some checks and another instruction.
func (g Graph) LeadUp(checks []uint64, to uint64) map[uint64]bool {
	return walk([]uint64{to}, func(pc uint64) []uint64 {
		if slices.Contains(checks, pc) {
			return nil
		}
		return g.predecessors[pc]
	})
}

// walk returns all that can be reached in a graph of instructions.
func walk(starts []uint64, neighbors func(uint64) []uint64) map[uint64]bool {
	reached := map[uint64]bool{}
	for waiting := slices.Clone(starts); len(waiting) > 0; {
		pc := waiting[len(waiting)-1]
		if waiting = waiting[:len(waiting)-1]; !reached[pc] {
			reached[pc] = true
			waiting = append(waiting, neighbors(pc)...)
		}
	}
	return reached
}
