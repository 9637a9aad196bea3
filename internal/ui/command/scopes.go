package command

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// Scope returns where the command evaluates expressions in one of its threads.
func (c *Call) Scope(thread backend.Thread) *session.Scope {
	scope := c.Session.In(thread)
	scope.MultiThread = len(c.Threads) > 1
	if scope.MultiThread {
		scope.Frame, scope.Origin = 0, stack.Origin{}
	}
	if c.Origin != nil {
		scope.Origin = *c.Origin
	}
	if c.Frame != nil {
		scope.Frame = *c.Frame
	}
	if number, found := c.Frames[thread.ID]; found {
		scope.Frame = number
	}
	return scope
}

// EachScope calls visit for each of the command's threads, until it fails or the user interrupts.
func (c *Call) EachScope(visit func(*session.Scope) error) error {
	c.Snapshot.Expect(c.Threads)
	assigned := map[session.Copy]int{}
	for _, thread := range c.Threads {
		if err := c.Context.Err(); err != nil {
			return err
		}
		scope := c.Scope(thread)
		scope.InTurn, scope.Assigned = scope.MultiThread, assigned
		if err := visit(scope); err != nil {
			return err
		}
	}
	return nil
}

// Title returns the line that sets one thread's result apart from the others', if there are any.
func (c *Call) Title(scope *session.Scope) string {
	if !c.Several {
		return ""
	}
	return view.RowOf(scope).Title(c.Session.LabelNames())
}

// EachScopeKeepGoing is like EachScope, but one thread's failure does not hide the others.
func (c *Call) EachScopeKeepGoing(visit func(*session.Scope) error) error {
	var result error
	err := c.EachScope(func(scope *session.Scope) error {
		err := visit(scope)
		if err == nil || len(c.Threads) == 1 {
			return err
		}
		c.Show(threadFailure{scope.Thread.ID, view.ErrorOf(err), err, c.Title(scope)})
		result = cmp.Or(result, Shown(err))
		return nil
	})
	return cmp.Or(err, result)
}

type threadFailure struct {
	Thread int         `json:"thread"`
	Error  *view.Error `json:"error"`

	err   error
	title string
}

func (f threadFailure) JSON(r *view.Records) { r.Add(f) }

func (f threadFailure) Text(p *view.Page) {
	p.Title(f.title)
	p.Failure("", f.err)
}

// EachAddress is like EachScope for a command whose arguments are one address expression.
func (c *Call) EachAddress(visit func(scope *session.Scope, address uint64) error) error {
	if c.Args == "" {
		return c.UsageError()
	}
	e, err := expr.Parse(c.Args)
	if err != nil {
		return err
	}
	return c.EachScope(func(scope *session.Scope) error {
		address, err := addressIn(scope, e)
		if err != nil {
			return err
		}
		return visit(scope, address)
	})
}

// addressIn evaluates an expression that stands for an address.
func addressIn(scope *session.Scope, e *expr.Expr) (uint64, error) {
	v, err := e.Eval(scope)
	if err != nil {
		return 0, err
	}
	return AddressOf(v)
}

// AddressOf returns the value of a pointer or an integer, and the address of anything else.
func AddressOf(v value.Value) (uint64, error) {
	v, err := v.Decay()
	if err == nil && v.Kind() != ctype.Pointer && !value.IsInteger(v.Type) {
		v, err = v.AddressOf()
	}
	if err != nil {
		return 0, err
	}
	return v.Uint()
}
