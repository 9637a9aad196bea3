package control

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
)

// A runGoal is a set of temporary breakpoints to run to.
type runGoal struct {
	addresses []uint64
	// reached is called for each hit of one of them. If it returns nil, the run continues.
	reached func(backend.Stop) (*Stop, error)
}

// await runs all threads until something stops them, or until the goal, which may be nil, is reached.
func (c *Controller) await(ctx context.Context, goal *runGoal) (stop *Stop, err error) {
	if goal != nil {
		c.installed.temporary = goal.addresses
		defer func() {
			c.installed.temporary = nil
			if c.exit == nil {
				err = errors.Join(err, c.installAddresses())
			}
		}()
		err = c.installAddresses()
	}
	for stop == nil && err == nil {
		event, pending := c.takePending(0)
		if !pending {
			event, err = c.runner().Continue(ctx)
			if err != nil {
				return nil, err
			}
		}
		stop, err = c.handle(event)
		if stop == nil && err == nil && event.Reason == backend.AtBreakpoint && slices.Contains(c.installed.temporary, event.Addr) {
			stop, err = goal.reached(event)
		}
	}
	return stop, err
}

// handle handles one event, and returns nil if the run should continue.
func (c *Controller) handle(event backend.Stop) (*Stop, error) {
	thread := backend.Thread{ID: event.Thread}
	switch event.Reason {
	case backend.AtBreakpoint:
		return c.onAddress(event.Thread, event.Addr)
	case backend.AtWatchpoint:
		return c.onWrite(event.Thread, event.Addr)
	case backend.NewThread:
		return nil, c.reinstall(event.Thread)
	case backend.Executed:
		return nil, c.onExec(event.Thread)
	case backend.Signalled:
		return &Stop{Reason: Signalled, Thread: thread, Signal: event.Signal}, nil
	case backend.ThreadExited:
		return &Stop{Reason: ThreadExited, ExitedThread: event.Thread}, nil
	case backend.Exited:
		c.exit, c.backlog = &Stop{Reason: Exited, Thread: thread, Signal: event.Signal, ExitCode: event.ExitCode}, nil
		return c.exit, nil
	case backend.Interrupted:
		return &Stop{Reason: Interrupted, Thread: thread}, nil
	default:
		return nil, nil
	}
}

func (c *Controller) reinstall(tid int) error {
	if err := c.focus(tid); err != nil {
		return err
	}
	return c.install()
}

// onExec resets the state, since exec has removed the old program's breakpoints and ended any step.
func (c *Controller) onExec(pid int) error {
	c.installed, c.backlog = installed{everRan: true}, nil
	if err := c.focus(pid); err != nil {
		return err
	}
	c.notify(&Stop{Reason: Executed, Thread: c.session.Selected()})
	c.carryOver(pid)
	return c.install()
}

// onAddress handles a thread that has reached an address. Every breakpoint there counts the hit, and the first
// that stops is reported.
func (c *Controller) onAddress(tid int, addr uint64) (first *Stop, err error) {
	if slices.Contains(c.installed.internal, addr) {
		if err := c.reinstall(tid); err != nil {
			return nil, err
		}
	}
	for _, b := range c.breakpoints {
		sites := b.Sites()
		i, found := slices.BinarySearchFunc(sites, Site{Address: addr}, bySiteAddress)
		if !found || !b.counts(tid) {
			continue
		}
		stop, err := c.countHit(b, sites[i].stop(AtBreakpoint, tid))
		if err != nil {
			return nil, err
		}
		first = cmp.Or(first, stop)
	}
	return first, nil
}

// countHit counts a hit if its condition holds, and returns it if the run should stop.
func (c *Controller) countHit(b *Breakpoint, stop *Stop) (*Stop, error) {
	stop.Breakpoint = b
	if err := c.enter(stop); err != nil {
		return nil, err
	}
	scope := c.session.In(stop.Thread)
	if b.Condition != nil {
		if holds, err := b.Condition.Holds(scope); err != nil {
			stop.ConditionErr = err
			return stop, nil
		} else if !holds {
			return nil, nil
		}
	}
	b.Hits++
	if b.OnHit != nil && !b.OnHit(b.Hits) {
		return nil, nil
	}
	if b.Kind != Trace {
		return stop, nil
	}
	stop.Reason = Traced
	for _, e := range b.Values {
		stop.Values = append(stop.Values, scope.Read(e, c.session.Limits))
	}
	if len(b.Values) == 0 {
		arguments, _ := scope.Args() // without debug information, there is only the place to show
		for _, argument := range arguments {
			stop.Values = append(stop.Values, scope.Snapshot(argument.Name, argument.Value, nil, c.session.Limits))
		}
	}
	if err := c.locate(stop); err != nil {
		return nil, err
	}
	c.notify(stop)
	return nil, nil
}
