package tracee

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/machine/disasm"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// largestWatch is more than any processor's debug registers cover.
const largestWatch = 16 * 8

type watch struct{ addr, size uint64 }

// triggers splits the range into pieces that each fit a debug register.
func (w watch) triggers(a *machine.Arch) []ptrace.Trigger {
	var pieces []ptrace.Trigger
	for addr, left := a.Untagged(w.addr), w.size; left > 0; {
		size := min(left, 8-addr%8)
		for a.Debug.AlignedWatches && (size&(size-1) != 0 || addr%size != 0) {
			size--
		}
		pieces = append(pieces, ptrace.Trigger{Addr: addr, Size: int(size)})
		addr, left = addr+size, left-size
	}
	return pieces
}

// distance is how far addr lies outside the range.
func (w watch) distance(addr uint64) uint64 {
	addr, first := Host.Untagged(addr), Host.Untagged(w.addr)
	return max(addr, first) - min(addr, first+w.size-1)
}

func (t *thread) watchTriggers() []ptrace.Trigger {
	var triggers []ptrace.Trigger
	for _, w := range t.watches {
		triggers = append(triggers, w.triggers(Host)...)
	}
	return triggers
}

// SetWatchpoint stops a thread after it writes to a range. It replaces one at the same address.
func (g *Group) SetWatchpoint(tid int, addr, size uint64) error {
	t, err := g.events.stoppedThread(tid)
	if err != nil {
		return err
	}
	_, limit, _, err := t.TriggerLimits()
	if err != nil || limit == 0 {
		return fault.Unsupported.Errorf("cannot watch %#x: this machine offers no debug registers", addr)
	}
	if size == 0 {
		return fault.Unsupported.Errorf("cannot watch %#x: the range is empty", addr)
	}
	previous := t.watches
	t.watches = t.watchesWithout(addr)
	used := len(t.watchTriggers())
	t.watches = append(t.watches, watch{addr, size})
	if size > largestWatch || len(t.watchTriggers()) > limit {
		t.watches = previous
		return fault.Unsupported.Errorf("cannot watch %d bytes at %#x: out of debug registers. A thread has %d, "+
			"each for up to 8 aligned bytes, and thread %d already uses %d", size, addr, limit, tid, used)
	}
	if err := g.Breakpoints.loadOrEvict(t); err != nil {
		t.watches = previous
		return errors.Join(err, g.Breakpoints.loadTriggers(t))
	}
	return nil
}

func (t *thread) watchesWithout(addr uint64) []watch {
	return slices.DeleteFunc(slices.Clone(t.watches), func(w watch) bool { return w.addr == addr })
}

// ClearWatchpoint removes a watchpoint and its hits that are not reported yet.
func (g *Group) ClearWatchpoint(tid int, addr uint64) error {
	t := g.process.threads[ptrace.Thread(tid)]
	if t == nil {
		return nil // it ended with the thread
	}
	g.stops.pending = slices.DeleteFunc(g.stops.pending, func(s backend.Stop) bool {
		return s.Reason == backend.AtWatchpoint && s.Thread == tid && s.Addr == addr
	})
	t.watches = t.watchesWithout(addr)
	return g.Breakpoints.loadOrEvict(t)
}

// loadTriggers brings a stopped thread's debug registers up to date.
func (b *breakpoints) loadTriggers(t *thread) error {
	if !t.stopped || t.sharer {
		return nil
	}
	var triggers []ptrace.Trigger
	if !t.unwatched {
		triggers = t.watchTriggers()
	}
	if t.mode == freeRun || t.mode == toCallExit { // a step must get past them
		for _, addr := range b.hardware {
			triggers = append(triggers, ptrace.Trigger{Addr: addr})
		}
	}
	if slices.Equal(triggers, t.triggers) {
		return nil
	}
	t.triggers = triggers // even after a failure, so that the next load undoes what was half set
	if err := unlessGone(t.SetTriggers(triggers)); err != nil {
		return fault.Failed.Errorf("cannot set the debug registers of thread %d: %w", t.Thread, err)
	}
	return nil
}

