package view

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tlv/tlv/internal/eval/render"
)

const (
	columnGap = 2
	// minColumn is the width below which a column is not cut to fit the terminal. It holds an address.
	minColumn = 18
	// maxAligned is the width of the widest cell that the other rows of a file or pipe make room for.
	maxAligned = 80
)

// Cell is one entry of a table.
type Cell struct {
	Text  string
	Style Style
}

// Cells returns plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Titles returns names in capitals, or as they are if that would make two of them equal.
func Titles(names []string) []string {
	titles := make([]string, len(names))
	for i, name := range names {
		titles[i] = strings.ToUpper(name)
		if slices.Contains(titles[:i], titles[i]) {
			return names
		}
	}
	return titles
}

// Table writes rows in aligned columns, under a header unless that is nil. On a terminal it
// cuts the widest columns until the table fits. Elsewhere nothing is cut, and a very wide cell
// shifts the rest of its row.
func (p *Page) Table(header []string, rows [][]Cell) {
	if header != nil {
		titles := Cells(header...)
		for i := range titles {
			titles[i].Style = Bold
		}
		rows = append([][]Cell{titles}, rows...)
	}
	var widths []int
	cutting := p.Columns() > 0
	texts := make([][]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			texts[r] = append(texts[r], render.Escape(cell.Text))
			if width := runewidth.StringWidth(texts[r][i]); cutting || width <= maxAligned {
				widths[i] = max(widths[i], width)
			}
		}
	}
	if cutting {
		body := texts
		if header != nil {
			body = texts[1:]
		}
		shrinkColumns(widths, numberWidths(body, len(widths)), p.Columns())
		cutToFit(texts[:len(texts)-len(body)], widths)
		cutToFit(body, widths)
	}
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			text := texts[r][i]
			line.WriteString(p.paint(cell.Style, text))
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", columnGap+max(widths[i]-runewidth.StringWidth(text), 0)))
			}
		}
		_, _ = p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}
