package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
)

// installed is the breakpoints and watchpoints that are set in the process during a run.
type installed struct {
	everRan bool

	addresses []uint64 // the breakpoints that are set
	// persistent are the user's breakpoints and the internal ones. temporary are those of a step.
	persistent, temporary []uint64
	// internal are the breakpoints at which tlv updates the others, as after a library is loaded.
	internal []uint64
	ranges   map[threadAddress]uint64 // the sizes of the watchpoints that are set
}

type threadAddress struct {
	thread  int
	address uint64
}

// A pendingEvent happened at the same time as the event that ended a run.
type pendingEvent struct {
	event backend.Stop
	// registers tell whether the thread has moved since, as it does if the process is resumed.
	registers []uint64
}

// install updates the process's breakpoints and watchpoints for its current modules and threads.
func (c *Controller) install() error {
	pending := slices.DeleteFunc(c.Breakpoints(), func(b *Breakpoint) bool { return !b.Pending() })
	if err := c.resolveAll(); err != nil {
		return err
	}
	for _, b := range pending {
		if !b.Pending() {
			c.notify(&Stop{Reason: Resolved, Breakpoint: b})
		}
	}
	// Watchpoints go first, since they need debug registers and breakpoints do not.
	if err := c.installWatches(c.breakpoints); err != nil {
		return err
	}
	c.installed.persistent, c.installed.internal = nil, c.internalBreakpoints()
	for _, b := range c.breakpoints {
		for _, site := range b.Sites() {
			c.installed.persistent = append(c.installed.persistent, site.Address)
		}
	}
	c.installed.persistent = append(c.installed.persistent, c.installed.internal...)
	return c.installAddresses()
}

func (c *Controller) internalBreakpoints() (addresses []uint64) {
	executable := c.session.Modules()[0]
	needsLoads := func(b *Breakpoint) bool {
		if b.Kind == Watch {
			return b.watch.module != executable && b.watch.fixed == 0 || b.watch.early
		}
		// An attached process has few debug registers, so save this one if every site is in the executable.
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
		// glibc reports a new library before it has set up its TLS.
		if m := b.watch.module; m != nil && m != executable {
			if addr, ok := c.session.Target.CLibrary.Initializer(m.Module); ok {
				addresses = append(addresses, addr)
			}
		}
	}
	return addresses
}

// installAddresses sets and clears only what has changed, since clearing drops unreported hits.
func (c *Controller) installAddresses() error {
	var errs []error
	wanted := slices.Concat(c.installed.persistent, c.installed.temporary)
	set, keep := map[uint64]bool{}, map[uint64]bool{}
	for _, addr := range wanted {
		keep[addr] = true
	}
	c.installed.addresses = slices.DeleteFunc(c.installed.addresses, func(addr uint64) bool {
		set[addr] = true
		if !keep[addr] {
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
		set[addr], c.installed.addresses = true, append(c.installed.addresses, addr)
	}
	return errors.Join(errs...)
}

// uninstall removes all breakpoints and watchpoints from the process, after saving their unreported hits.
func (c *Controller) uninstall() error {
	if c.exit != nil {
		return nil
	}
	err := c.drain()
	c.installed.persistent, c.installed.temporary, c.installed.internal = nil, nil, nil
	return errors.Join(err, c.installAddresses(), c.installWatches(nil))
}

// drain moves the runner's unreported events to the backlog. Given a canceled context, the runner returns them
// without running the process.
func (c *Controller) drain() error {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		event, err := c.runner().Continue(ended)
		switch {
		case err != nil || event.Reason == backend.Interrupted:
			return err
		case event.Reason == backend.Exited:
			c.backlog = []pendingEvent{{event: event}}
			return nil
		case event.Reason != backend.ThreadExited:
			c.backlog = append(c.backlog, pendingEvent{event, c.registerWords(event.Thread)})
		}
	}
}

func (c *Controller) registerWords(tid int) []uint64 {
	if registers, err := c.session.Target.Registers.Registers(tid); err == nil {
		return registers.Words
	}
	return nil
}

// takePending returns the oldest event in the backlog that is still valid, for one thread or, with 0, for any.
func (c *Controller) takePending(tid int) (backend.Stop, bool) {
	for {
		i := slices.IndexFunc(c.backlog, func(d pendingEvent) bool { return tid == 0 || d.event.Thread == tid })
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
