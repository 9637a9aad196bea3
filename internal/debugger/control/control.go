// Package control runs a live process: breakpoints, watchpoints and stepping.
//
// Breakpoints and watchpoints live in the Controller. They are in the process only during a call
// that runs it, so between such calls tlv can be killed without leaving anything behind.
package control

import (
	"context"
	"errors"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/backend"
)

// Controller runs the process of one session. Like the session, it is not safe for concurrent
// use: to do anything while the process runs, end the context of the call that runs it.
//
// A call that runs the process returns with all threads stopped, and with the thread and frame
// of the Stop selected. If its context ends, it returns an Interrupted stop and no error.
type Controller struct {
	// Notify, if set, receives the events that do not end a run: Traced, Resolved and Executed.
	Notify func(*Stop)

	session     *session.Session
	breakpoints []*Breakpoint
	lastID      int
	found       map[siteKey]siteResult
	installed   installed
	backlog     []pendingEvent
	exit        *Stop
}

// New returns the Controller of a session. It does not touch the process.
func New(s *session.Session) *Controller {
	return &Controller{session: s, found: map[siteKey]siteResult{}}
}

// Ended returns an error that says how the process ended, or nil if it has not.
func (c *Controller) Ended() error {
	if c.exit == nil {
		return nil
	}
	hint := ""
	if c.session.Relaunch != nil {
		hint = "; `restart` starts it again"
	}
	if c.exit.Signal != 0 {
		return fault.Failed.Errorf("the process has exited, killed by %s%s", SignalName(c.exit.Signal), hint)
	}
	return fault.Failed.Errorf("the process has exited with status %d%s", c.exit.ExitCode, hint)
}

func (c *Controller) runner() backend.Runner { return c.session.Target.Runner }

func (c *Controller) checkLive() error {
	switch target := c.session.Target; {
	case target.Nonblocking:
		return backend.NeedsStop("running, stepping or a breakpoint")
	case target.Runner != nil:
		return nil
	case target.Registers == nil:
		return fault.Unsupported.Errorf("tlv only reads a %s target: it cannot run it, step it or stop it at breakpoints", target.Arch().Name)
	}
	return fault.Unsupported.Errorf("a core cannot run or stop at breakpoints: that takes `tlv attach` or `tlv exec`")
}

// pause checks that there is a process, stops it, and refreshes the session.
func (c *Controller) pause(ctx context.Context) error {
	if err := errors.Join(c.checkLive(), c.Ended()); err != nil {
		return err
	}
	if err := c.session.Target.Pauser.Pause(ctx); err != nil {
		return err
	}
	return c.session.Refresh()
}

// Continue runs all threads until a breakpoint, a watchpoint, a fatal signal or the exit.
func (c *Controller) Continue(ctx context.Context) (*Stop, error) {
	return c.withBreakpoints(ctx, func() (*Stop, error) { return c.await(ctx, nil) })
}

// Start runs a program that tlv launched as far as main, from the beginning if it has run before.
func (c *Controller) Start(ctx context.Context) (*Stop, error) {
	if err := c.Rewind(); err != nil {
		return nil, err
	}
	main, err := c.mainSite()
	if err != nil {
		return nil, err
	}
	return c.withBreakpoints(ctx, func() (*Stop, error) {
		return c.await(ctx, &runGoal{addresses: []uint64{main.Address}, reached: func(event backend.Stop) (*Stop, error) {
			return main.stop(Started, event.Thread), nil
		}})
	})
}

// Rewind is like Restart, but keeps a process that has not run yet.
func (c *Controller) Rewind() error {
	if !c.installed.everRan {
		return c.checkLaunched()
	}
	return c.Restart()
}

func (c *Controller) checkLaunched() error {
	if err := c.checkLive(); err != nil || c.session.Relaunch != nil {
		return err
	}
	return fault.Unsupported.Errorf("only a program that `tlv exec` launched can be started; `continue` runs this one on")
}

// Restart kills a process that tlv launched, and leaves a new one stopped at its entry point.
// Breakpoints and watchpoints carry over, with their counts at zero.
func (c *Controller) Restart() error {
	if err := c.checkLaunched(); err != nil {
		return err
	}
	s := c.session
	oldMain := s.Threads()[0].ID
	target, err := s.Relaunch()
	if err != nil {
		if c.exit == nil {
			c.exit = &Stop{Reason: Exited, Signal: sigKill}
		}
		return err
	}
	s.Target, c.exit, c.backlog, c.installed = target, nil, nil, installed{}
	s.Select(0)
	if err := s.Refresh(); err != nil {
		return err
	}
	for _, b := range c.breakpoints {
		b.Hits = 0
	}
	c.carryOver(oldMain)
	return c.resolveAll()
}

// withBreakpoints installs the breakpoints for one run, and removes them however it ends.
func (c *Controller) withBreakpoints(ctx context.Context, run func() (*Stop, error)) (*Stop, error) {
	if err := c.pause(ctx); err != nil {
		return nil, err
	}
	// An interruption must stop the process, but not the handling of an earlier hit.
	// Only handling that goes on and on, as in a script's endless printer, is cut short.
	handling, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), monitor.ErrBriefly) {
			time.AfterFunc(time.Second, cutShort)
		}
	})()
	defer c.session.Monitor.Watch(handling)()
	selected := c.session.Thread
	c.installed.everRan = true
	var stop *Stop
	err := c.install()
	if err == nil {
		stop, err = run()
	}
	if err := errors.Join(err, c.uninstall()); err != nil {
		return nil, err
	}
	if stop.Reason == Exited {
		return stop, nil
	}
	if stop.Reason == Interrupted {
		stop.Thread.ID = selected
	}
	return stop, c.selectStop(stop)
}
