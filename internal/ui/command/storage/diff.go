package storage

import (
	"fmt"
	"regexp"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

var threadArgument = regexp.MustCompile(`^(\d+|\w+=\S+)$`)

// A difference is one place where two copies of a thread-local differ.
type difference struct {
	Thread int    `json:"thread"`
	Other  int    `json:"other,omitempty"` // 0 for the initial image
	Expr   string `json:"expr"`
	// A side that cannot be read has an error in place of its value.
	Value      *render.Node `json:"value,omitempty"`
	Error      *view.Error  `json:"error,omitempty"`
	OtherValue *render.Node `json:"other_value,omitempty"`
	OtherError *view.Error  `json:"other_error,omitempty"`
}

type differences struct {
	header []string
	list   []difference
}

func runDiff(c *command.Call) error {
	var named []*session.Scope
	for word, rest := command.CutWord(c.Args); threadArgument.MatchString(word) && len(named) < 2; word, rest = command.CutWord(rest) {
		threads, err := c.Session.Choose(word)
		if err != nil {
			return err
		}
		if len(threads) != 1 {
			return fault.Ambiguous.Errorf("%s names %d threads; -diff needs one", word, len(threads))
		}
		named, c.Args = append(named, c.Scope(threads[0])), rest
	}
	variables, err := threadLocalsMatching(c, c.Args)
	if err != nil {
		return err
	}
	switch len(named) {
	case 2:
		return compare(c, named[0], named[1], variables)
	case 1:
		return c.EachScope(func(scope *session.Scope) error { return compare(c, scope, named[0], variables) })
	default:
		return c.EachScope(func(scope *session.Scope) error { return compare(c, scope, nil, variables) })
	}
}

// compare shows how a thread differs from another, or from the initial image if that is nil.
func compare(c *command.Call, scope, other *session.Scope, variables []program.Listed) error {
	options := session.ForComparing(c.Session.Limits)
	result := &differences{header: []string{"NAME", view.RowOf(scope).Describe(c.Session.LabelNames()), "initial image"}}
	base := difference{Thread: scope.Thread.ID}
	if other != nil {
		base.Other, result.header[2] = other.Thread.ID, view.RowOf(other).Describe(c.Session.LabelNames())
	}
	for _, v := range variables {
		ours := scope.ReadVariable(v, options)
		var theirs session.Reading
		if other != nil {
			theirs = other.ReadVariable(v, options)
		} else {
			if ours.Initial != nil {
				continue // it has no copy that could differ
			}
			initial, err := c.Session.InitialValue(scope.Env(), v.Variable)
			theirs = scope.Snapshot(v.Spelling, initial, err, options)
		}
		result.add(base, ours, theirs)
		c.Session.WarnIfTruncated(ours)
	}
	if err := c.Context.Err(); err != nil {
		return err
	}
	c.Show(result)
	return nil
}

func (ds *differences) add(d difference, ours, theirs session.Reading) {
	if ours.Node != nil && theirs.Node != nil {
		for _, part := range render.Diff(ours.Node, theirs.Node) {
			d.Expr, d.Value, d.OtherValue = ours.Expr+part.Path, part.A, part.B
			ds.list = append(ds.list, d)
		}
		return
	}
	if ours.Node != nil || theirs.Node != nil || ours.Failed() || theirs.Failed() {
		d.Expr, d.Value, d.OtherValue = ours.Expr, ours.Node, theirs.Node
		d.Error, d.OtherError = view.ErrorOf(ours.Err), view.ErrorOf(theirs.Err)
		ds.list = append(ds.list, d)
	}
}

func (ds *differences) JSON(r *view.Records) { view.AddAll(r, ds.list) }

func (ds *differences) Text(p *view.Page) {
	if len(ds.list) == 0 {
		p.Linef("%s and %s do not differ", ds.header[1], ds.header[2])
		return
	}
	side := func(node *render.Node, err *view.Error) string {
		switch {
		case node != nil:
			return node.TextWithClass()
		case err != nil:
			return fmt.Sprintf("<%s>", err.Code)
		default:
			return "-"
		}
	}
	var rows [][]view.Cell
	for _, d := range ds.list {
		rows = append(rows, view.Cells(d.Expr, side(d.Value, d.Error), side(d.OtherValue, d.OtherError)))
	}
	p.Table(ds.header, rows)
}
