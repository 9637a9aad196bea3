package control

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// findCopies finds the addresses that a watchpoint must watch now.
func (c *Controller) findCopies(b *Breakpoint) {
	w := b.watch
	previous := w.copies
	w.copies, w.slots, w.waiting, w.early, w.module = map[int]*watched{}, map[int]uint64{}, nil, false, nil
	owners := []backend.Thread{{}}
	if w.perThread {
		owners = slices.DeleteFunc(slices.Clone(c.session.Threads()), func(t backend.Thread) bool { return !b.counts(t.ID) })
	}
	// While the process runs, or a write is still unreported, the last contents seen are the old value.
	keepOld := c.installed.ranges != nil || slices.ContainsFunc(c.backlog, func(d pendingEvent) bool { return d.event.Reason == backend.AtWatchpoint })
	for _, owner := range owners {
		found := &watched{contents: make([]byte, w.size)}
		var err error
		found.address, err = c.addressIn(w, owner)
		found.address = c.session.Target.Arch().Untagged(found.address) // watchpoints on one byte share it
		if err == nil {
			err = c.session.Target.ReadMemory(found.address, found.contents)
		}
		if err != nil {
			c.postpone(w, owner.ID, err)
			continue
		}
		if old := previous[owner.ID]; keepOld && old != nil && old.address == found.address {
			found = old
		}
		w.copies[owner.ID] = found
	}
}

func (c *Controller) addressIn(w *watch, owner backend.Thread) (uint64, error) {
	if w.fixed != 0 {
		return w.fixed, nil
	}
	roots, err := c.session.Lookup(w.root)
	if err != nil {
		return 0, err
	}
	if len(roots) > 1 {
		return 0, program.Ambiguity(w.root, roots)
	}
	w.module = roots[0].Module
	start, err := c.session.Address(roots[0], owner.ID, nil)
	if w.inRoot || err != nil {
		return start + w.offset, err
	}
	return addressOf(w.expression, c.session.In(owner))
}

// postpone records that a thread has no copy yet, and which word to watch to learn when it gets one.
func (c *Controller) postpone(w *watch, owner int, why error) {
	if owner != 0 {
		w.waiting = append(w.waiting, owner)
	}
	w.early = w.early || errors.Is(why, fault.NotReady)
	if errors.Is(why, fault.NotAllocated) && w.module != nil {
		if slot, ok := c.session.Target.CLibrary.BlockSlot(owner, w.module.Module); ok {
			w.slots[owner] = slot
		}
	}
}

// catches reports whether a watchpoint counts one thread's writes to an owner's copy.
func (b *Breakpoint) catches(writer, owner int) bool {
	switch {
	case b.Foreign:
		return writer != owner
	case b.watch.perThread:
		return writer == owner
	default:
		return b.counts(writer)
	}
}

// installWatches sets the debug registers to exactly the watchpoints in a list.
func (c *Controller) installWatches(breakpoints []*Breakpoint) error {
	wanted, watching := map[threadAddress]uint64{}, false
	for _, b := range breakpoints {
		if b.Kind != Watch {
			continue
		}
		watching = true
		c.findCopies(b)
		for owner, found := range b.watch.copies {
			writers := c.session.Threads()
			if b.watch.perThread && !b.Foreign {
				writers = []backend.Thread{{ID: owner}}
			}
			for _, writer := range writers {
				if key := (threadAddress{writer.ID, found.address}); b.catches(writer.ID, owner) {
					wanted[key] = max(wanted[key], b.watch.size)
				}
			}
		}
		for owner, slot := range b.watch.slots {
			wanted[threadAddress{owner, slot}] = uint64(c.session.Target.Arch().PointerSize)
		}
	}
	c.runner().ReportNewThreads(watching)
	err := c.setRanges(wanted)
	if !watching {
		c.installed.ranges = nil
	}
	return err
}

func (c *Controller) setRanges(wanted map[threadAddress]uint64) (err error) {
	if c.installed.ranges == nil {
		c.installed.ranges = map[threadAddress]uint64{}
	}
	for key, size := range c.installed.ranges {
		if wanted[key] != size {
			err = errors.Join(err, c.runner().ClearWatchpoint(key.thread, key.address))
			delete(c.installed.ranges, key)
		}
	}
	for key, size := range wanted {
		if err != nil || c.installed.ranges[key] == size {
			continue
		}
		if err := c.runner().SetWatchpoint(key.thread, key.address, size); err != nil {
			return fmt.Errorf("%w; `clear` a watchpoint, or watch less", err)
		}
		c.installed.ranges[key] = size
	}
	return err
}

// onWrite handles a thread's write to a watched address.
func (c *Controller) onWrite(writer int, addr uint64) (first *Stop, err error) {
	if err := c.focus(writer); err != nil {
		return nil, err
	}
	allocating := false
	for _, b := range c.breakpoints {
		if b.Kind != Watch {
			continue
		}
		allocating = allocating || b.watch.slots[writer] == addr
		for owner, found := range b.watch.copies {
			if found.address != addr || !b.catches(writer, owner) {
				continue
			}
			write := c.readWrite(b.watch, writer, owner)
			if write == nil {
				continue
			}
			stop, err := c.countHit(b, &Stop{Reason: AtWatchpoint, Thread: backend.Thread{ID: writer}, Write: write})
			if err != nil {
				return nil, err
			}
			first = cmp.Or(first, stop)
		}
	}
	if allocating {
		err = c.install()
	}
	return first, err
}

// readWrite returns the old and new value of an owner's copy, or nil if the write was to something else.
func (c *Controller) readWrite(w *watch, writer, owner int) *Write {
	s, found := c.session, w.copies[owner]
	thread, err := s.FindThread(owner)
	if owner != 0 && err != nil {
		return nil // the memory of a thread that has exited is being used again
	}
	old, now := found.contents, make([]byte, w.size)
	unreadable := s.Target.ReadMemory(found.address, now)
	if c.installed.ranges[threadAddress{writer, found.address}] > w.size && bytes.Equal(old, now) {
		return nil // it shares its debug registers with a larger watchpoint
	}
	found.contents = now
	scope := s.In(s.Selected())
	reading := func(contents []byte, err error) session.Reading {
		return scope.Snapshot(w.expression.Text, value.FromBytes(scope.Env(), w.typ, contents), err, s.Limits)
	}
	return &Write{Address: found.address, Owner: thread, Old: reading(old, nil), New: reading(now, unreadable)}
}
