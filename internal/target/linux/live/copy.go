package live

import (
	"context"
	"errors"
	"runtime"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
	"github.com/tlv/tlv/ptrace"
)

// Copy is a part of a process, all from one moment.
type Copy struct {
	Threads []backend.Thread

	pid    int
	states map[int]ThreadState
	pages  map[uint64][]byte
	failed map[uint64]error // why a page could not be read
}

// Copy stops a running process just long enough to copy some pages and each thread's state.
func (p *Process) Copy(ctx context.Context, pages []uint64, withRegisters bool) (*Copy, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	threads, err := p.runningThreads()
	if err != nil {
		return nil, err
	}
	tids, names := idsAndNames(threads)
	copied := &Copy{pid: p.pid, states: make(map[int]ThreadState, len(tids)), pages: blankPages(pages), failed: map[uint64]error{}}
	group, err := p.newGroup()
	if err != nil {
		return nil, err
	}
	group.Brief = true
	states := make([]ThreadState, 0, len(tids))
	runtime.GC() // now, so that no collection falls in the pause
	plain, others := p.memory.SortOut(copied.runs(pages))
	// All in one call on the tracing thread, as each switch to it would lengthen the pause.
	err = group.Quietly(func() error {
		if err := group.Stop(ctx, p.memory, tids); err != nil {
			return err
		}
		tids = group.Threads()
		for _, tid := range tids {
			states = append(states, stateOf(group, tid, withRegisters))
		}
		copied.fill(p.memory, p.memory.ReadPlain(plain))
		copied.fill(p.memory, others)
		return errors.Join(p.memory.Check(), group.Detach())
	})
	if err := errors.Join(err, group.Release()); err != nil {
		return nil, err
	}
	for i, tid := range tids {
		copied.states[tid] = states[i]
	}
	copied.Threads = p.named(tids, names)
	return copied, nil
}

// blankPages returns memory that has been written to, so that filling it takes no page faults.
func blankPages(addresses []uint64) map[uint64][]byte {
	pages, room := make(map[uint64][]byte, len(addresses)), make([]byte, len(addresses)*PageSize)
	for _, addr := range addresses {
		room[0] = 1
		pages[addr], room = room[:PageSize], room[PageSize:]
	}
	return pages
}

// runs joins neighboring pages, which are neighbors in the copy too.
func (c *Copy) runs(pages []uint64) (runs []ptrace.Piece) {
	for len(pages) > 0 {
		n := 1
		for n < len(pages) && pages[n] == pages[n-1]+PageSize {
			n++
		}
		runs, pages = append(runs, ptrace.Piece{Addr: pages[0], Buf: c.pages[pages[0]][:n*PageSize]}), pages[n:]
	}
	return runs
}

// fill reads runs of pages one by one, and notes the pages that fail.
func (c *Copy) fill(memory *tracee.Memory, runs []ptrace.Piece) {
	for _, run := range runs {
		if memory.Read(run.Addr, run.Buf) != nil {
			for addr := run.Addr; addr-run.Addr < uint64(len(run.Buf)); addr += PageSize {
				c.failed[addr] = memory.Read(addr, c.pages[addr])
			}
		}
	}
}

// Read fills buf. It reports false if the copy lacks a page.
func (c *Copy) Read(addr uint64, buf []byte) (held bool, err error) {
	for len(buf) > 0 {
		start := tracee.Host.Untagged(addr) &^ (PageSize - 1)
		page, held := c.pages[start]
		if !held {
			return false, nil
		}
		if err := c.failed[start]; err != nil {
			return true, tracee.FailureAt(addr, err)
		}
		n := copy(buf, page[addr%PageSize:])
		addr, buf = addr+uint64(n), buf[n:]
	}
	return true, nil
}

// State returns a thread's state.
func (c *Copy) State(tid int) ThreadState {
	if state, ok := c.states[tid]; ok {
		return state
	}
	return ThreadState{Err: tracee.NoThread(c.pid, tid)}
}
