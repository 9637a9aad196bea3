package running

import (
	"fmt"
	"strings"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/view"
)

// A stopRecord has one of Stop and Event: an event does not end the run.
type stopRecord struct {
	Stop       control.Reason `json:"stop,omitempty"`
	Event      control.Reason `json:"event,omitempty"`
	Breakpoint int            `json:"breakpoint,omitempty"`
	Thread     int            `json:"thread"`
	*view.Frame

	Expr     string        `json:"expr,omitempty"`
	Address  view.Hex      `json:"address,omitempty"`
	Owner    int           `json:"owner,omitempty"`
	Old      *render.Node  `json:"old,omitempty"`
	New      *render.Node  `json:"new,omitempty"`
	Values   []view.Record `json:"values,omitempty"`
	Returned *render.Node  `json:"returned,omitempty"`
	Unwound  bool          `json:"unwound,omitempty"`

	Signal       string      `json:"signal,omitempty"`
	Status       *int        `json:"status,omitempty"`
	ExitedThread int         `json:"exited_thread,omitempty"`
	Error        *view.Error `json:"error,omitempty"`

	stop *control.Stop
}

func resultOf(stop *control.Stop) view.Result {
	if stop.Reason == control.Resolved {
		return recordOfBreakpoint(stop.Breakpoint)
	}
	record := stopRecord{Stop: stop.Reason, Thread: stop.Thread.ID, Unwound: stop.Unwound, ExitedThread: stop.ExitedThread, stop: stop}
	if stop.Reason == control.Traced || stop.Reason == control.Executed {
		record.Stop, record.Event = "", stop.Reason
	}
	if stop.Reason != control.Exited && stop.Reason != control.Executed {
		record.Frame = new(view.FrameOf(stop.Place))
	}
	if stop.Breakpoint != nil {
		record.Breakpoint = stop.Breakpoint.ID
	}
	if w := stop.Write; w != nil {
		record.Expr, record.Address, record.Owner, record.Old, record.New = w.New.Expr, view.Hex(w.Address), w.Owner.ID, w.Old.Node, w.New.Node
	}
	for _, reading := range stop.Values {
		record.Values = append(record.Values, view.RecordOf(reading))
	}
	if stop.Returned != nil {
		record.Returned = stop.Returned.Node
	}
	if stop.Signal != 0 {
		record.Signal = control.SignalName(stop.Signal)
	} else if stop.Reason == control.Exited {
		record.Status = &stop.ExitCode
	}
	record.Error = view.ErrorOf(conditionFailure(stop))
	return record
}

func conditionFailure(stop *control.Stop) error {
	if stop.ConditionErr == nil {
		return nil
	}
	return fmt.Errorf("stopped because the condition %s failed: %w", stop.Breakpoint.Condition.Text, stop.ConditionErr)
}

func (s stopRecord) JSON(r *view.Records) { r.Add(s) }

func (s stopRecord) Text(p *view.Page) {
	switch s.stop.Reason {
	case control.Exited:
		if s.Signal != "" {
			p.Linef("Process %d was killed by %s", s.Thread, s.Signal)
		} else {
			p.Linef("Process %d exited with status %d", s.Thread, *s.Status)
		}
	case control.Executed:
		p.Linef("Process %d is running a new program", s.Thread)
	case control.Traced:
		var values []string
		for _, reading := range s.stop.Values {
			values = append(values, reading.Title()+" = "+view.CellOf(reading).Text)
		}
		p.Linef("%s", strings.TrimSuffix(s.headline()+": "+strings.Join(values, ", "), ": "))
	default:
		p.Styledf(view.Bold, "%s", s.headline())
		s.showDetails(p)
	}
}

func (s stopRecord) headline() string {
	where := s.Where()
	if s.Line == 0 {
		where += " at " + s.PC.String()
	}
	why := "Stopped"
	switch stop := s.stop; {
	case stop.Breakpoint != nil:
		why = fmt.Sprintf("%s %d", capitalized(string(stop.Breakpoint.Kind)), s.Breakpoint)
	case stop.Reason == control.Signalled:
		why = "Fatal signal " + s.Signal
	case stop.Reason == control.Interrupted:
		why = "Interrupted"
	case stop.Reason == control.ThreadExited:
		why = fmt.Sprintf("Thread %d exited during the step", s.ExitedThread)
	case stop.Unwound:
		why = "Unwound by an exception or longjmp"
	}
	return fmt.Sprintf("%s: %s in %s", why, view.DescribeThread(s.stop.Thread), where)
}

func (s stopRecord) showDetails(p *view.Page) {
	if w := s.stop.Write; w != nil {
		name := w.New.Expr
		if s.Owner != 0 && s.Owner != s.Thread {
			name += " of " + view.DescribeThread(w.Owner)
		}
		p.Linef("  %s: %s -> %s", name, view.CellOf(w.Old).Text, view.CellOf(w.New).Text)
	}
	if s.Returned != nil {
		p.Value("  returned ", *s.stop.Returned)
	}
	if s.Error != nil {
		p.Errorf("error: %s [%s]", s.Error.Message, s.Error.Code)
	}
}
