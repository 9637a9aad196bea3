package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/ui/view"
)

// Caveat is the warning that top shows.
const Caveat = "the process keeps running, so a value can be torn, and a row need not be from one instant"

// Order says how to sort threads. The zero Order is by thread id.
type Order struct {
	// Key is 0 for the thread id, then 1 and 2 for the first expression's value and rate, and so on.
	Key      int
	Reversed bool
}

// ParseOrder reads an expression's text or its number from 1, with "/s" after it for its rate.
func (s *Sampler) ParseOrder(text string) (Order, error) {
	if text == "" || text == "tid" {
		return Order{}, nil
	}
	for i, e := range s.expressions {
		for _, name := range []string{cmp.Or(e.Name, e.Text), e.Text, strconv.Itoa(i + 1)} {
			if key := slices.Index([]string{name, name + "/s"}, text); key >= 0 {
				return Order{Key: 1 + 2*i + key}, nil
			}
		}
	}
	return Order{}, fault.Syntax.Errorf("--sort takes one of the expressions or its number, with /s for its rate, not %q", text)
}

// sorted puts the largest values first, since those are what one looks for.
func (s *Sample) sorted() []threadSample {
	column, byRate := (s.Order.Key-1)/2, s.Order.Key%2 == 0
	direction := 1
	if s.Order.Reversed {
		direction = -1
	}
	threads := slices.Clone(s.threads)
	slices.SortStableFunc(threads, func(a, b threadSample) int {
		switch {
		case s.Order.Key == 0:
			return direction * cmp.Compare(a.Thread.ID, b.Thread.ID)
		case byRate:
			none := math.Inf(-direction)
			return direction * cmp.Compare(*cmp.Or(b.rates[column], &none), *cmp.Or(a.rates[column], &none))
		default:
			return session.Compare(a.readings[column], b.readings[column], !s.Order.Reversed)
		}
	})
	return threads
}

// JSON writes print's record for each thread and expression, with the time and the rate.
func (s *Sample) JSON(records *view.Records) {
	for _, t := range s.sorted() {
		for i, reading := range t.readings {
			record := view.RecordOf(reading)
			record.Labels = t.LabelMap(s.labels)
			records.Add(struct {
				Sample int       `json:"sample"`
				Time   time.Time `json:"time"`
				Name   string    `json:"name,omitempty"`
				view.Record
				Rate *float64 `json:"rate,omitempty"`
				// Column is what `as` gave, since the name here is the thread's.
				Column string `json:"column,omitempty"`
			}{s.number, t.time, t.Thread.Name, record, t.rates[i], reading.Name})
		}
	}
}

// Text implements view.Result.
func (s *Sample) Text(p *view.Page) {
	s.table(p, len(s.threads))
	p.Linef("")
}

func (s *Sample) table(p *view.Page, maxRows int) {
	p.Linef("%s  %s", s.time.Format(time.TimeOnly), s.census())
	header := view.ThreadHeading(s.labels)
	header[0] += s.mark(0)
	for i, title := range s.titles {
		header = append(header, title+s.mark(1+2*i))
		if s.hasRate(i) {
			header = append(header, "/s"+s.mark(2+2*i))
		}
	}
	var rows [][]view.Cell
	for _, t := range s.sorted()[:min(maxRows, len(s.threads))] {
		row := t.Cells()
		for i, reading := range t.readings {
			row = append(row, view.CellOf(reading))
			if s.hasRate(i) {
				row = append(row, view.Cell{Text: formatRate(t.rates[i])})
			}
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}

// census counts apart the threads whose rows repeat another's thread-locals.
func (s *Sample) census() string {
	sharing := 0
	for _, t := range s.threads {
		if slices.ContainsFunc(t.readings, session.Reading.SharesTLS) {
			sharing++
		}
	}
	if sharing == 0 {
		return fmt.Sprintf("%d threads", len(s.threads))
	}
	return fmt.Sprintf("%d threads, and %d that share their thread-locals", len(s.threads)-sharing, sharing)
}

func (s *Sample) hasRate(column int) bool {
	return slices.ContainsFunc(s.threads, func(t threadSample) bool { return quantity(t.readings[column]) != nil })
}

func (s *Sample) mark(key int) string {
	switch {
	case key != s.Order.Key || s.Order == Order{}:
		return ""
	case s.Order.Reversed == (key == 0):
		return " v"
	default:
		return " ^"
	}
}

func formatRate(rate *float64) string {
	if rate == nil {
		return "-"
	}
	return strings.TrimSuffix(strconv.FormatFloat(*rate, 'f', 1, 64), ".0")
}
