package session

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

var errCircularLabel = fault.NoSymbol.Errorf("a label cannot be made from itself")

func (s *Session) labelIndex(name string) int {
	return slices.IndexFunc(s.Labels, func(l Label) bool { return l.Name == name })
}

// readLabel evaluates a label as a table's column shows it.
func (s *Scope) readLabel(label Label) Reading {
	session := s.Session
	if slices.Contains(session.openLabels, label.Name) {
		return Reading{Err: fmt.Errorf("$%s: %w", label.Name, errCircularLabel)}
	}
	defer func(outer []string) { session.openLabels = outer }(session.openLabels)
	session.openLabels = append(session.openLabels, label.Name)
	multi := *s
	multi.MultiThread, multi.initial, multi.reach = true, false, new(reach)
	return multi.Read(label.Expr, session.Limits)
}

// labelValue is $NAME. In a thread that has no such label it is fault.NotAllocated, so that
// conditions and totals leave the thread out.
func (s *Scope) labelValue(label Label) (value.Value, error) {
	reading := s.readLabel(label)
	s.narrow(reading.reach)
	switch err := reading.Err; {
	case onlyInterruption(err) != nil || errors.Is(err, errCircularLabel):
		return value.Value{}, err
	case err != nil:
		return value.Value{}, fault.NotAllocated.Errorf("this thread has no label %s: %s", label.Name, err.Error())
	case reading.SharesTLS():
		return value.Value{}, fault.NotAllocated.Errorf("this thread has no label %s: it uses another thread's TLS", label.Name)
	default:
		return reading.Value, nil
	}
}
