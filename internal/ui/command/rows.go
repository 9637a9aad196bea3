package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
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

func heading(labels []string) []string { return view.ThreadHeading(labels) }

func (r row) identity() []view.Cell { return view.ThreadCells(r.thread, r.labels) }

func (r row) labelMap(names []string) map[string]*render.Node { return view.LabelMap(names, r.labels) }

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