// loadOrEvict loads a thread's debug registers, making room at the cost of hardware breakpoints.
func (b *breakpoints) loadOrEvict(t *thread) error {
	for {
		err := b.loadTriggers(t)
		if err == nil || len(b.hardware) == 0 {
			return err
		}
		if t.SetTriggers(t.watchTriggers()) != nil {
			return err // the breakpoints are not the trouble
		}
		t.triggers = t.watchTriggers()
		if err := b.moveToSoftware(); err != nil {
			return err
		}
	}
}

func (b *breakpoints) loadAllTriggers() error {
	for {
		before := len(b.hardware)
		for _, t := range b.process.threads {
			if err := b.loadOrEvict(t); err != nil {
				return err
			}
		}
		if len(b.hardware) == before {
			return nil
		}
	}
}

// onTriggers notes which debug registers raised a SIGTRAP, if any did.
func (b *breakpoints) onTriggers(t *thread, regs *machine.Registers, signal ptrace.Signal) error {
	atBreakpoint := ptrace.Trigger{Addr: regs.PC()}
	if Host.Debug.TrapsBeforeWrite {
		switch {
		case signal.Code != causeHardware:
		case signal.Addr == regs.PC() && slices.Contains(t.triggers, atBreakpoint):
			return b.onBreakpoint(t, regs, regs.PC())
		default:
			t.writing = signal.Addr
		}
		return nil
	}
	if len(t.triggers) == 0 {
		return nil
	}
	bits, err := t.FiredTriggers()
	if err != nil {
		return err
	}
	fired := func(trigger ptrace.Trigger) bool {
		i := slices.Index(t.triggers, trigger)
		return i >= 0 && bits&(1<<i) != 0
	}
	for _, w := range t.watches {
		if slices.ContainsFunc(w.triggers(Host), fired) {
			b.stops.report(t, backend.Stop{Reason: backend.AtWatchpoint, Addr: w.addr})
		}
	}
	if fired(atBreakpoint) {
		return b.onBreakpoint(t, regs, regs.PC())
	}
	return nil
}

// finishWrite lets through the write that an arm64 watchpoint has held up, and reports it.
// The processor may name any address that the instruction touches, so the watchpoints that
// were hit are those that hold the address or have changed, or else the nearest.
func (s *stepper) finishWrite(t *thread) error {
	addr := t.writing
	t.writing = 0
	if len(t.watches) == 0 {
		return nil
	}
	before := s.process.watchedBytes(t)
	t.unwatched = true
	written, err := s.stepStore(t)
	t.unwatched = false
	if err != nil || !written {
		return err
	}
	var hit []watch
	for i, now := range s.process.watchedBytes(t) {
		if w := t.watches[i]; w.distance(addr) == 0 || !bytes.Equal(now, before[i]) {
			hit = append(hit, w)
		}
	}
	if hit == nil {
		hit = append(hit, slices.MinFunc(t.watches, func(a, b watch) int { return cmp.Compare(a.distance(addr), b.distance(addr)) }))
	}
	for _, w := range hit {
		s.stops.report(t, backend.Stop{Reason: backend.AtWatchpoint, Addr: w.addr})
	}
	return nil
}

func (p *process) watchedBytes(t *thread) [][]byte {
	contents := make([][]byte, len(t.watches))
	for i, w := range t.watches {
		contents[i] = make([]byte, w.size)
		_ = p.memory.Read(w.addr, contents[i]) // what is not mapped does not change
	}
	return contents
}

// stepStore steps the store at a thread's program counter, and reports whether it wrote.
// The watchpoint's trap makes a store-exclusive fail, so that is followed around its retry loop.
func (s *stepper) stepStore(t *thread) (written bool, err error) {
	regs, err := t.general()
	if err != nil {
		return false, err
	}
	start := regs.PC()
	statusRegister, exclusive := 0, false
	if decode := disasm.For(Host).StoreExclusive; decode != nil {
		statusRegister, exclusive = decode(s.traps.code(start))
	}
	for range disasm.LongestSequence {
		if err := s.step(t); err != nil || !s.process.has(t) || !t.stopped || t.signal != 0 {
			return false, err
		}
		if !exclusive {
			return true, nil
		}
		if regs, err = t.general(); err != nil {
			return false, err
		}
		pc, status := regs.PC(), regs.Words[statusRegister]
		if pc == start+4 && uint32(status) == 0 {
			return true, nil
		}
		if retrying := pc <= start+4 && start-pc+4 <= 4*disasm.LongestSequence; !retrying {
			break
		}
	}
	return false, nil
}
