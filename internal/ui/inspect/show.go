package inspect

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxNamed bounds the variables that one piece of advice lists.
const maxNamed = 6

// JSON writes one record for the file, then one for each variable and each import.
func (r *Report) JSON(records *view.Records) {
	records.Add(r.summary)
	view.AddAll(records, r.variables)
	view.AddAll(records, r.imports)
}

// Text implements view.Result.
func (r *Report) Text(p *view.Page) {
	s := r.summary
	p.Styledf(view.Bold, "%s (%s)", s.File, s.Arch)
	if s.Size == 0 {
		p.Linef("It has no TLS block.")
	} else {
		alignment := "with no recorded alignment"
		if s.Align != 0 {
			alignment = fmt.Sprintf("aligned to %d", s.Align)
		}
		p.Linef("Each thread's TLS block takes %d bytes, %s: %d copied and %d zeroed.",
			s.Size, alignment, s.Initialized, s.Size-min(s.Size, uint64(s.Initialized)))
	}
	if s.DebugFile == "" {
		p.Linef("It has no debug information, so types are unknown and static variables may be missing.")
	}
	for _, fact := range r.facts {
		style := view.Plain
		if fact.Problem {
			style = view.Failure
		}
		p.Styledf(style, "%s: %s", fact.Key, fact.Value)
	}

	var rows [][]view.Cell
	var notes advice
	for _, v := range r.variables {
		rows = append(rows, v.cells())
		notes.add("No DWARF location", v.LocationAdvice, v.Name)
		notes.add("Lookup", v.Advice, v.Name)
	}
	for _, i := range r.imports {
		rows = append(rows, append(view.Cells("import", "-", i.Name, "-", "-"), i.cell()))
		notes.add("Lookup", i.Advice, i.Name)
	}
	if len(rows) > 0 {
		p.Linef("")
		p.Table([]string{"OFFSET", "SIZE", "NAME", "TYPE", "LOCATION", "ACCESS", "INITIAL VALUE"}, rows)
	}
	notes.show(p)
}

func (v variable) cells() []view.Cell {
	offset, located, initial := "-", "none", ""
	if v.Offset != nil {
		offset = strconv.FormatUint(*v.Offset, 10)
	}
	if v.Located {
		located = "DWARF"
	}
	if v.Initial != nil {
		initial = v.Initial.Text()
	} else {
		initial = "<" + v.InitialError.Message + ">"
	}
	if v.Constructed {
		initial += ", then constructed"
	}
	cells := view.Cells(offset, strconv.FormatUint(v.Size, 10), v.Name, cmp.Or(cxxname.Short(v.Type), "unknown"), located)
	return append(cells, v.cell(), view.Cell{Text: initial})
}

func (r accessSummary) cell() view.Cell {
	cell := view.Cell{Text: strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Models), "[]"), " ", ", ")}
	if r.Lookup {
		cell.Style = view.Caveat
	}
	return cell
}

// advice gathers the variables that each remark applies to, so that it is made once.
type advice []remark

type remark struct {
	topic, text string
	names       []string
}

func (a *advice) add(topic, text, name string) {
	if text == "" {
		return
	}
	for i, r := range *a {
		if r.text == text {
			(*a)[i].names = append((*a)[i].names, name)
			return
		}
	}
	*a = append(*a, remark{topic, text, []string{name}})
}

func (a advice) show(p *view.Page) {
	for _, r := range a {
		names := strings.Join(r.names[:min(len(r.names), maxNamed)], ", ")
		if more := len(r.names) - maxNamed; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		p.Linef("")
		p.Linef("%s: %s", r.topic, names)
		p.Linef("  %s", r.text)
	}
}
