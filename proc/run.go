package proc

import (
	"cmp"
	"context"
	"io"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/ui/view"
)

// Stop tells why [Target.Continue] returned.
type Stop struct {
	// Reason is "breakpoint", "watchpoint", "signal" (one that kills the process when it
	// continues), "interrupted" or "exited". Later versions may add others.
	Reason string
	// Thread is the one that stopped. It is nil after an exit.
	Thread *Thread
	// Breakpoint is the id of the breakpoint or watchpoint that was hit, or 0.
	Breakpoint int
	// Signal is the number that Linux has for the fatal signal, or 0.
	Signal   int
	ExitCode int
}

// Break sets a breakpoint at FUNCTION, FILE:LINE or *ADDRESS, and returns its id, which the
// condition and clear commands take. A location that no loaded module has gives a warning,
// and waits for a library that has it.
func (t *Target) Break(location string) (id int, err error) {
	if err := cmp.Or(t.interpreter.Snapshot.Once(), t.refresh()); err != nil {
		return 0, err
	}
	breakpoint, err := t.interpreter.Control.Add(control.Request{Kind: control.Break, Location: location})
	if err != nil {
		return 0, err
	}
	if breakpoint.Pending() {
		t.session.Monitor.Warnf("no loaded module has %s; the breakpoint waits for one that does", location)
	}
	return breakpoint.ID, nil
}

// Continue runs a live process until it hits a breakpoint, gets a fatal signal or exits, or
// until ctx ends. It returns with every thread stopped.
func (t *Target) Continue(ctx context.Context) (Stop, error) {
	if t.closed {
		return Stop{}, errClosed
	}
	var stop *control.Stop
	// A tracepoint that a command has set would print at each hit, so discard that output.
	err := t.interpreter.Capture(view.NewRecords(io.Discard), func() (err error) {
		stop, err = t.interpreter.Control.Continue(ctx)
		return err
	})
	if err != nil {
		return Stop{}, err
	}
	result := Stop{Reason: string(stop.Reason), Signal: stop.Signal, ExitCode: stop.ExitCode}
	if stop.Reason != control.Exited {
		result.Thread = &Thread{t, stop.Thread}
	}
	if stop.Breakpoint != nil {
		result.Breakpoint = stop.Breakpoint.ID
	}
	return result, stop.ConditionErr
}
