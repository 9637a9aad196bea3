package names

import (
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Symbol returns gdb's `info symbol`.
func Symbol() *command.Command {
	return &command.Command{Name: "info symbol", Usage: "info symbol ADDRESS", PerThread: true, Run: func(c *command.Call) error {
		return c.EachAddress(func(_ *session.Scope, address uint64) error {
			found, err := symbolAt(c.Session, address)
			if err == nil {
				c.Show(found)
			}
			return err
		})
	}}
}

type symbolRecord struct {
	Address view.Hex `json:"address"`
	Name    string   `json:"name"`
	Offset  uint64   `json:"offset"`
	Module  string   `json:"module,omitempty"`
	Thread  int      `json:"thread,omitempty"` // whose copy of a thread-local it is
}

func symbolAt(s *session.Session, address uint64) (symbolRecord, error) {
	record := symbolRecord{Address: view.Hex(address)}
	if m, symbol, ok := s.SymbolAt(address); ok {
		start := m.Bias + symbol.Value
		record.Name, record.Offset, record.Module = s.Symbolize(start), s.Target.Arch().Offset(address, start), m.Label
		return record, nil
	}
	owner, err := s.Locate(address, s.Threads())
	if err != nil && fault.CodeOf(err) != fault.NoSymbol {
		return record, err
	}
	if owner.Variable == nil {
		return record, fault.NoSymbol.Errorf("no symbol covers %#x; `locate` says what else is there", address)
	}
	record.Name, record.Offset, record.Thread = owner.Variable.Path().String(), owner.Offset, owner.Thread
	if owner.Module != nil {
		record.Module = owner.Module.Label
	}
	return record, nil
}

func (s symbolRecord) JSON(r *view.Records) { r.Add(s) }

func (s symbolRecord) Text(p *view.Page) {
	text := s.Name
	if s.Offset != 0 {
		text += fmt.Sprintf(" + %d", s.Offset)
	}
	if s.Module != "" {
		text += " in " + s.Module
	}
	if s.Thread != 0 {
		text += fmt.Sprintf(", thread %d's copy", s.Thread)
	}
	p.Linef("%s", text)
}

// Mappings returns gdb's `info proc mappings`.
func Mappings() *command.Command {
	return &command.Command{Name: "info proc", Usage: "info proc mappings", Run: runMappings}
}

type mappingRecord struct {
	Start       view.Hex `json:"start"`
	End         view.Hex `json:"end"`
	Size        uint64   `json:"size"`
	Offset      view.Hex `json:"offset"`
	Permissions string   `json:"permissions"`
	Path        string   `json:"path,omitempty"`
	Deleted     bool     `json:"deleted,omitempty"`
}

type mappingList []mappingRecord

func runMappings(c *command.Call) error {
	if c.Args == "" || len(command.StartingWith(c.Args, []string{"mappings"})) == 0 {
		return c.UsageError()
	}
	space := c.Session.Target.Space
	if space == nil {
		return fault.Unsupported.Errorf("a %s target has no mappings", c.Session.Target.Arch().Name)
	}
	mappings, err := space.Mappings()
	if err != nil {
		return err
	}
	list := make(mappingList, len(mappings))
	for i, m := range mappings {
		list[i] = mappingRecord{view.Hex(m.Start), view.Hex(m.End), m.End - m.Start, view.Hex(m.Offset), m.Permissions(), m.Path, m.Deleted}
	}
	c.Show(list)
	return nil
}

func (list mappingList) JSON(r *view.Records) { view.AddAll(r, list) }

func (list mappingList) Text(p *view.Page) {
	rows := make([][]view.Cell, len(list))
	for i, m := range list {
		if m.Deleted {
			m.Path += " (deleted)"
		}
		rows[i] = view.Cells(m.Start.String(), m.End.String(), view.Bytes(m.Size).String(), m.Offset.String(), m.Permissions, m.Path)
	}
	p.Table([]string{"START", "END", "SIZE", "OFFSET", "PERMS", "PATH"}, rows)
}
