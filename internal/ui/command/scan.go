package command

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	// maxBriefScan takes about 30 ms, which is the longest pause that a scan causes unasked.
	maxBriefScan = 128 << 20
	// Torn is the note on what was read from a running process.
	Torn = "torn"
)

// Scan runs work that reads about size bytes of memory. If that would keep a live process paused
// for long, and pause does not allow it, work runs after the pause instead, with the note Torn.
func (c *Call) Scan(h *heap.Heap, size uint64, pause bool, work func(note string) error) error {
	scan := func(note string) error {
		err := work(note)
		for _, warning := range h.Warnings() {
			c.WarnAfterPause(warning)
		}
		return err
	}
	if c.Session.Target.Pauser == nil {
		return scan("")
	}
	if c.Session.Target.Nonblocking && pause {
		return backend.NeedsStop("-pause")
	} else if c.Session.Target.Nonblocking {
		return scan(Torn)
	}
	amount := view.Bytes(size)
	_, canWait := c.Output.(deferredOutput)
	switch {
	case size == 0:
	case size <= maxBriefScan || pause || !c.Snapshot.Brief():
		c.announcef("reading %v of the process while it is paused; `dump FILE` writes a core to explore instead", amount)
	case !canWait:
		return fault.Unsupported.Errorf("this would pause the process while tlv reads %v; allow that with -pause (pause = True in a script), or explore a core from `dump FILE`", amount)
	default:
		c.announcef("reading %v while the process runs, so the result may be torn; for one moment, add -pause, or explore a core from `dump FILE`", amount)
		if err := h.Capture(); err != nil {
			return err
		}
		return c.AfterPause(func() error { return scan(Torn) })
	}
	// The rehearsal has loaded the names by now. Copying what it read would take as long as scanning it.
	err := scan("")
	return cmp.Or(c.Snapshot.Once(), err)
}

// WarnAfterPause warns, but leaves out the warnings of an attempt that does not count.
func (c *Call) WarnAfterPause(message string) {
	_ = c.AfterPause(func() error {
		c.Session.Monitor.Warnf("%s", message)
		return nil
	})
}

// announcef warns once for each batch, since the size differs between its attempts.
func (c *Call) announcef(format string, args ...any) {
	if !slices.Contains(c.announced, format) {
		c.announced = append(c.announced, format)
		c.Session.Monitor.Warnf(format, args...)
	}
}
