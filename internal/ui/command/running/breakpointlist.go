package running

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/ui/view"
)

// sitesShown is how many of a breakpoint's addresses the text lists.
const sitesShown = 8

type breakpointRecord struct {
	ID          int          `json:"breakpoint"`
	Kind        control.Kind `json:"kind"`
	Location    string       `json:"location"`
	Condition   string       `json:"condition,omitempty"`
	Threads     []int        `json:"threads,omitempty"`
	Hits        int          `json:"hits"`
	Sites       []view.Frame `json:"sites,omitempty"`
	Pending     bool         `json:"pending,omitempty"`
	Suggestions []string     `json:"suggestions,omitempty"`
	PerThread   bool         `json:"per_thread,omitempty"`
	Foreign     bool         `json:"foreign,omitempty"`
	Waiting     []int        `json:"waiting,omitempty"` // the threads that have no copy yet
}

func recordOfBreakpoint(b *control.Breakpoint) breakpointRecord {
	record := breakpointRecord{
		ID: b.ID, Kind: b.Kind, Location: b.Location, Threads: b.Threads, Hits: b.Hits,
		Pending: b.Pending(), PerThread: b.PerThread(), Foreign: b.Foreign, Waiting: b.Waiting(),
	}
	if b.Condition != nil {
		record.Condition = b.Condition.Text
	}
	for _, site := range b.Sites() {
		record.Sites = append(record.Sites, view.FrameAt(site.Address, stack.Place{Function: site.Function, File: site.File, Line: site.Line}))
	}
	return record
}

func (b breakpointRecord) JSON(r *view.Records) { r.Add(b) }

func (b breakpointRecord) Text(p *view.Page) {
	title := fmt.Sprintf("%s %d", capitalized(string(b.Kind)), b.ID)
	switch {
	case b.Kind == control.Watch:
		p.Linef("%s on %s%s", title, b.Location, b.restrictions())
	case b.Pending:
		p.Styledf(view.Caveat, "%s is pending%s: no loaded module has %s, so it waits for a library that does", title, b.restrictions(), b.Location)
	case len(b.Sites) == 1:
		p.Linef("%s at %s%s", title, formatSite(b.Sites[0]), b.restrictions())
	default:
		p.Linef("%s at %s, in %d places%s", title, b.Location, len(b.Sites), b.restrictions())
		for _, site := range b.Sites[:min(len(b.Sites), sitesShown)] {
			p.Linef("  %s", formatSite(site))
		}
		if len(b.Sites) > sitesShown {
			p.Styledf(view.Faint, "  and %d more", len(b.Sites)-sitesShown)
		}
	}
	if len(b.Suggestions) > 0 {
		p.Linef("Did you mean %s?", strings.Join(b.Suggestions, " or "))
	}
	if len(b.Waiting) > 0 {
		p.Styledf(view.Caveat, "There is no copy to watch yet in thread %s", view.IDRanges(b.Waiting))
	}
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func formatSite(site view.Frame) string { return site.PC.String() + " in " + site.Where() }

// restrictions describes the threads and the condition.
func (b breakpointRecord) restrictions() (text string) {
	switch {
	case b.Foreign:
		text = ", when another thread writes the copy of thread " + view.IDRanges(b.Threads)
	case len(b.Threads) > 0:
		text = ", in thread " + view.IDRanges(b.Threads)
	case b.PerThread:
		text = ", each thread's own copy"
	}
	if b.Condition != "" {
		text += ", if " + b.Condition
	}
	return text
}

type breakpointList []breakpointRecord

func (list breakpointList) JSON(r *view.Records) { view.AddAll(r, list) }

func (list breakpointList) Text(p *view.Page) {
	if len(list) == 0 {
		p.Linef("No breakpoints")
		return
	}
	var rows [][]view.Cell
	for _, b := range list {
		where := b.Location
		switch {
		case b.Pending:
			where += " (pending)"
		case len(b.Sites) == 1:
			where = formatSite(b.Sites[0])
		case len(b.Sites) > 1:
			where += fmt.Sprintf(" (%d places)", len(b.Sites))
		case len(b.Waiting) > 0:
			where += fmt.Sprintf(" (no copy yet in thread %s)", view.IDRanges(b.Waiting))
		}
		rows = append(rows, view.Cells(strconv.Itoa(b.ID), string(b.Kind), strconv.Itoa(b.Hits), where+b.restrictions()))
	}
	p.Table([]string{"ID", "KIND", "HITS", "WHERE"}, rows)
}
