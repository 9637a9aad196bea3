package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// maxFrozenPages bounds a copy at 64 MiB.
const maxFrozenPages = 16384

// errMissed is never shown, since its command runs again on the paused process.
var errMissed = fault.Interrupted.Errorf("the copy of the process does not hold this")

// frozen is a copy of some of a process, all from one moment. It stands in for the paused
// process while the real one runs on.
type frozen struct {
	threads []backend.Thread
	states  map[int]threadState
	pages   map[uint64][]byte // nil for one that is not mapped
}

// Freeze implements backend.Previewer.
func (p *Process) Freeze(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted := p.footprint
	threads, err := p.runningThreads()
	if err != nil {
		return err
	}
	tids, names := idsAndNames(threads)
	copied := &frozen{states: make(map[int]threadState, len(tids)), pages: blankPages(wanted.pages)}
	addresses := slices.Sorted(maps.Keys(copied.pages))
	group, err := tracee.New(p.monitor)
	if err != nil {
		return err
	}
	// All in one visit to the tracing thread, as each hop would lengthen the pause.
	err = group.Do(func() error {
		if err := group.Stop(ctx, p.memory, tids); err != nil {
			return err
		}
		tids = group.Threads()
		for _, tid := range tids {
			copied.states[tid] = stateOf(group, tid, wanted.registers)
		}
		for _, addr := range addresses {
			if p.memory.Read(addr, copied.pages[addr]) != nil {
				copied.pages[addr] = nil
			}
		}
		return errors.Join(p.memory.Check(), group.LetGo())
	})
	if err := errors.Join(err, group.Release()); err != nil {
		return err
	}
	p.newEpoch()
	p.frozen, p.missed, copied.threads = copied, false, p.named(tids, names)
	return nil
}

// blankPages returns memory that has been written to, so that filling it takes no page faults.
func blankPages(addresses map[uint64]bool) map[uint64][]byte {
	pages, room := make(map[uint64][]byte, len(addresses)), make([]byte, len(addresses)*pageSize)
	for addr := range addresses {
		room[0] = 1
		pages[addr], room = room[:pageSize], room[pageSize:]
	}
	return pages
}

// Missed implements backend.Previewer.
func (p *Process) Missed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.missed
}

// miss records a request that only the paused process can meet.
func (p *Process) miss() error {
	p.missed = true
	return errMissed
}

// readFrozen reports false if the copy lacks a page.
func (p *Process) readFrozen(addr uint64, buf []byte) (held bool, err error) {
	for len(buf) > 0 {
		page, held := p.frozen.pages[addr&^(pageSize-1)]
		if page == nil {
			return held, tracee.Unmapped(p.pid, addr)
		}
		n := copy(buf, page[addr%pageSize:])
		addr, buf = addr+uint64(n), buf[n:]
	}
	return true, nil
}

func (p *Process) frozenState(tid int) threadState {
	if state, ok := p.frozen.states[tid]; ok {
		return state
	}
	return threadState{err: tracee.NoThread(p.pid, tid)}
}
