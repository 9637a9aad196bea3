package data

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

func aggregateCommands() []*command.Command {
	entry := func(name, summary string) *command.Command {
		return &command.Command{
			Name: name, Group: command.Data, Usage: name + " EXPR [as NAME][, ...]", Summary: summary,
			Details: `It covers all threads, unless "thread" chooses some. Threads that have no copy of the variable
are left out; any other error fails the command, so use "where" to leave out null pointers.
Threads that read the same copy, such as a global, count once.`,
			PerThread: true, AllThreads: true, Run: runAggregate, Complete: command.CompleteExpression,
		}
	}
	return []*command.Command{
		entry("sum", "Add up an expression over threads"),
		entry("min", "Find the thread in which an expression is smallest"),
		entry("max", "Find the thread in which an expression is largest"),
	}
}

// An aggregate is one number made from many threads' values.
type aggregate struct {
	Kind    string                  `json:"aggregate"`
	Expr    string                  `json:"expr"`
	Name    string                  `json:"name,omitempty"`
	Value   json.Number             `json:"value"`
	Count   int                     `json:"count"`            // of the copies that had a value
	Thread  int                     `json:"thread,omitempty"` // that holds the minimum or maximum
	Labels  map[string]*render.Node `json:"labels,omitempty"` // of that thread
	Skipped int                     `json:"skipped,omitempty"`
	Shared  int                     `json:"shared,omitempty"` // the threads that read a copy that is counted already

	threadName string
	global     bool
}

func runAggregate(c *command.Call) error {
	if c.Args == "" {
		return c.UsageError()
	}
	if len(c.Threads) == 0 {
		return fault.NoSymbol.Errorf("no thread matches")
	}
	all, err := readAll(c, c.Session.Limits, false)
	if err != nil {
		return err
	}
	for column := range all.rows[0].readings {
		result, err := combine(c.Command.Name, all, column)
		if err != nil {
			return err
		}
		c.Show(result)
	}
	return nil
}

func combine(kind string, all *readings, column int) (*aggregate, error) {
	result := &aggregate{Kind: kind, Expr: all.rows[0].readings[column].Expr, Name: all.rows[0].readings[column].Name}
	total := new(big.Rat)
	counted := all.counted(func(r row) session.Copy { return r.copies[column] })
	result.global = !slices.ContainsFunc(all.rows, func(r row) bool { return r.copies[column] != session.Copy{} })
	for i, r := range all.rows {
		number, err := numberIn(r.readings[column])
		switch {
		case err != nil:
			return nil, fmt.Errorf("thread %d: %w", r.Thread.ID, err)
		case !counted[i]:
			result.Shared++
			continue
		case number == nil:
			result.Skipped++
			continue
		case kind == "sum":
			total.Add(total, number)
		case result.Count == 0 || kind == "min" && number.Cmp(total) < 0 || kind == "max" && number.Cmp(total) > 0:
			total, result.Thread, result.threadName = number, r.Thread.ID, r.Describe(all.labels)
			result.Labels = r.LabelMap(all.labels)
		}
		result.Count++
	}
	if result.Count == 0 && kind != "sum" {
		return nil, fault.NotAllocated.Errorf("no thread has a value for %s", result.Expr)
	}
	result.Value = json.Number(total.RatString())
	if !total.IsInt() {
		nearest, _ := total.Float64()
		result.Value = json.Number(strconv.FormatFloat(nearest, 'g', -1, 64))
	}
	return result, nil
}

// numberIn returns nil for a thread that has no value yet.
func numberIn(reading session.Reading) (*big.Rat, error) {
	switch {
	case reading.Failed():
		return nil, reading.Err
	case reading.Err != nil || reading.Value.Note == value.NotConstructed:
		return nil, nil
	}
	number, ok := reading.Node.Number()
	switch {
	case ok:
		return number, nil
	case reading.Node.Kind == render.Word:
		return nil, fault.Unsupported.Errorf("%s is %s; leave the thread out with `where`", reading.Expr, reading.Node.Text())
	default:
		return nil, fault.Syntax.Errorf("%s is not a number; name a numeric member, an element or its size()", reading.Expr)
	}
}

func (a *aggregate) JSON(r *view.Records) { r.Add(a) }

func (a *aggregate) Text(p *view.Page) {
	detail := fmt.Sprintf("over %d threads", a.Count)
	if a.threadName != "" {
		detail = "in " + a.threadName
	}
	switch {
	case a.Shared > 0 && a.global:
		detail = fmt.Sprintf("in the one copy that all %d threads share", a.Shared+1)
	case a.Shared > 0:
		detail += fmt.Sprintf("; %d more share one of these copies", a.Shared)
	}
	if a.Skipped > 0 {
		detail += fmt.Sprintf("; %d more have no value yet", a.Skipped)
	}
	p.Linef("%s of %s = %s %s", a.Kind, cmp.Or(a.Name, a.Expr), a.Value, detail)
}
