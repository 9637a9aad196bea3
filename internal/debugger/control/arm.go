package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
)

// armament is what the process holds during a run.
type armament struct {
	everRan bool

	addresses []uint64 // the breakpoints that are set
	// standing are the user's breakpoints and the lookouts, and errand those of a step.
	standing, errand []uint64
	// lookouts are where the process stops so that breakpoints and watchpoints can catch up.
	lookouts []uint64
	ranges   map[threadAddress]uint64 // the sizes of the watchpoints that are set
}

type threadAddress struct {
	thread  int
	address uint64
}

// A delayed event came at the same moment as the one that ended a run.
type delayed struct {
	event backend.Stop
	// registers tell whether the thread has moved since, as it does if the process is resumed.
	registers []uint64
}

// arm brings the process into line with the breakpoints, the modules and the threads.
func (c *Controller) arm() error {
	pending := slices.DeleteFunc(c.Breakpoints(), func(b *Breakpoint) bool { return !b.Pending() })
	if err := c.resolveAll(); err != nil {
		return err
	}
	for _, b := range pending {
		if !b.Pending() {
			c.notify(&Stop{Reason: Resolved, Breakpoint: b})
		}
	}
	// Watchpoints go first, since only they cannot do without debug registers.
	if err := c.armWatches(c.breakpoints); err != nil {
		return err
	}
	c.armed.standing, c.armed.lookouts = nil, c.lookouts()
	for _, b := range c.breakpoints {
		for _, site := range b.Sites() {
			c.armed.standing = append(c.armed.standing, site.Address)
		}
	}
	c.armed.standing = append(c.armed.standing, c.armed.lookouts...)
	return c.armAddresses()
}

func (c *Controller) lookouts() (addresses []uint64) {
	executable := c.session.Modules()[0]
	needsLoads := func(b *Breakpoint) bool {
		if b.Kind == Watch {
			return b.watch.module != executable && b.watch.fixed == 0 || b.watch.early
		}
		// An attached process has few debug registers, so what is all in the executable gets none for this.
		return c.session.Relaunch != nil || b.Pending() || len(b.sites[executable]) < len(b.Sites())
	}
	if addr, ok := c.session.Target.CLibrary.LoadEvent(); ok && slices.ContainsFunc(c.breakpoints, needsLoads) {
		addresses = append(addresses, addr)
	}
	early := slices.DeleteFunc(slices.Clone(c.breakpoints), func(b *Breakpoint) bool { return b.Kind != Watch || !b.watch.early })
	if len(early) == 0 {
		return addresses
	}
	if main := symbolIn(executable, "main"); main != 0 {
		addresses = append(addresses, main)
	}
	for _, b := range early {
		// glibc tells of a new library before it has set up its TLS.
		if m := b.watch.module; m != nil && m != executable {
			if addr, ok := c.session.Target.CLibrary.Initialiser(m.Module); ok {
				addresses = append(addresses, addr)
			}
		}
	}
	return addresses
}

// armAddresses sets and clears only what has changed, since clearing drops unreported hits.
func (c *Controller) armAddresses() error {
	var errs []error
	wanted := slices.Concat(c.armed.standing, c.armed.errand)
	set, keep := map[uint64]bool{}, map[uint64]bool{}
	for _, addr := range wanted {
		keep[addr] = true
	}
	c.armed.addresses = slices.DeleteFunc(c.armed.addresses, func(addr uint64) bool {
		if set[addr] = true; !keep[addr] {
			errs = append(errs, c.runner().ClearBreakpoint(addr))
		}
		return !keep[addr]
	})
	for _, addr := range wanted {
		if set[addr] {
			continue
		}
		if err := c.runner().SetBreakpoint(addr); err != nil {
			return errors.Join(append(errs, fmt.Errorf("setting a breakpoint at %#x: %w", addr, err))...)
		}
		set[addr], c.armed.addresses = true, append(c.armed.addresses, addr)
	}
	return errors.Join(errs...)
}

// disarm takes everything out of the process, after saving the events that would go with it.
func (c *Controller) disarm() error {
	if c.exit != nil {
		return nil
	}
	err := c.drain()
	c.armed.standing, c.armed.errand, c.armed.lookouts = nil, nil, nil
	return errors.Join(err, c.armAddresses(), c.armWatches(nil))
}

// drain moves the runner's unreported events to the backlog. With a context that has ended,
// the runner hands them out and runs nothing.
func (c *Controller) drain() error {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		event, err := c.runner().Continue(ended)
		switch {
		case err != nil || event.Reason == backend.Interrupted:
			return err
		case event.Reason == backend.Exited:
			c.backlog = []delayed{{event: event}}
			return nil
		case event.Reason != backend.ThreadExited:
			c.backlog = append(c.backlog, delayed{event, c.registerWords(event.Thread)})
		}
	}
}

func (c *Controller) registerWords(tid int) []uint64 {
	if registers, err := c.session.Target.Registers.Registers(tid); err == nil {
		return registers.Words
	}
	return nil
}

// takeDelayed returns the oldest event of the backlog that still holds, of one thread or with 0 of any.
func (c *Controller) takeDelayed(tid int) (backend.Stop, bool) {
	for {
		i := slices.IndexFunc(c.backlog, func(d delayed) bool { return tid == 0 || d.event.Thread == tid })
		if i < 0 {
			return backend.Stop{}, false
		}
		d := c.backlog[i]
		c.backlog = slices.Delete(c.backlog, i, i+1)
		if slices.Equal(d.registers, c.registerWords(d.event.Thread)) {
			return d.event, true
		}
	}
}
