package triage

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/debugger/crash"
	"github.com/tlv/tlv/internal/debugger/exception"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type signalRecord struct {
	Signal  string        `json:"signal,omitempty"`
	Code    string        `json:"code,omitempty"`
	Reason  string        `json:"reason,omitempty"`
	Address *view.Hex     `json:"address,omitempty"`
	Sender  *senderRecord `json:"sender,omitempty"`
}

type senderRecord struct {
	PID    int    `json:"pid"`
	UID    uint32 `json:"uid"`
	Itself bool   `json:"self,omitempty"`
}

func recordOfSignal(s crash.Signal) signalRecord {
	record := signalRecord{Code: s.Code, Reason: s.Reason, Address: (*view.Hex)(s.Address), Sender: (*senderRecord)(s.Sender)}
	if s.Number != 0 {
		record.Signal = control.SignalName(s.Number)
	}
	return record
}

func (s signalRecord) String() string {
	text := s.Signal
	if s.Address != nil {
		text += " at " + s.Address.String()
	}
	switch {
	case s.Reason != "":
		text += " (" + s.Reason + ")"
	case s.Sender == nil:
	case s.Sender.Itself:
		text += " from its own process"
	case s.Sender.PID == 0:
		text += fmt.Sprintf(" from a process outside its PID namespace, of user %d", s.Sender.UID)
	default:
		text += fmt.Sprintf(" from process %d of user %d", s.Sender.PID, s.Sender.UID)
	}
	return text
}

type crashRecord struct {
	Thread int                     `json:"thread"`
	Name   string                  `json:"name,omitempty"`
	Labels map[string]*render.Node `json:"labels,omitempty"`
	signalRecord
	// Original is the signal whose handler raised this one. It is empty if that is not known.
	Original *signalRecord `json:"original,omitempty"`
	Cause    crash.Cause   `json:"cause,omitempty"`
	// Frame is the first of the program's own code, and FrameNumber its number in `stack`.
	Frame        *view.Frame     `json:"frame,omitempty"`
	FrameNumber  *int            `json:"frame_number,omitempty"`
	Innermost    *view.Frame     `json:"innermost,omitempty"`
	Message      string          `json:"message,omitempty"`
	MessageError *view.Error     `json:"message_error,omitempty"`
	Exception    *render.Node    `json:"exception,omitempty"`
	State        exception.State `json:"state,omitempty"`

	thread backend.Thread
}

// noCrash is the result if no thread has a fatal signal. It has no record.
type noCrash struct{}

func (noCrash) JSON(*view.Records) {}
func (noCrash) Text(p *view.Page)  { p.Linef("(no thread got a fatal signal)") }

func runCrash(c *command.Call) error {
	if c.Session.Target.Nonblocking {
		return backend.NeedsStop("reading a signal")
	}
	records, err := crashes(c.Session, false)
	if err == nil && len(records) == 0 {
		c.Show(noCrash{})
	}
	for _, record := range records {
		c.Show(record)
	}
	return err
}

// Banner shows why the process of a core died. Unlike the command, it waits for no large debug information.
func Banner(in *command.Interpreter) {
	if in.Session.Target.Pauser != nil {
		return
	}
	records, _ := crashes(in.Session, true) // it fails only if the user interrupts
	for _, record := range records {
		in.Show(record)
	}
}

func crashes(s *session.Session, quick bool) (records []*crashRecord, err error) {
	for _, thread := range s.Threads() {
		if thread.Signal == 0 {
			continue
		}
		scope := s.In(thread)
		report, err := crash.Explain(scope, quick)
		if err != nil {
			return nil, err
		}
		record := recordOfCrash(scope, report)
		record.locate(s, report, quick)
		records = append(records, record)
	}
	return records, s.Monitor.Context().Err()
}

