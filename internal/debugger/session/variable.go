package session

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// A userVariable is what `set $NAME` keeps: one value, or one for each thread that the command visited.
type userVariable struct {
	shared value.Value
	own    map[int]value.Value // nil if the value is shared
}

// setUserValue keeps a value for this thread alone if a command visits several, so that none is lost.
// A running total, which is made from the variable's earlier value, stays shared.
func (s *Scope) setUserValue(name string, v value.Value, accumulates bool) {
	variable := s.Session.variables[name]
	_, hasOwn := variable.own[s.Thread.ID]
	switch {
	case !s.InTurn || accumulates && !hasOwn:
		variable = userVariable{shared: v}
	case variable.own == nil:
		variable = userVariable{own: map[int]value.Value{s.Thread.ID: v}}
	default:
		variable.own[s.Thread.ID] = v
	}
	s.Session.variables[name] = variable
}

func (s *Scope) userValue(name string, variable userVariable) (value.Value, error) {
	if variable.own == nil {
		s.narrow(processWide)
		return variable.shared, nil
	}
	if v, ok := variable.own[s.Thread.ID]; ok {
		s.narrow(perThread)
		return v, nil
	}
	threads := slices.Sorted(maps.Keys(variable.own))
	first := variable.own[threads[0]]
	if !s.InTurn && !slices.ContainsFunc(threads[1:], func(id int) bool { return !sameContents(first, variable.own[id]) }) {
		return first, nil
	}
	return value.Value{}, fault.NoSymbol.Errorf("$%s was set for each of some other threads, such as %d, but not for this one", name, threads[0])
}

func sameContents(a, b value.Value) bool {
	x, errA := a.Bytes()
	y, errB := b.Bytes()
	return errA == nil && errB == nil && bytes.Equal(x, y)
}
