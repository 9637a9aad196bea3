package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
)

// ThreadHeading returns the titles of the columns that identify a thread.
func ThreadHeading(labels []string) []string {
	return append([]string{"TID", "NAME"}, Titles(labels)...)
}

// ThreadRow is a thread with the values of its labels.
type ThreadRow struct {
	Thread backend.Thread
	Labels []*render.Node
}

// RowOf evaluates the labels of a scope's thread.
func RowOf(scope *session.Scope) ThreadRow { return ThreadRow{scope.Thread, scope.Labels()} }

// Cells returns the cells under ThreadHeading.
func (r ThreadRow) Cells() []Cell {
	cells := Cells(strconv.Itoa(r.Thread.ID), cmp.Or(r.Thread.Name, "-"))
	for _, label := range r.Labels {
		if label == nil {
			cells = append(cells, Cell{Text: "-"})
		} else {
			cells = append(cells, Cell{Text: label.Text()})
		}
	}
	return cells
}

// LabelMap returns the labels as JSON shows them.
func (r ThreadRow) LabelMap(names []string) map[string]*render.Node {
	labels := map[string]*render.Node{}
	for i, name := range names {
		labels[name] = r.Labels[i]
	}
	return labels
}

// DescribeThread names a thread in a sentence or a title.
func DescribeThread(thread backend.Thread) string {
	if thread.Name == "" {
		return fmt.Sprintf("thread %d", thread.ID)
	}
	return fmt.Sprintf("thread %d (%s)", thread.ID, thread.Name)
}

// IDRanges formats ids as `thread` accepts them: "4101,4103-4109".
func IDRanges(ids []int) string {
	var parts []string
	for i := 0; i < len(ids); i++ {
		first := ids[i]
		for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
			i++
		}
		parts = append(parts, strconv.Itoa(first))
		if ids[i] != first {
			parts[len(parts)-1] += "-" + strconv.Itoa(ids[i])
		}
	}
	return strings.Join(parts, ",")
}
