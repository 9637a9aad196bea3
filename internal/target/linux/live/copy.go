package live

import (
	"context"
	"errors"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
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
	group, err := tracee.New(p.monitor)
	if err != nil {
		return nil, err
	}
	// All in one call on the tracing thread, as each switch to it would lengthen the pause.
	err = group.Do(func() error {
		if err := group.Stop(ctx, p.memory, tids); err != nil {
			return err
		}
		tids = group.Threads()
		for _, tid := range tids {
			copied.states[tid] = stateOf(group, tid, withRegisters)
		}
		copied.fill(p.memory, pages)
		return errors.Join(p.memory.Check(), group.Detach())
	})
	if err := errors.Join(err, group.Release()); err != nil {
		return nil, err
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

// fill reads each run of neighboring pages at once. They are neighbors in the copy too.
func (c *Copy) fill(memory *tracee.Memory, pages []uint64) {
	for len(pages) > 0 {
		n := 1
		for n < len(pages) && pages[n] == pages[n-1]+PageSize {
			n++
		}
		if memory.Read(pages[0], c.pages[pages[0]][:n*PageSize]) != nil {
			for _, addr := range pages[:n] {
				c.failed[addr] = memory.Read(addr, c.pages[addr])
			}
		}
		pages = pages[n:]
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
