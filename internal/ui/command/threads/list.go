package threads

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/debugger/control"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type threadRecord struct {
	Thread   int                     `json:"thread"`
	InnerID  int                     `json:"ns_tid,omitempty"`
	Name     string                  `json:"name,omitempty"`
	Labels   map[string]*render.Node `json:"labels,omitempty"`
	Selected bool                    `json:"selected,omitempty"`
	Signal   int                     `json:"signal,omitempty"`
	Pointer  *view.Hex               `json:"thread_pointer,omitempty"`
	Note     string                  `json:"note,omitempty"`
	*view.Frame
	// Program is the innermost frame of the program's own code.
	Program *view.Frame `json:"program,omitempty"`

	trace stack.Trace
	row   view.ThreadRow
}

type threadList struct {
	labels  []string
	records []threadRecord
}

func runThreads(c *command.Call) error {
	list := &threadList{labels: c.Session.LabelNames()}
	err := c.EachScope(func(scope *session.Scope) error {
		thread, r := scope.Thread, view.RowOf(scope)
		record := threadRecord{
			Thread: thread.ID, InnerID: thread.InnerID, Name: thread.Name, Labels: r.LabelMap(list.labels),
			Selected: thread.ID == c.Session.Thread, Signal: thread.Signal, row: r,
		}
		if registers, err := scope.Registers(); err == nil {
			record.Frame = new(view.FrameAt(registers.PC(), c.Session.Stacks.DescribeQuickly(thread.ID, registers.PC())))
			record.trace = c.Session.Stacks.TraceToOwn(thread.ID)
		}
		notes := []string{thread.Note}
		if thread.Signal != 0 {
			notes = append(notes, "got "+control.SignalName(thread.Signal))
		}
		pointer, err := c.Session.Target.ThreadPointer(thread.ID)
		if err == nil {
			record.Pointer = new(view.Hex(pointer.Value))
		}
		switch {
		case err != nil && thread.Note == "":
			notes = append(notes, err.Error())
		case pointer.Recovered:
			notes = append(notes, "thread pointer recovered from memory")
		case pointer.Owner != 0:
			notes = append(notes, fmt.Sprintf("shares the TLS of thread %d", pointer.Owner))
		}
		record.Note = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
		list.records = append(list.records, record)
		return nil
	})
	if err != nil {
		return err
	}
	// Naming the callers may have to load DWARF, which must not lengthen the pause.
	return c.AfterPause(func() error {
		for i, record := range list.records {
			if own, found := c.Session.Stacks.Own(record.trace, 0, true); found {
				list.records[i].Program = new(view.FrameOf(own))
			}
		}
		c.Show(list)
		return c.Context.Err()
	})
}

// place leaves out the file's folder, to keep the table narrow.
func (r threadRecord) place() string {
	if r.Frame == nil {
		return "-"
	}
	short := *cmp.Or(r.Program, r.Frame)
	short.File = path.Base(short.File)
	text := short.Where()
	if short.Guessed {
		text += " (guessed)"
	}
	if short.PC != r.PC {
		text += " (in " + cmp.Or(r.Function, r.Module, "??") + ")"
	}
	return text
}

func (l *threadList) JSON(r *view.Records) { view.AddAll(r, l.records) }

func (l *threadList) Text(p *view.Page) {
	var rows [][]view.Cell
	anyNote := ""
	anyPlace := slices.ContainsFunc(l.records, func(r threadRecord) bool { return r.Frame != nil })
	for _, record := range l.records {
		cells := append(view.Cells(" "), record.row.Cells()...)
		if record.Selected {
			cells[0].Text = "*"
		}
		pointer := "-"
		if record.Pointer != nil {
			pointer = record.Pointer.String()
		}
		cells = append(cells, view.Cell{Text: pointer})
		if anyPlace {
			cells = append(cells, view.Cell{Text: record.place()})
		}
		rows = append(rows, append(cells, view.Cell{Text: record.Note, Style: view.Caveat}))
		anyNote = cmp.Or(anyNote, record.Note)
	}
	header := slices.Concat([]string{" "}, view.ThreadHeading(l.labels), []string{"THREAD POINTER"})
	if anyPlace {
		header = append(header, "WHERE")
	}
	if anyNote != "" {
		header = append(header, "NOTE")
	}
	p.Table(header, rows)
}
