package storage

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// A keyRecord is one thread's value for one key, or why the thread's keys cannot be read.
type keyRecord struct {
	Thread     int                     `json:"thread"`
	Labels     map[string]*render.Node `json:"labels,omitempty"`
	Key        *uint32                 `json:"key,omitempty"`
	Value      view.Hex                `json:"value,omitempty"`
	Destructor string                  `json:"destructor,omitempty"`
	Module     string                  `json:"module,omitempty"` // of the destructor
	Note       string                  `json:"note,omitempty"`
	Error      *view.Error             `json:"error,omitempty"`

	row view.ThreadRow
}

type keyList struct {
	labels  []string
	records []keyRecord
}

func runKeys(c *command.Call) error {
	library := c.Session.Target.CLibrary
	if library == nil {
		return fault.Unsupported.Errorf("tlv cannot read the pthread keys of this kind of target")
	}
	list := &keyList{}
	for _, label := range c.Session.Labels {
		list.labels = append(list.labels, label.Name)
	}
	var failure error
	err := c.EachScope(func(scope *session.Scope) error {
		keys, err := library.Keys(scope.Thread.ID)
		if errors.Is(err, fault.NotAllocated) || err == nil && len(keys) == 0 {
			return nil
		}
		row := view.RowOf(scope)
		record := keyRecord{Thread: scope.Thread.ID, Labels: row.LabelMap(list.labels), Error: view.ErrorOf(err), row: row}
		if err != nil {
			list.records, failure = append(list.records, record), cmp.Or(failure, err)
			return nil
		}
		for _, key := range keys {
			list.records = append(list.records, record.with(scope, key))
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.Show(list)
	return command.Shown(failure)
}

func (r keyRecord) with(scope *session.Scope, key backend.Key) keyRecord {
	r.Key, r.Value, r.Note = &key.Number, view.Hex(key.Value), key.Note
	if r.Note == "" && scope.TLSOwner() != 0 {
		r.Note = program.SharedTLS
	}
	if key.Destructor != 0 {
		r.Destructor = cmp.Or(scope.Session.Symbolize(key.Destructor), view.Hex(key.Destructor).String())
		if m := scope.Session.ModuleAt(key.Destructor); m != nil {
			r.Module = m.Label
		}
	}
	return r
}

func (l *keyList) JSON(r *view.Records) { view.AddAll(r, l.records) }

func (l *keyList) Text(p *view.Page) {
	if len(l.records) == 0 {
		p.Linef("no key has a value")
		return
	}
	var rows [][]view.Cell
	for _, r := range l.records {
		if r.Error != nil {
			p.Errorf("thread %d: %s", r.Thread, r.Error.Message)
			continue
		}
		value := view.Cell{Text: r.Value.String()}
		if r.Note != "" {
			value = view.Cell{Text: value.Text + " (" + r.Note + ")", Style: view.Caveat}
		}
		row := append(r.row.Cells(), view.Cell{Text: strconv.Itoa(int(*r.Key))}, value)
		rows = append(rows, append(row, view.Cells(cmp.Or(r.Destructor, "-"), cmp.Or(r.Module, "-"))...))
	}
	p.Table(append(view.ThreadHeading(l.labels), "KEY", "VALUE", "DESTRUCTOR", "MODULE"), rows)
}
