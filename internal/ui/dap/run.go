package dap

import (
	"context"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/control"
)

// A runMethod is a way to run the process.
type runMethod func(*control.Controller, context.Context) (*control.Stop, error)

type runState struct {
	stopOnEntry, configured bool
	// running is the state that the editor was told. It stays true while a request interrupts the run.
	running bool
	// runMethod is nil while the target is stopped, and for WebAssembly, which runs by itself.
	runMethod runMethod
	stepping  bool
}

// begin leaves a target that has just been configured stopped or running.
func (s *Server) begin() {
	s.setRunning(nil, false)
	switch {
	case s.session.Target.Pauser == nil:
		s.reportCore()
	case s.stopOnEntry:
		s.halt("entry")
	default:
		if _, err := s.resume(none{}); err != nil {
			s.reportFailure(err)
		}
	}
}

// setRunning forgets all that holds only for the current stop.
func (s *Server) setRunning(m runMethod, stepping bool) {
	s.running, s.runMethod, s.stepping = true, m, stepping
	s.frames.clear()
	s.variableLists.clear()
}

func (s *Server) resume(none) (body protocol.ContinueResponseBody, err error) {
	switch target := s.session.Target; {
	case target.Pauser == nil:
		err = fault.Unsupported.Errorf("a core cannot run")
	case target.Runner == nil:
		err = s.console.Snapshot.Resume()
		if err == nil {
			s.setRunning(nil, false)
		}
	default:
		err = s.control.Ended()
		if err == nil {
			s.setRunning((*control.Controller).Continue, false)
			s.afterResponse = nil // a step that this request cut short need not be reported
		}
	}
	return protocol.ContinueResponseBody{AllThreadsContinued: true}, err
}

// stepper returns the handler that steps by lines in one way, or else by an instruction.
func stepper(byLine runMethod) func(*Server, protocol.NextArguments) (none, error) {
	return func(s *Server, args protocol.NextArguments) (none, error) {
		if args.Granularity == "instruction" {
			return none{}, s.step(args.ThreadId, (*control.Controller).StepInstruction)
		}
		return none{}, s.step(args.ThreadId, byLine)
	}
}

func (s *Server) stepOut(args protocol.StepOutArguments) (none, error) {
	return none{}, s.step(args.ThreadId, (*control.Controller).StepOut)
}

func (s *Server) step(tid int, m runMethod) error {
	if s.session.Target.Runner == nil {
		return fault.Unsupported.Errorf("only a live native process can be stepped")
	}
	if _, err := s.session.FindThread(tid); err != nil {
		return err
	}
	s.session.Select(tid)
	s.setRunning(m, true)
	return nil
}

func (s *Server) pause(args protocol.PauseArguments) (none, error) {
	if _, err := s.session.FindThread(args.ThreadId); err == nil {
		s.session.Select(args.ThreadId)
	}
	s.afterResponse = func() { s.halt("pause") }
	return none{}, nil
}

// halt stops a target that the editor was told is running.
func (s *Server) halt(reason string) {
	if !s.running {
		return
	}
	if err := s.console.Snapshot.Pause(s.ctx); err != nil {
		s.reportFailure(err)
		return
	}
	s.reportStopped(protocol.StoppedEventBody{Reason: reason})
}

// run runs the process until it stops, or a request needs the target. It returns that request.
func (s *Server) run() *request {
	if s.threadList == nil {
		s.listThreads()
	}
	ctx, interrupt := context.WithCancelCause(s.ctx)
	defer interrupt(nil)
	interrupter := make(chan *request, 1)
	go func() {
		r := s.answerDuringRun(ctx)
		interrupter <- r
		if r != nil && r.Command != "pause" && !r.endsTarget() {
			interrupt(monitor.ErrBriefly)
		}
		interrupt(nil)
	}()
	stop, err := s.runMethod(s.control, ctx)
	interrupted := ctx.Err() != nil && (fault.CodeOf(err) == fault.Interrupted || err == nil && stop.Reason == control.Interrupted)
	interrupt(nil)
	r := <-interrupter

	s.editor.reportDropped()
	s.syncBreakpoints()
	switch {
	case interrupted && s.stepping:
		// A restarted step would begin from the thread's new position, so end it.
		s.afterResponse = func() { s.halt("pause") }
	case interrupted:
	case err != nil:
		s.reportFailure(err)
	default:
		s.reportStop(stop)
	}
	return r
}

// answerDuringRun answers requests during a run, without touching the session, until one needs it.
func (s *Server) answerDuringRun(ctx context.Context) *request {
	for {
		r := s.receive(ctx)
		if r == nil {
			return nil
		}
		switch h, err := handlerFor(r); {
		case err != nil:
			s.respond(r, nil, err)
		case r.Command == "threads":
			s.respond(r, protocol.ThreadsResponseBody{Threads: s.threadList}, nil)
		case h.requiredState == stopped:
			s.respond(r, nil, errRunning)
		default:
			return r
		}
	}
}
