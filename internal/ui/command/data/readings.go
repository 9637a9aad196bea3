package data

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// maxReasons bounds the different errors that are spelled out under a table.
const maxReasons = 5

// readings is the result of print: threads by expressions.
type readings struct {
	labels  []string
	rows    []row
	table   bool
	folded  bool
	display int // its number, if the result is a display's
}

func (rs *readings) firstFailure() error {
	for _, r := range rs.rows {
		if i := slices.IndexFunc(r.readings, session.Reading.Failed); i >= 0 {
			return r.readings[i].Err
		}
	}
	return nil
}

func (rs *readings) arrange(flags map[string]string) error {
	column, limit := 1, len(rs.rows)
	if err := command.PositiveFlag(flags, "-sort", &column); err != nil {
		return err
	}
	if err := command.PositiveFlag(flags, "-limit", &limit); err != nil {
		return err
	}
	_, rs.folded = flags["-fold"]
	if rs.folded {
		rs.fold()
	}
	_, sorted := flags["-sort"]
	if _, descending := flags["-desc"]; len(rs.rows) > 0 && (sorted || descending) {
		if columns := len(rs.rows[0].readings); column > columns {
			return fault.Syntax.Errorf("-sort=%d, but there are only %d expressions", column, columns)
		}
		slices.SortStableFunc(rs.rows, func(a, b row) int {
			return session.Compare(a.readings[column-1], b.readings[column-1], descending)
		})
	}
	rs.rows = rs.rows[:min(limit, len(rs.rows))]
	return nil
}

// fold merges the rows that have the same values, and puts the rarest last, next to the prompt.
func (rs *readings) fold() {
	position := map[string]int{}
	counted := rs.counted(func(r row) session.Copy { return r.threadCopy })
	var rows []row
	for i, r := range rs.rows {
		var key strings.Builder
		for _, reading := range r.readings {
			key.WriteString(view.CellOf(reading).Text + "\n" + reading.LongText + "\n")
		}
		at, seen := position[key.String()]
		if !seen {
			at, position[key.String()] = len(rows), len(rows)
			rows = append(rows, r)
		}
		rows[at].folded = append(rows[at].folded, r.Thread.ID)
		if !counted[i] {
			rows[at].shared++
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return b.count() - a.count() })
	rs.rows, rs.table = rows, true
}

// counted marks one row for each copy: its owner's, if that is among them.
func (rs *readings) counted(copyOf func(row) session.Copy) []bool {
	counted, seen := make([]bool, len(rs.rows)), map[session.Copy]bool{}
	for _, sharers := range []bool{false, true} {
		for i, r := range rs.rows {
			if slices.ContainsFunc(r.readings, session.Reading.SharesTLS) == sharers && !seen[copyOf(r)] {
				counted[i], seen[copyOf(r)] = true, true
			}
		}
	}
	return counted
}

func (rs *readings) JSON(records *view.Records) {
	for _, r := range rs.rows {
		for _, reading := range r.readings {
			record := view.RecordOf(reading)
			record.Threads, record.Shared, record.Labels = r.folded, r.shared, r.LabelMap(rs.labels)
			record.Display = rs.display
			records.Add(record)
		}
	}
}

func (rs *readings) Text(p *view.Page) {
	switch {
	case rs.display != 0:
		rs.showDisplayed(p)
	case len(rs.rows) == 0:
		p.Linef("no thread matches")
	case !rs.table:
		for _, reading := range rs.rows[0].readings {
			showReading(p, reading, len(rs.rows[0].readings) > 1 || reading.Name != "")
		}
	default:
		if !rs.allFailed() {
			rs.showThreads(p)
		}
		rs.showReasons(p)
	}
}

// showThreads writes a table, unless a value is to be spread over lines.
func (rs *readings) showThreads(p *view.Page) {
	spread := func(reading session.Reading) bool {
		return reading.Pretty && reading.Node != nil && len(reading.Node.Children) > 0
	}
	if !slices.ContainsFunc(rs.rows, func(r row) bool { return slices.ContainsFunc(r.readings, spread) }) {
		p.Table(rs.header(), rs.cells())
		return
	}
	for _, r := range rs.rows {
		if len(r.folded) > 1 {
			p.Title(fmt.Sprintf("%d threads (%s):", len(r.folded), view.IDRanges(r.folded)))
		} else {
			p.Title(r.Title(rs.labels))
		}
		for _, reading := range r.readings {
			showWithoutFailing(p, reading.Title()+" = ", reading)
		}
	}
}

func showReading(p *view.Page, reading session.Reading, named bool) {
	prefix := ""
	if named {
		prefix = reading.Title() + " = "
	}
	if reading.Failed() {
		p.Failure(strings.Replace(prefix, " = ", ": ", 1), reading.Err)
	} else {
		showWithoutFailing(p, prefix, reading)
	}
}

func showWithoutFailing(p *view.Page, prefix string, reading session.Reading) {
	if reading.Err != nil {
		p.Linef("%s%s %v", prefix, view.CellOf(reading).Text, reading.Err)
	} else {
		p.Value(prefix, reading)
	}
}

func (rs *readings) allFailed() bool {
	return !slices.ContainsFunc(rs.rows, func(r row) bool {
		return slices.ContainsFunc(r.readings, func(reading session.Reading) bool { return !reading.Failed() })
	})
}

func (rs *readings) header() []string {
	titles := view.ThreadHeading(rs.labels)
	if rs.folded {
		titles = slices.Insert(titles, 0, "COUNT")
	}
	for _, reading := range rs.rows[0].readings {
		titles = append(titles, reading.Title())
	}
	return titles
}

func (rs *readings) cells() [][]view.Cell {
	table := make([][]view.Cell, len(rs.rows))
	for i, r := range rs.rows {
		table[i] = r.Cells()
		if len(r.folded) > 1 {
			table[i] = slices.Repeat(view.Cells("*"), len(table[i]))
			table[i][0].Text = view.IDRanges(r.folded)
		}
		if rs.folded {
			table[i] = slices.Insert(table[i], 0, view.Cell{Text: strconv.Itoa(r.count())})
		}
		for _, reading := range r.readings {
			table[i] = append(table[i], view.CellOf(reading))
		}
	}
	return table
}

// showReasons writes each distinct error once, since the table shows only their codes.
func (rs *readings) showReasons(p *view.Page) {
	var reasons []error
	threads := map[string][]int{}
	for _, r := range rs.rows {
		for _, reading := range r.readings {
			if !reading.Failed() {
				continue
			}
			message := reading.Err.Error()
			if threads[message] == nil {
				reasons = append(reasons, reading.Err)
			}
			threads[message] = append(threads[message], r.Thread.ID)
		}
	}
	for _, reason := range reasons[:min(len(reasons), maxReasons)] {
		where := ""
		if ids := slices.Compact(threads[reason.Error()]); len(ids) < len(rs.rows) {
			where = fmt.Sprintf("thread %s: ", view.IDRanges(ids))
		}
		p.Failure(where, reason)
	}
	if more := len(reasons) - maxReasons; more > 0 {
		p.Errorf("and %d more errors", more)
	}
}

// A row is a thread with its labels, and what was read in it.
type row struct {
	view.ThreadRow
	readings []session.Reading
	folded   []int // all the threads that the row stands for, after -fold
	shared   int   // how many of those share a copy that is counted already

	copies     []session.Copy // where each reading came from
	threadCopy session.Copy
}

func (r row) count() int { return len(r.folded) - r.shared }
