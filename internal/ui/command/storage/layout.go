package storage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// nearPointer is the distance from the thread pointer within which an offset is shown beside an address.
const nearPointer = 64 << 20

// A tlsLayout is the places of one thread's control block and TLS blocks.
type tlsLayout struct {
	Thread  int           `json:"thread"`
	Pointer view.Hex      `json:"thread_pointer"`
	Regions []layoutBox   `json:"regions"`
	Absent  []absentBlock `json:"absent,omitempty"`

	title, register string
}

type layoutBox struct {
	Name   string   `json:"name"`
	Module string   `json:"module,omitempty"`
	Start  view.Hex `json:"start"`
	Size   uint64   `json:"size"`
}

type absentBlock struct {
	Module string      `json:"module"`
	Error  *view.Error `json:"error"`
}

func runLayout(c *command.Call) error {
	if c.Args != "" {
		return c.UsageError()
	}
	target := c.Session.Target
	return c.EachScope(func(scope *session.Scope) error {
		tid := scope.Thread.ID
		pointer, err := target.ThreadPointer(tid)
		if err != nil {
			return err
		}
		l := &tlsLayout{Thread: tid, Pointer: view.Hex(pointer.Value), title: view.RowOf(scope).Describe(c.Session.LabelNames()), register: target.Arch().ThreadPointer}
		if target.CLibrary != nil {
			regions, err := target.CLibrary.ControlBlock(tid)
			if err != nil {
				l.Absent = append(l.Absent, absentBlock{"the control block", view.ErrorOf(err)})
			}
			for _, region := range regions {
				l.Regions = append(l.Regions, layoutBox{Name: region.Name, Start: view.Hex(region.Start), Size: region.End - region.Start})
			}
		}
		for _, m := range c.Session.Modules() {
			if m.TLSSize == 0 {
				continue
			}
			if block, err := target.Block(tid, m.Module, nil); err != nil {
				l.Absent = append(l.Absent, absentBlock{m.Label, view.ErrorOf(err)})
			} else {
				l.Regions = append(l.Regions, layoutBox{"TLS block of " + m.Label, m.Label, view.Hex(block), m.TLSSize})
			}
		}
		slices.SortStableFunc(l.Regions, func(a, b layoutBox) int { return cmp.Compare(a.Start, b.Start) })
		c.Show(l)
		return nil
	})
}

func (l *tlsLayout) JSON(r *view.Records) { r.Add(l) }

func (l *tlsLayout) Text(p *view.Page) {
	p.Styledf(view.Bold, "TLS of %s, where TP is %s = %v", l.title, l.register, l.Pointer)
	width := 0
	labels := make([]string, len(l.Regions))
	for i, box := range l.Regions {
		labels[i] = fmt.Sprintf("%s, %d bytes", box.Name, box.Size)
		width = max(width, len(labels[i]))
	}
	const margin = 30
	edge := func(address view.Hex) {
		p.Linef("%-*s+%s+", margin, l.place(address), strings.Repeat("-", width+2))
	}
	for i, box := range l.Regions {
		edge(box.Start)
		p.Linef("%*s| %-*s |", margin, "", width, labels[i])
		// A box that touches or holds the next one shares its edge.
		if end := box.Start + view.Hex(box.Size); i == len(l.Regions)-1 || end < l.Regions[i+1].Start {
			edge(end)
			if i < len(l.Regions)-1 {
				p.Linef("%*s:", margin, "")
			}
		}
	}
	for _, absent := range l.Absent {
		p.Linef("%s: <%s> %s", absent.Module, absent.Error.Code, absent.Error.Message)
	}
}

func (l *tlsLayout) place(address view.Hex) string {
	switch distance := int64(address - l.Pointer); {
	case distance == 0:
		return fmt.Sprintf("%v  TP", address)
	case -nearPointer < distance && distance < nearPointer:
		return fmt.Sprintf("%v  TP%+d", address, distance)
	default:
		return address.String()
	}
}
