package control

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
)

// An errand is a run to some addresses that are not the user's breakpoints.
type errand struct {
	addresses []uint64
	// reached is asked about each hit of one of them. A result of nil lets the run go on.
	reached func(backend.Stop) (*Stop, error)
}

// await runs all threads until something stops them, or the errand, if there is one, is done.
func (c *Controller) await(ctx context.Context, e *errand) (stop *Stop, err error) {
	if e != nil {
		c.armed.errand = e.addresses
		defer func() {
			if c.armed.errand = nil; c.exit == nil {
				err = errors.Join(err, c.armAddresses())
			}
		}()
		err = c.armAddresses()
	}
	for stop == nil && err == nil {
		event, delayed := c.takeDelayed(0)
		if !delayed {
			if event, err = c.runner().Continue(ctx); err != nil {
				return nil, err
			}
		}
		stop, err = c.handle(event)
		if stop == nil && err == nil && event.Reason == backend.AtBreakpoint && slices.Contains(c.armed.errand, event.Addr) {
			stop, err = e.reached(event)
		}
	}
	return stop, err
}

// handle deals with one event, and returns nil if it is no reason to stop.
func (c *Controller) handle(event backend.Stop) (*Stop, error) {
	thread := backend.Thread{ID: event.Thread}
	switch event.Reason {
	case backend.AtBreakpoint:
		return c.onAddress(event.Thread, event.Addr)
	case backend.AtWatchpoint:
		return c.onWrite(event.Thread, event.Addr)
	case backend.NewThread:
		return nil, c.catchUp(event.Thread)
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

func (c *Controller) catchUp(tid int) error {
	if err := c.focus(tid); err != nil {
		return err
	}
	return c.arm()
}

// onExec starts afresh: the old program's breakpoints went with it, and so did any step.
func (c *Controller) onExec(pid int) error {
	c.armed, c.backlog = armament{everRan: true}, nil
	if err := c.focus(pid); err != nil {
		return err
	}
	c.notify(&Stop{Reason: Executed, Thread: c.session.Selected()})
	c.carryOver(pid)
	return c.arm()
}

// onAddress deals with a thread that has reached an address. Every breakpoint there counts
// the hit, and the first that wants to stop is the reason.
func (c *Controller) onAddress(tid int, addr uint64) (first *Stop, err error) {
	if slices.Contains(c.armed.lookouts, addr) {
		if err := c.catchUp(tid); err != nil {
			return nil, err
		}
	}
	for _, b := range c.breakpoints {
		sites := b.Sites()
		i, found := slices.BinarySearchFunc(sites, Site{Address: addr}, bySiteAddress)
		if !found || !b.counts(tid) {
			continue
		}
		stop := sites[i].stop(AtBreakpoint, tid)
		stop.Breakpoint = b
		if stop, err = c.judge(stop); err != nil {
			return nil, err
		}
		first = cmp.Or(first, stop)
	}
	return first, nil
}

// judge counts a hit if its condition holds, and returns it if it is to stop the run.
func (c *Controller) judge(stop *Stop) (*Stop, error) {
	b := stop.Breakpoint
	if err := c.focus(stop.Thread.ID); err != nil {
		return nil, err
	}
	stop.Thread, c.session.Frame = c.session.Selected(), stop.frame
	scope := c.session.In(stop.Thread)
	if b.Condition != nil {
		var holds bool
		if holds, stop.ConditionErr = b.Condition.Holds(scope); stop.ConditionErr != nil {
			return stop, nil
		} else if !holds {
			return nil, nil
		}
	}
	if b.Hits++; b.OnHit != nil && !b.OnHit(b.Hits) {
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
