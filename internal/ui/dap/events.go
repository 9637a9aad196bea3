package dap

import (
	"fmt"
	"strings"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/view"
)

func (s *Server) logf(format string, args ...any) {
	s.editor.output("console", render.Escape(fmt.Sprintf(format, args...))+"\n")
}

// reportStopped tells the editor that all threads have stopped, with the focus on the selected one.
func (s *Server) reportStopped(body protocol.StoppedEventBody) {
	s.running, s.runMethod = false, nil
	body.ThreadId, body.AllThreadsStopped = s.session.Thread, true
	s.editor.event("stopped", body)
}

// reportFailure ends a run that went wrong. A target that cannot be stopped has gone.
func (s *Server) reportFailure(err error) {
	message := view.ErrorOf(err).Message
	s.logf("error: %s", message)
	if !s.console.Snapshot.Running() && s.session.Refresh() == nil {
		s.reportStopped(protocol.StoppedEventBody{Reason: "exception", Description: "Cannot run", Text: message})
		return
	}
	s.running, s.runMethod = false, nil
	s.terminated()
}

func (s *Server) reportCore() {
	if signal := s.session.Selected().Signal; signal != 0 {
		s.reportStopped(signalStop(signal))
	} else {
		s.reportStopped(protocol.StoppedEventBody{Reason: "entry"})
	}
}

func signalStop(signal int) protocol.StoppedEventBody {
	name := control.SignalName(signal)
	return protocol.StoppedEventBody{Reason: "exception", Description: "Stopped by " + name, Text: name}
}

func (s *Server) reportStop(stop *control.Stop) {
	body := protocol.StoppedEventBody{Reason: "step"}
	switch stop.Reason {
	case control.Exited:
		s.reportExit(stop)
		return
	case control.AtBreakpoint:
		body.Reason = "breakpoint"
		if s.isFunctionBreakpoint(stop.Breakpoint) {
			body.Reason = "function breakpoint"
		}
	case control.AtWatchpoint:
		body.Reason, body.Text = "data breakpoint", describeWrite(stop)
		s.logf("%s", body.Text)
	case control.Signalled:
		body = signalStop(stop.Signal)
	case control.ThreadExited:
		body.Reason, body.Description = "pause", fmt.Sprintf("Thread %d has exited", stop.ExitedThread)
	case control.Interrupted:
		body.Reason = "pause"
	}
	if stop.Breakpoint != nil {
		body.HitBreakpointIds = []int{stop.Breakpoint.ID}
	}
	if stop.ConditionErr != nil {
		s.logf("the condition %s cannot be evaluated: %v", stop.Breakpoint.Condition.Text, stop.ConditionErr)
	}
	if stop.Returned != nil {
		s.logf("returned %s", textOf(*stop.Returned))
	}
	s.reportStopped(body)
}

func describeWrite(stop *control.Stop) string {
	write, what := stop.Write, strings.TrimPrefix(stop.Breakpoint.Location, "::")
	if owner := write.Owner.ID; owner != 0 && owner != stop.Thread.ID {
		what = fmt.Sprintf("thread %d's %s", owner, what)
	}
	return fmt.Sprintf("thread %d wrote %s: %s -> %s", stop.Thread.ID, what, textOf(write.Old), textOf(write.New))
}

func (s *Server) reportExit(stop *control.Stop) {
	s.running, s.runMethod = false, nil
	code := stop.ExitCode
	if stop.Signal != 0 {
		code = 128 + stop.Signal // as a shell has it
		s.logf("the process was killed by %s", control.SignalName(stop.Signal))
	}
	s.editor.event("exited", protocol.ExitedEventBody{ExitCode: code})
	s.terminated()
}

// notify reports what happens in the middle of a run.
func (s *Server) notify(event *control.Stop) {
	switch event.Reason {
	case control.Traced:
		s.editor.outputOrDrop("console", render.Escape(s.logMessage(event))+"\n")
	case control.Resolved:
		s.syncBreakpoints()
	case control.Executed:
		s.logf("process %d runs another program now", event.Thread.ID)
	}
}

// invalidate makes the editor ask again for what a command or an assignment may have changed.
func (s *Server) invalidate(areas ...protocol.InvalidatedAreas) {
	if s.client.SupportsInvalidatedEvent {
		s.afterResponse = func() { s.editor.event("invalidated", protocol.InvalidatedEventBody{Areas: areas}) }
	}
}
