package session

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Reading is the result of an expression in one thread. It can be shown without the target.
type Reading struct {
	Thread backend.Thread
	Expr   string
	// Name is what `as` called the expression, if anything.
	Name string
	// Pretty asks for the value to be shown over several lines.
	Pretty bool
	// Node is nil if Err is not.
	Node *render.Node
	Err  error
	// Initial is the initial value, in a thread that has no copy yet.
	Initial *render.Node
	// LongText is the value's text under the higher limits for comparing. Extend sets it.
	LongText string

	Value      value.Value
	Address    uint64
	HasAddress bool

	reach reach
	// viewIsPerThread means that a printer showed the thread's own part of the object at Address.
	viewIsPerThread bool
}

// Title returns what to call the reading in text.
func (r Reading) Title() string { return cmp.Or(r.Name, r.Expr) }

// Failed reports whether the reading is an error. A thread that has no copy of a variable is not one.
func (r Reading) Failed() bool { return r.Err != nil && fault.CodeOf(r.Err) != fault.NotAllocated }

// Read evaluates an expression and takes a snapshot of the result.
func (s *Scope) Read(e *expr.Expr, options render.Options) Reading {
	*s.reach = constant
	v, err := e.Eval(s)
	reach := *s.reach
	if err == nil && v.Note == "" && reach == perTLS && s.TLSOwner() != 0 {
		v.Note = program.SharedTLS // which a pointer or a comparison does not pass on
	}
	if err == nil && v.Note == "" && v.Type.Guessed {
		v.Note = value.NoDebugInfo // nor this
	}
	*s.reach = constant
	reading := s.Snapshot(e.Text, v, err, options)
	reading.Name = e.Name
	reading.reach, reading.viewIsPerThread = max(reach, *s.reach), *s.reach >= perTLS
	if errors.Is(reading.Err, fault.NotAllocated) && !e.Mutates() {
		before := *s
		before.initial = true
		if v, err := e.Eval(&before); err == nil {
			reading.Initial, _ = render.Snapshot(v, options) // a hint, which may be absent
		}
	}
	return reading
}

// ReadVariable is like Read for a variable from a list.
func (s *Scope) ReadVariable(v program.Listed, options render.Options) Reading {
	reading := s.Snapshot(v.Spelling, s.Session.Value(s.env, v.Variable, s.Thread.ID), nil, options)
	if errors.Is(reading.Err, fault.NotAllocated) {
		if initial, err := s.Session.InitialValue(s.env, v.Variable); err == nil {
			reading.Initial, _ = render.Snapshot(initial, options) // a hint, which may be absent
		}
	}
	return reading
}

// Snapshot returns the reading of a value that was found under a name, or of the error.
func (s *Scope) Snapshot(name string, v value.Value, err error, options render.Options) Reading {
	reading := Reading{Thread: s.Thread, Expr: name, Value: v, Err: err, Pretty: options.Pretty}
	if err != nil {
		return reading
	}
	reading.Node, reading.Err = render.Snapshot(v, options)
	if reading.Err != nil {
		reading.Node = nil
		if v.Note == value.NotConstructed { // such as a reference that is still null
			reading.Err = fmt.Errorf("%w (%s)", reading.Err, v.Note)
		}
		return reading
	}
	reading.Value.Note = cmp.Or(v.Note, reading.Node.Note)
	reading.Address, reading.HasAddress = v.ReferentAddress()
	return reading
}

// ForComparing raises limits that were set for showing values to those for comparing them.
func ForComparing(options render.Options) render.Options {
	options.MaxElements = max(options.MaxElements, 4096)
	options.MaxString = max(options.MaxString, 64<<10)
	options.MaxDepth = max(options.MaxDepth, 32)
	return options
}

// WarnIfTruncated warns if only part of a reading's value is compared.
func (s *Session) WarnIfTruncated(r Reading) {
	if r.Node != nil && len(r.Node.Cuts()) > 0 {
		s.Monitor.Warnf("only part of %s is compared; raise the limits with `config`", r.Expr)
	}
}

// Extend reads more of a truncated value, so that it can be compared with others.
func (s *Scope) Extend(r Reading, options render.Options) Reading {
	if r.Node == nil || len(r.Node.Cuts()) == 0 {
		return r
	}
	longer := s.Snapshot(r.Expr, r.Value, nil, ForComparing(options))
	s.Session.WarnIfTruncated(longer)
	if longer.Node != nil {
		r.LongText = longer.Node.TextWithClass()
	}
	return r
}

// Labels returns the thread's value for each of the session's labels, or nil where it has none.
// A thread that shares another's TLS does not share its labels.
func (s *Scope) Labels() []*render.Node {
	labels := make([]*render.Node, len(s.Session.Labels))
	for i, label := range s.Session.Labels {
		if reading := s.readLabel(label); !reading.SharesTLS() {
			labels[i] = reading.Node
		}
	}
	return labels
}

// Compare orders readings: numbers by value, then other values by their text, then errors.
// The direction applies within each of these groups.
func Compare(a, b Reading, descending bool) int {
	switch {
	case a.Node == nil && b.Node == nil:
		return 0
	case a.Node == nil:
		return 1
	case b.Node == nil:
		return -1
	case a.Node.IsNumber() && !b.Node.IsNumber():
		return -1
	case b.Node.IsNumber() && !a.Node.IsNumber():
		return 1
	case descending:
		a, b = b, a
	}
	if order := render.CompareNumbers(a.Node, b.Node); order != 0 {
		return order
	}
	return cmp.Compare(cmp.Or(a.LongText, a.Node.TextWithClass()), cmp.Or(b.LongText, b.Node.TextWithClass()))
}
