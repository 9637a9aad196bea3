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
	shrinkColumns(widths, p.Columns())
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			text := texts[r][i]
			if cutting {
				text = runewidth.Truncate(text, widths[i], "…")
			}
			line.WriteString(p.paint(cell.Style, text))
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", columnGap+max(widths[i]-runewidth.StringWidth(text), 0)))
			}
		}
		_, _ = p.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

func shrinkColumns(widths []int, limit int) {
	if limit <= 0 || len(widths) == 0 {
		return
	}
	total := columnGap * (len(widths) - 1)
	for i := range widths {
		widths[i] = min(widths[i], limit)
		total += widths[i]
	}
	// First shrink no column below an address's width, then go further if needed.
	for _, floor := range []int{minColumn, minColumn / 3} {
		for ; total > limit && slices.Max(widths) > floor; total-- {
			widths[slices.Index(widths, slices.Max(widths))]--
		}
	}
}
