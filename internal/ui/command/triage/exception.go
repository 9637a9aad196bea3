package triage

import (
	"cmp"
	"slices"

	"github.com/tlv/tlv/internal/debugger/exception"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type activeException struct {
	Exception *render.Node    `json:"exception"`
	State     exception.State `json:"state,omitempty"`
}

func readException(scope *session.Scope, active exception.Active) activeException {
	node, err := render.Snapshot(active.Value, scope.Session.Limits)
	if err != nil {
		node = &render.Node{Kind: render.Error, Err: err}
	}
	return activeException{node, active.State}
}

// describe writes an exception as C++ programs do: the class, then the message.
func describe(n *render.Node) string {
	if n.Kind != render.Struct || len(n.Children) == 0 {
		return n.Text()
	}
	text := render.Escape(n.Children[0].Literal)
	for i, member := range n.Children[1:] {
		switch {
		case member.Name == "nested" && member.Kind == render.Null:
		case member.Name == "nested":
			text += ", caused by " + describe(member)
		case i == 0:
			text += ": " + member.Text()
		default:
			text += " " + member.Text()
		}
	}
	return text
}

type exceptionRecord struct {
	Thread int                     `json:"thread"`
	Labels map[string]*render.Node `json:"labels,omitempty"`
	*activeException
	Others []activeException `json:"others,omitempty"`
	Error  *view.Error       `json:"error,omitempty"`

	row view.ThreadRow
}

type exceptionList struct {
	labels  []string
	records []exceptionRecord
}

func runException(c *command.Call) error {
	finder, err := exception.NewFinder(c.Session.Program, c.Session.Stacks)
	if err != nil {
		return err
	}
	list := &exceptionList{labels: c.Session.LabelNames()}
	var failed error
	err = c.EachScope(func(scope *session.Scope) error {
		all, err := finder.Of(scope.Env(), scope.Thread.ID)
		row := view.RowOf(scope)
		record := exceptionRecord{Thread: scope.Thread.ID, Labels: row.LabelMap(list.labels), Error: view.ErrorOf(err), row: row}
		var read []activeException
		for _, active := range all {
			read = append(read, readException(scope, active))
		}
		if len(read) > 0 {
			record.activeException, record.Others = &read[0], read[1:]
		} else if err == nil {
			record.activeException = &activeException{}
		}
		list.records, failed = append(list.records, record), cmp.Or(failed, command.Shown(err))
		return c.Context.Err()
	})
	if err != nil {
		return err
	}
	c.Show(list)
	return failed
}

func (l *exceptionList) JSON(r *view.Records) { view.AddAll(r, l.records) }

// Text leaves out the threads that have none, as most do.
func (l *exceptionList) Text(p *view.Page) {
	var rows [][]view.Cell
	for _, record := range l.records {
		if record.Error != nil {
			rows = append(rows, append(record.row.Cells(), view.Cell{Text: "-"}, view.Cell{Text: "<" + record.Error.Message + ">", Style: view.Failure}))
		} else if record.Exception != nil {
			for _, active := range slices.Concat([]activeException{*record.activeException}, record.Others) {
				rows = append(rows, append(record.row.Cells(), view.Cells(string(active.State), describe(active.Exception))...))
			}
		}
	}
	if len(rows) == 0 {
		p.Linef("(no exception is being thrown or handled)")
		return
	}
	p.Table(append(view.ThreadHeading(l.labels), "STATE", "EXCEPTION"), rows)
}
