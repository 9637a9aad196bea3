// Package dap serves the Debug Adapter Protocol, through which editors drive tlv.
//
// A session is not safe for concurrent use, so one goroutine handles the requests and also runs
// the target. While the target runs, a second goroutine takes the requests: it answers those
// that need no target, and interrupts the run for the others. Reading and writing have goroutines of
// their own, so the target never waits for the editor, nor the editor's cancel for the target.
package dap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync/atomic"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/spool"
)

// Server debugs one target for one editor.
type Server struct {
	// Defaults apply where the editor's configuration says nothing.
	Defaults open.Options
	// Commands run once the target is open, before the configuration's own.
	Commands []string
	// Abandon ends the program. It is the last resort, once the target is closed, if a request will not end.
	Abandon func()

	ctx     context.Context // ends when the editor has gone, or tlv is to end
	hangUp  context.CancelFunc
	inbox   *inbox
	request context.Context // of the one that is being handled
	editor  *sender
	client  client
	// afterResponse, if set, runs once the current request has had its response.
	afterResponse func()

	session     *session.Session
	control     *control.Controller
	console     *command.Interpreter
	closer      atomic.Pointer[func() error]
	closing     atomic.Bool
	breakpoints map[group][]*breakpoint
	recorded    map[string]string // the debug information's name for each path shown to the editor
	runState
	threadList    []protocol.Thread // as last shown
	frames        handles[frameID]
	variableLists handles[*variableList]
}

// A requiredState is the state of the target that a request can be handled in.
type requiredState int

const (
	anyState requiredState = iota // a run is interrupted for it
	opened                        // the same, once there is a target
	stopped
)

type handler struct {
	requiredState requiredState
	handle        func(*Server, json.RawMessage) (any, error)
}

var handlers = map[string]handler{
	"initialize":        {anyState, typed((*Server).initialize)},
	"launch":            {anyState, typed((*Server).launch)},
	"attach":            {anyState, typed((*Server).attach)},
	"configurationDone": {opened, typed((*Server).configurationDone)},
	"restart":           {opened, typed((*Server).restart)},
	"terminate":         {anyState, typed((*Server).terminate)},
	"disconnect":        {anyState, typed((*Server).disconnect)},

	"setBreakpoints":          {opened, typed((*Server).setSourceBreakpoints)},
	"setFunctionBreakpoints":  {opened, typed((*Server).setFunctionBreakpoints)},
	"setDataBreakpoints":      {opened, typed((*Server).setDataBreakpoints)},
	"setExceptionBreakpoints": {opened, typed((*Server).setExceptionBreakpoints)},
	"dataBreakpointInfo":      {opened, typed((*Server).dataBreakpointInfo)},

	"pause":    {opened, typed((*Server).pause)},
	"continue": {opened, typed((*Server).resume)},
	"next":     {stopped, typed(stepper((*control.Controller).Next))},
	"stepIn":   {stopped, typed(stepper((*control.Controller).Step))},
	"stepOut":  {stopped, typed((*Server).stepOut)},

	"threads":     {anyState, typed((*Server).threads)},
	"stackTrace":  {stopped, typed((*Server).stackTrace)},
	"scopes":      {stopped, typed((*Server).scopes)},
	"variables":   {stopped, typed((*Server).variables)},
	"setVariable": {stopped, typed((*Server).setVariable)},
	"evaluate":    {stopped, typed((*Server).evaluate)},
	"completions": {stopped, typed((*Server).completions)},
	"readMemory":  {stopped, typed((*Server).readMemory)},
}

var errRunning = fault.Failed.Errorf("the process is running; pause it first")

// Serve answers requests until the editor disconnects or goes away, or ctx ends. Then it
// closes the target. It may leave a read of from pending.
func (s *Server) Serve(ctx context.Context, from io.Reader, to io.Writer) (err error) {
	s.ctx, s.hangUp = context.WithCancel(ctx)
	defer s.hangUp()
	s.editor, s.inbox = &sender{to: spool.New(to, s.hangUp)}, newInbox()
	defer s.editor.flush(ctx)
	s.breakpoints, s.recorded = map[group][]*breakpoint{}, map[string]string{}
	s.Defaults.Monitor = monitor.New(warnings{s.editor})
	defer s.Defaults.Monitor.Watch(s.ctx)()
	defer func() { err = errors.Join(err, s.Close()) }()

	unreadable := make(chan error, 1)
	go s.read(from, unreadable)
	for s.ctx.Err() == nil {
		if r := s.nextRequest(); r != nil {
			s.handle(r)
		}
	}
	select {
	case err = <-unreadable:
	default:
	}
	return err
}

// Close closes the target. Another goroutine may call it as a last resort.
func (s *Server) Close() error {
	if closer := s.closer.Load(); closer != nil {
		s.closing.Store(true)
		defer s.closing.Store(false)
		return (*closer)()
	}
	return nil
}

// nextRequest waits for a request, and runs the target meanwhile if it is to run. It may return nil.
func (s *Server) nextRequest() *request {
	if s.runMethod != nil {
		return s.run()
	}
	return s.receive(s.ctx)
}

func (s *Server) receive(ctx context.Context) *request {
	select {
	case r, open := <-s.inbox.queue:
		if !open {
			s.hangUp()
		}
		return r
	case <-ctx.Done():
		return nil
	}
}

func (s *Server) handle(r *request) {
	var body any
	h, err := handlerFor(r)
	if err == nil {
		err = cmp.Or(r.ctx.Err(), s.check(h.requiredState))
	}
	if err == nil {
		s.request = r.ctx
		restore := s.Defaults.Monitor.Watch(r.ctx)
		body, err = h.handle(s, r.Arguments)
		restore()
		if r.ctx.Err() != nil && s.session != nil {
			s.session.Stacks.Forget() // they may lack what was being loaded
		}
	}
	s.respond(r, body, err)
	if afterResponse := s.afterResponse; afterResponse != nil {
		s.afterResponse = nil
		afterResponse()
	}
}

func handlerFor(r *request) (handler, error) {
	h, known := handlers[r.Command]
	if r.malformed == nil && !known {
		return h, fault.Unsupported.Errorf("tlv does not support the request %q", r.Command)
	}
	return h, r.malformed
}

func (s *Server) check(n requiredState) error {
	switch {
	case n == anyState:
		return nil
	case s.session == nil:
		return fault.Failed.Errorf("there is no target; launch or attach first")
	case n == opened:
		return nil
	case s.control.Ended() != nil:
		return s.control.Ended()
	case s.running || s.console.Snapshot.Running():
		return errRunning
	}
	return nil
}
