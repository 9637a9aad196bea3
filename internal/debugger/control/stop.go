package control

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/target/backend"
)

// Reason says why a run ended, or what Notify reports.
type Reason string

// The reasons.
const (
	AtBreakpoint Reason = "breakpoint"
	AtWatchpoint Reason = "watchpoint"
	Stepped      Reason = "step"
	Started      Reason = "start"
	Signalled    Reason = "signal" // which kills the process when it continues
	Interrupted  Reason = "interrupted"
	ThreadExited Reason = "thread-exited" // the one that was being stepped
	Exited       Reason = "exited"

	Traced   Reason = "trace"
	Resolved Reason = "resolved" // a pending breakpoint has been found in a new module
	Executed Reason = "exec"     // the process runs another program now
)

// Stop is an event in a process. It can be shown without the target.
type Stop struct {
	Reason Reason
	Thread backend.Thread
	// Place is where the thread is. It is not set for Exited, Resolved and Executed.
	Place stack.Frame
	// Breakpoint is the breakpoint, tracepoint or watchpoint concerned.
	Breakpoint *Breakpoint
	// ConditionErr means that the breakpoint stopped because its condition could not be evaluated.
	ConditionErr error

	Write *Write // for AtWatchpoint
	// Values are a tracepoint's expressions, or else the function's arguments.
	Values []session.Reading
	// Returned is the result of the function that StepOut left, if it is simple and certain.
	Returned *session.Reading
	// Unwound means that an exception or a longjmp ended the call that was being stepped over.
	Unwound bool

	Signal       int // for Signalled, and for Exited by a signal
	ExitCode     int
	ExitedThread int // for ThreadExited

	frame int // counts the inlined calls at this address that have not begun
	// file and line, if set, choose among the lines that start at this address.
	file string
	line int
}

// Write is what a watchpoint saw.
type Write struct {
	Address uint64
	// Owner is the thread whose copy of a thread-local was written. Its ID is 0 for other memory.
	Owner    backend.Thread
	Old, New session.Reading
}

// focus refreshes the session and selects a thread, or the main one if that has exited.
func (c *Controller) focus(tid int) error {
	s := c.session
	s.Select(0)
	if err := s.Refresh(); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Threads(), func(t backend.Thread) bool { return t.ID == tid }) {
		s.Select(tid)
	}
	return nil
}

// selectStop selects a stop's thread, and fills in its place.
func (c *Controller) selectStop(stop *Stop) error {
	if err := c.enter(stop); err != nil {
		return err
	}
	return c.locate(stop)
}

// enter selects a stop's thread, and makes the stop its innermost frame.
func (c *Controller) enter(stop *Stop) error {
	if err := c.focus(stop.Thread.ID); err != nil {
		return err
	}
	stop.Thread = c.session.Selected()
	frames, err := c.session.Stacks.Physical(stop.Thread.ID, 1)
	if err != nil {
		return err
	}
	c.session.Stacks.SetStop(stack.Stop{Thread: stop.Thread.ID, PC: frames[0].PC, SkippedInlines: stop.frame, File: stop.file, Line: stop.line})
	return nil
}

func (c *Controller) locate(stop *Stop) error {
	frame, err := c.session.Stacks.Frame(stop.Thread.ID, 0)
	if err == nil {
		stop.Place = *frame
	}
	return err
}

func (c *Controller) notify(stop *Stop) {
	if c.Notify != nil {
		c.Notify(stop)
	}
}

const sigKill = 9

// SignalName returns the name of one of Linux's signals, whatever the host calls it.
func SignalName(signal int) string {
	names := []string{
		"HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT",
		"CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
	}
	if signal < 1 || signal > len(names) {
		return fmt.Sprintf("signal %d", signal)
	}
	return "SIG" + names[signal-1]
}
