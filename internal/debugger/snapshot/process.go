package snapshot

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live"
)

// maxCopiedPages bounds a copy at 64 MiB.
const maxCopiedPages = 16384

// Process wraps a live process for all code that reads it. During a rehearsal it records
// the reads, and during the next attempt it answers them from a copy. Otherwise it passes them on.
// In both attempts it appears paused, so its callers need not know of them.
type Process struct {
	*live.Process

	mu        sync.Mutex
	rehearsal *rehearsal // nil outside one
	// The latest rehearsal read these.
	pages     map[uint64]bool
	registers bool

	copying bool       // Pause makes a copy instead
	copy    *live.Copy // nil until it has
	epoch   uint64     // of the copy
	missed  bool       // a request could not be met, so no answer can be trusted
}

// A rehearsal stops each thread at most once, and reuses the registers that it read then.
type rehearsal struct {
	expected map[int]bool // not yet stopped
	states   map[int]live.ThreadState
	asleep   map[int]*machine.Registers
}

func (p *Process) rehearse() (end func() (missed bool)) {
	return p.begin(func() {
		p.rehearsal = &rehearsal{map[int]bool{}, map[int]live.ThreadState{}, map[int]*machine.Registers{}}
		p.pages, p.registers = map[uint64]bool{}, false
	})
}

func (p *Process) useCopy() (end func() (missed bool)) { return p.begin(func() { p.copying = true }) }

func (p *Process) canCopy() bool { return p != nil && len(p.pages) <= maxCopiedPages }

func (p *Process) begin(setUp func()) (end func() (missed bool)) {
	if p == nil {
		return func() bool { return false }
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.missed = false
	setUp()
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rehearsal, p.copying, p.copy = nil, false, nil
		return p.missed
	}
}

func (p *Process) expect(threads []backend.Thread) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := 0; p.rehearsal != nil && i < len(threads); i++ {
		if _, stopped := p.rehearsal.states[threads[i].ID]; !stopped {
			p.rehearsal.expected[threads[i].ID] = true
		}
	}
}

// Paused implements backend.Pauser.
func (p *Process) Paused() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rehearsal != nil || p.copy != nil || p.Process.Paused()
}

// Pause implements backend.Pauser.
func (p *Process) Pause(ctx context.Context) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.rehearsal != nil || p.copy != nil:
		return p.miss()
	case p.copying:
		p.copy, err = p.Copy(ctx, slices.Sorted(maps.Keys(p.pages)), p.registers)
		p.epoch = p.Process.Epoch()
		return err
	}
	return p.Process.Pause(ctx)
}

func (p *Process) miss() error {
	p.missed = true
	return ErrRepeated
}

// Epoch implements backend.Linux.
func (p *Process) Epoch() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copy != nil && !p.missed {
		return p.epoch
	}
	return p.Process.Epoch()
}

// ReadMemory implements backend.Memory.
func (p *Process) ReadMemory(addr uint64, buf []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copy != nil && !p.missed { // a mix of the copy and the process would look like damage
		if held, err := p.copy.Read(addr, buf); held {
			return err
		}
		p.missed = true // read on, so that the rest of the work loads its files before the pause
	}
	first := p.Arch().Untagged(addr) &^ (live.PageSize - 1)
	for offset := uint64(0); p.rehearsal != nil && offset < addr%live.PageSize+uint64(len(buf)) && p.canCopy(); offset += live.PageSize {
		p.pages[first+offset] = true
	}
	return p.Process.ReadMemory(addr, buf)
}

// WriteMemory implements backend.MemoryWriter.
func (p *Process) WriteMemory(addr uint64, data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rehearsal != nil || p.copying {
		return p.miss()
	}
	return p.Process.WriteMemory(addr, data)
}

// Mappings implements backend.Linux. A copy has none.
func (p *Process) Mappings() ([]backend.Mapping, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.missed = p.missed || p.copy != nil
	return p.Process.Mappings()
}

// FindMapping implements backend.MappingFinder. A copy has none.
func (p *Process) FindMapping(addr uint64) (backend.Mapping, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.missed = p.missed || p.copy != nil
	return p.Process.FindMapping(addr)
}

// Threads implements backend.Process.
func (p *Process) Threads() ([]backend.Thread, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copy != nil {
		return slices.Clone(p.copy.Threads), nil
	}
	return p.Process.Threads()
}

// Registers implements backend.RegisterReader.
func (p *Process) Registers(tid int) (*machine.Registers, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.copy != nil && !p.registers:
		return nil, p.miss()
	case p.copy != nil:
		state := p.copy.State(tid)
		return state.Registers, state.Err
	case p.rehearsal != nil:
		p.registers = true
		state := p.visit(tid)
		return state.Registers, state.Err
	}
	return p.Process.Registers(tid)
}

// InnermostRegisters implements backend.InnermostReader. A rehearsal does not stop a sleeping thread.
func (p *Process) InnermostRegisters(tid int) (*machine.Registers, error) {
	if registers := p.asleep(tid); registers != nil {
		return registers, nil
	}
	return p.Registers(tid)
}

func (p *Process) asleep(tid int) *machine.Registers {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.rehearsal
	if r == nil || r.states[tid].Registers != nil {
		return nil
	}
	p.registers = true
	if r.asleep[tid] == nil {
		r.asleep[tid] = p.Asleep(tid)
	}
	return r.asleep[tid]
}

// PointerRegister implements backend.Linux.
func (p *Process) PointerRegister(tid int) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.copy != nil:
		state := p.copy.State(tid)
		return state.Pointer, state.Err
	case p.rehearsal != nil:
		if p.rehearsal.states[tid].Registers == nil {
			if pointer, ok := p.GuessPointer(tid); ok {
				return pointer, nil
			}
		}
		state := p.visit(tid)
		return state.Pointer, state.Err
	}
	return p.Process.PointerRegister(tid)
}

// visit returns a thread's state for a rehearsal. It stops the other expected threads along with it.
func (p *Process) visit(tid int) live.ThreadState {
	r := p.rehearsal
	if _, stopped := r.states[tid]; !stopped {
		tids := []int{tid}
		if r.expected[tid] {
			tids = slices.Sorted(maps.Keys(r.expected))
			clear(r.expected)
		}
		maps.Copy(r.states, p.Visit(tids))
	}
	return r.states[tid]
}
