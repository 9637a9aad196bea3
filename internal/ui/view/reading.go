package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Record is a reading as JSON shows it. Its fields are a contract with users' scripts.
type Record struct {
	Thread      int                     `json:"thread"`
	InnerID     int                     `json:"ns_tid,omitempty"`
	Display     int                     `json:"display,omitempty"`
	Threads     []int                   `json:"threads,omitempty"` // all those folded into this record
	Shared      int                     `json:"shared,omitempty"`  // how many of those share a copy that is counted already
	Labels      map[string]*render.Node `json:"labels,omitempty"`
	Expr        string                  `json:"expr"`
	Name        string                  `json:"name,omitempty"`
	Module      string                  `json:"module,omitempty"`
	Type        string                  `json:"type,omitempty"`
	DynamicType string                  `json:"dynamic_type,omitempty"`
	Address     *Hex                    `json:"address,omitempty"`
	Value       *render.Node            `json:"value,omitempty"`
	Truncated   []render.Cut            `json:"truncated,omitempty"`
	Note        string                  `json:"note,omitempty"`
	Error       *Error                  `json:"error,omitempty"`
	Initial     *render.Node            `json:"initial,omitempty"`
}

// RecordOf returns the record for a reading.
func RecordOf(r session.Reading) Record {
	record := Record{Thread: r.Thread.ID, InnerID: r.Thread.InnerID, Expr: r.Expr, Name: r.Name, Error: ErrorOf(r.Err), Initial: r.Initial}
	if r.Node == nil {
		if r.Value.Note == value.NotConstructed {
			record.Note = r.Value.Note
		}
		return record
	}
	record.Type, record.DynamicType = r.Value.Type.String(), r.Node.DynamicType
	record.Value, record.Truncated, record.Note = r.Node, r.Node.Cuts(), r.Value.Note
	if r.HasAddress {
		record.Address = new(Hex(r.Address))
	}
	return record
}

// CellOf returns a reading as a table shows it: without its type, and with only the code of an error.
func CellOf(r session.Reading) Cell {
	switch {
	case r.Initial != nil:
		return Cell{fmt.Sprintf("<%s; initial image: %s>", fault.NotAllocated, r.Initial.Text()), Faint}
	case r.Failed():
		return Cell{fmt.Sprintf("<%s>", fault.CodeOf(r.Err)), Failure}
	case r.Err != nil:
		return Cell{fmt.Sprintf("<%s>", fault.NotAllocated), Faint}
	case r.Value.Note != "":
		return Cell{fmt.Sprintf("%s (%s)", r.Node.TextWithClass(), r.Value.Note), Caveat}
	default:
		return Cell{Text: r.Node.TextWithClass()}
	}
}

// prettyWidth is what values are fitted to, on request, where there is no terminal.
const prettyWidth = 80

// Value writes one successful reading in full, after the prefix, with its type where the
// text alone would not tell it.
func (p *Page) Value(prefix string, r session.Reading) {
	text := r.Node.Text()
	typeName := cxxname.Short(r.Value.Type.String())
	switch kind := r.Value.Kind(); {
	case kind == ctype.Pointer && r.Node.Kind != render.String && strings.HasPrefix(text, "0x"):
		prefix += "(" + typeName + ") "
	case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		prefix += cmp.Or(cxxname.Short(r.Node.DynamicType), typeName) + " "
	}
	if width := p.Columns(); r.Pretty || width > 0 && runewidth.StringWidth(prefix+text) > width {
		indent := prefix[:len(prefix)-len(strings.TrimLeft(prefix, " "))]
		text = strings.ReplaceAll(r.Node.Indented(cmp.Or(width, prettyWidth)-len(indent)), "\n", "\n"+indent)
	}
	if r.Value.Note != "" {
		text += " (" + r.Value.Note + ")"
	}
	p.Lines(render.Escape(prefix) + text)
}
