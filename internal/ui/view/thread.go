package view

import (
	"cmp"
	"fmt"
	"slices"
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
	cells := Cells(threadID(r.Thread), cmp.Or(r.Thread.Name, "-"))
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
		return "thread " + threadID(thread)
	}
	return fmt.Sprintf("thread %s (%s)", threadID(thread), thread.Name)
}

// threadID adds the id that a container knows the thread by, as a selector spells it.
func threadID(thread backend.Thread) string {
	if thread.InnerID == 0 {
		return strconv.Itoa(thread.ID)
	}
	return fmt.Sprintf("%d(%s=%d)", thread.ID, session.NamespaceKey, thread.InnerID)
}

// Describe is DescribeThread with the labels that the thread has.
func (r ThreadRow) Describe(names []string) string {
	return DescribeThread(r.Thread) + DescribeLabels(names, r)
}

// Title returns the line above one thread's result.
func (r ThreadRow) Title(names []string) string { return "T" + r.Describe(names)[1:] + ":" }

// DescribeLabels lists the values that each label has in some threads, as in ", shard=0-3".
func DescribeLabels(names []string, rows ...ThreadRow) string {
	var text strings.Builder
	for i, name := range names {
		var numbers []int
		var values []string
		for _, r := range rows {
			if r.Labels[i] == nil {
				continue
			}
			if n, err := strconv.Atoi(r.Labels[i].Text()); err == nil && n >= 0 {
				numbers = append(numbers, n)
			} else {
				values = append(values, r.Labels[i].Text())
			}
		}
		slices.Sort(numbers)
		slices.Sort(values)
		if len(numbers) > 0 {
			values = append(values, IDRanges(slices.Compact(numbers)))
		}
		if len(values) > 0 {
			text.WriteString(", " + name + "=" + strings.Join(slices.Compact(values), ","))
		}
	}
	return text.String()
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
