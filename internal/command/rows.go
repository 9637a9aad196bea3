package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/backend"
	"github.com/tlv/tlv/internal/render"
	"github.com/tlv/tlv/internal/session"
	"github.com/tlv/tlv/internal/view"
)

// A row is a thread with its labels, and what was read in it.
type row struct {
	thread   backend.Thread
	labels   []*render.Node
	readings []session.Reading
	folded   []int // all the threads that the row stands for, after -fold
}

func (c *Call) newRow(scope *session.Scope) row {
	return row{thread: scope.Thread, labels: scope.Labels()}
}

func (c *Call) labelNames() []string {
	var names []string
	for _, label := range c.Session.Labels {
		names = append(names, label.Name)
	}
	return names
}

// heading returns the titles of the columns that identify a thread.
func heading(labels []string) []string {
	titles := []string{"TID", "NAME"}
	for _, label := range labels {
		titles = append(titles, strings.ToUpper(label))
	}
	return titles
}

// identity returns the cells under heading.
func (r row) identity() []view.Cell {
	cells := view.Cells(strconv.Itoa(r.thread.ID), orDash(r.thread.Name))
	for _, label := range r.labels {
		if label == nil {
			cells = append(cells, view.Cell{Text: "-"})
		} else {
			cells = append(cells, view.Cell{Text: label.Text()})
		}
	}
	return cells
}

func (r row) labelMap(names []string) map[string]*render.Node {
	if len(names) == 0 {
		return nil
	}
	labels := map[string]*render.Node{}
	for i, name := range names {
		labels[name] = r.labels[i]
	}
	return labels
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}

// describeThread names a thread in a sentence or a title.
func describeThread(thread backend.Thread) string {
	if thread.Name == "" {
		return fmt.Sprintf("thread %d", thread.ID)
	}
	return fmt.Sprintf("thread %d (%s)", thread.ID, thread.Name)
}

// idRanges spells ids as `thread` accepts them: "4101,4103-4109".
func idRanges(ids []int) string {
	var parts []string
	for i := 0; i < len(ids); i++ {
		first := ids[i]
		for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
			i++
		}
		if parts = append(parts, strconv.Itoa(first)); ids[i] != first {
			parts[len(parts)-1] += "-" + strconv.Itoa(ids[i])
		}
	}
	return strings.Join(parts, ",")
}
