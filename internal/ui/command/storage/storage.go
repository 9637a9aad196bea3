// Package storage holds the commands about thread-local storage itself.
package storage

import (
	"regexp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// A listing shows each variable on one line, so it reads less of them than print does.
const (
	listedDepth    = 3
	listedElements = 16
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "tls", Group: command.Storage,
		Usage:   "tls [REGEXP]\ntls -diff [THREAD [THREAD]] [REGEXP]\ntls -layout",
		Summary: "List thread-locals with this thread's values",
		Details: `  -diff      show only what differs between this thread and the initial image; with one THREAD,
             between this thread and that one; with two, between those. THREAD is an id or LABEL=VALUE
  -layout    draw this thread's control block and TLS blocks`,
		PerThread: true, Run: runTLS, Complete: command.CompleteExpression,
	}, {
		Name: "keys", Group: command.Storage, Usage: "keys",
		Summary: "List the values of pthread keys, with their destructors",
		Details: `It covers all threads, unless "thread" chooses some, and leaves out null values.
In an expression, pthread_getspecific(KEY) gives one value.`,
		PerThread: true, AllThreads: true, NoArgs: true, Run: runKeys,
	}, {
		Name: "explain", Group: command.Storage, Usage: "explain EXPR",
		Summary:   "Show each step from the thread pointer to a variable's address",
		Details:   "The last line is an expression that gdb can print.",
		PerThread: true, Run: runExplain, Complete: command.CompleteExpression,
	}}
}

func runTLS(c *command.Call) error {
	flags := c.Flags("-diff", "-layout")
	if _, ok := flags["-layout"]; ok {
		return runLayout(c)
	}
	if _, ok := flags["-diff"]; ok {
		return runDiff(c)
	}
	variables, err := threadLocalsMatching(c, c.Args)
	if err != nil {
		return err
	}
	options := c.Session.Limits
	if options.MaxDepth == render.DefaultMaxDepth && options.MaxElements == render.DefaultMaxElements {
		options.MaxDepth, options.MaxElements = listedDepth, listedElements
	}
	var nameless []*program.Module
	if c.Args == "" || len(variables) == 0 {
		nameless = namelessModules(c.Session)
	}
	return c.EachScope(func(scope *session.Scope) error {
		list := &variableList{title: c.Title(scope), variables: variables, monitor: c.Session.Monitor}
		for _, m := range nameless {
			list.nameless = append(list.nameless, describeNameless(scope, m))
		}
		for _, v := range variables {
			list.readings = append(list.readings, scope.ReadVariable(v, options))
		}
		if err := c.Context.Err(); err != nil {
			return err
		}
		c.Show(list)
		return nil
	})
}

func threadLocalsMatching(c *command.Call, pattern string) ([]program.Listed, error) {
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fault.Syntax.Errorf("%w", err)
	}
	all, err := c.Session.ThreadLocals()
	return slices.DeleteFunc(slices.Clone(all), func(v program.Listed) bool {
		return !matcher.MatchString(v.Path().String()) && !matcher.MatchString(v.Spelling)
	}), err
}

type variableList struct {
	title     string
	variables []program.Listed
	readings  []session.Reading
	// nameless describes the blocks that have no variables. In JSON, where each record is a variable, they are warnings.
	nameless []string
	monitor  *monitor.Monitor
}

func (l *variableList) JSON(r *view.Records) {
	for i, reading := range l.readings {
		record := view.RecordOf(reading)
		record.Module = l.variables[i].Module.Label
		r.Add(record)
	}
	for _, block := range l.nameless {
		l.monitor.Warnf("%s", block)
	}
}

func (l *variableList) Text(p *view.Page) {
	p.Title(l.title)
	l.table(p)
	for _, block := range l.nameless {
		p.Styledf(view.Caveat, "%s", block)
	}
}

func (l *variableList) table(p *view.Page) {
	if len(l.readings) == 0 {
		p.Linef("no thread-local matches")
		return
	}
	var rows [][]view.Cell
	for i, reading := range l.readings {
		typeName := "?"
		if l.variables[i].Type != nil {
			typeName = cxxname.Short(reading.Value.Type.String())
		}
		rows = append(rows, append(view.Cells(reading.Expr, l.variables[i].Module.Label, typeName), view.CellOf(reading)))
	}
	p.Table([]string{"NAME", "MODULE", "TYPE", "VALUE"}, rows)
}