func recordOfCrash(scope *session.Scope, report *crash.Report) *crashRecord {
	r := &crashRecord{
		Thread: scope.Thread.ID, Name: scope.Thread.Name, Labels: view.RowOf(scope).LabelMap(scope.Session.LabelNames()),
		signalRecord: recordOfSignal(report.Signal), Cause: report.Cause,
		Message: report.Message, MessageError: view.ErrorOf(report.MessageErr), thread: scope.Thread,
	}
	if report.InHandler {
		r.Original = new(recordOfSignal(report.Original))
		r.Address = r.Original.Address
	}
	if report.ExceptionErr != nil {
		r.Exception = &render.Node{Kind: render.Error, Err: report.ExceptionErr}
	} else if len(report.Exceptions) > 0 {
		newest := readException(scope, report.Exceptions[0])
		r.Exception, r.State = newest.Exception, newest.State
	}
	return r
}

// locate names the frames. Their numbers count inlined calls, and so need the debug information of every frame before.
func (r *crashRecord) locate(s *session.Session, report *crash.Report, quick bool) {
	if len(report.Trace.Physical) == 0 {
		return
	}
	pc := report.Trace.Physical[report.Skipped].PC
	own, found := s.Stacks.Own(report.Trace, report.Skipped, quick)
	if !found || own.Physical > report.Skipped {
		r.Innermost = new(view.FrameAt(pc, s.Stacks.DescribeQuickly(r.Thread, pc)))
	}
	if !found {
		return
	}
	r.Frame = new(view.FrameOf(own))
	if quick {
		return
	}
	trace := report.Trace
	trace.Physical = trace.Physical[:own.Physical+1]
	frames, _ := s.Stacks.Expand(trace) // with an error, the number is left out
	if i := slices.IndexFunc(frames, func(f stack.Frame) bool { return f.Physical == own.Physical && f.Depth == own.Depth }); i >= 0 {
		r.FrameNumber = &i
	}
}

func (r *crashRecord) JSON(records *view.Records) { records.Add(r) }

func (r *crashRecord) Text(p *view.Page) {
	who := "T" + view.DescribeThread(r.thread)[1:]
	switch {
	case r.Original == nil:
		p.Styledf(view.Failure, "%s got %s", who, r.signalRecord)
	case r.Original.Signal == "":
		p.Styledf(view.Failure, "%s got %s from the handler of a signal", who, r.Signal)
	default:
		p.Styledf(view.Failure, "%s got %s, whose handler raised %s", who, r.Original, r.Signal)
	}
	if r.Innermost != nil {
		p.Linef("  in %s", r.Innermost.Where())
	}
	if r.Frame != nil {
		p.Linef("  %s", r.ownFrame())
	}
	switch r.Cause {
	case crash.StackOverflow:
		p.Linef("  the stack overflowed")
	case crash.RustPanic:
		p.Linef("  in a Rust panic")
	case crash.UncaughtException:
		p.Linef("  uncaught exception %s", describe(r.Exception))
	}
	if r.Message != "" {
		p.Linef("  message: %s", r.Message)
	} else if r.MessageError != nil {
		p.Styledf(view.Caveat, "  its message, if any, cannot be read: %s", r.MessageError.Message)
	}
	switch {
	case r.Exception == nil || r.Cause == crash.UncaughtException:
	case r.State == exception.Handled:
		p.Linef("  while handling %s", describe(r.Exception))
	case r.State == exception.Thrown:
		p.Linef("  while throwing %s", describe(r.Exception))
	default:
		p.Styledf(view.Caveat, "  its exception, if any, cannot be read: %v", r.Exception.Err)
	}
}

func (r *crashRecord) ownFrame() string {
	text := "in " + r.Frame.Where()
	if r.Innermost != nil {
		text = "called from " + r.Frame.Where()
	}
	if r.FrameNumber != nil {
		text += fmt.Sprintf(" (frame %d)", *r.FrameNumber)
	}
	if r.Frame.Guessed {
		text += " (guessed)"
	}
	return text
}
