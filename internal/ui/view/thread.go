package view

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
)

// ThreadHeading returns the titles of the columns that identify a thread.
func ThreadHeading(labels []string) []string {
	titles := []string{"TID", "NAME"}
	for _, label := range labels {
		titles = append(titles, strings.ToUpper(label))
	}
	return titles
}

// ThreadCells returns the cells under ThreadHeading.
func ThreadCells(thread backend.Thread, labels []*render.Node) []Cell {
	cells := Cells(strconv.Itoa(thread.ID), cmp.Or(thread.Name, "-"))
	for _, label := range labels {
		if label == nil {
			cells = append(cells, Cell{Text: "-"})
		} else {
			cells = append(cells, Cell{Text: label.Text()})
		}
	}
	return cells
}

// LabelMap returns a thread's labels as JSON shows them.
func LabelMap(names []string, values []*render.Node) map[string]*render.Node {
	labels := map[string]*render.Node{}
	for i, name := range names {
		labels[name] = values[i]
	}
	return labels
}
