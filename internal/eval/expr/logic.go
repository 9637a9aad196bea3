package expr

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

type (
	logical struct {
		op          string
		left, right node
	}
	conditional struct{ condition, then, otherwise node }
)

// truth evaluates a condition, and also returns its value. An empty wrapper is false, and one that holds a
// struct is true.
func (e *evaluator) truth(n node) (bool, value.Value, error) {
	v, err := e.eval(n)
	if err != nil {
		return false, v, err
	}
	held, view, err := e.unwrap(v)
	switch view := view.(type) {
	case value.Wrapper:
		return false, v, nil
	case value.SmartPointer:
		held = view.Pointer
	}
	if err != nil {
		return false, v, err
	}
	if value.IsRecord(held.Type) {
		if outer, _ := v.Referent(); outer.Type != held.Type { // unwrap has read the reference
			return true, v, nil
		}
	}
	if held, err = held.Decay(); err != nil {
		return false, v, err
	}
	truth, err := held.Truth()
	return truth, v, err
}

func (n logical) eval(e *evaluator) (value.Value, error) {
	truth, left, err := e.truth(n.left)
	var right value.Value
	if err == nil && truth == (n.op == "&&") {
		truth, right, err = e.truth(n.right)
	}
	return noted(value.FromBool(e.env, truth), left, right), err
}

func (n conditional) eval(e *evaluator) (value.Value, error) {
	truth, condition, err := e.truth(n.condition)
	if err != nil {
		return condition, err
	}
	taken, skipped := n.then, n.otherwise
	if !truth {
		taken, skipped = skipped, taken
	}
	if e.typesOnly {
		// Branches of unlike types keep their own, so the real condition has to choose.
		return e.mergedBranches(taken, skipped)
	}
	v, err := e.eval(taken)
	if err != nil {
		return v, err
	}
	// The branch that is skipped affects only the type, so it may well be unreadable.
	if other, err := e.unevaluated(skipped); err == nil {
		if t := e.branchType(v, other); t != nil && !value.SameType(t, v.Type) {
			return e.convert(noted(v, condition), t)
		}
	}
	return noted(v, condition), nil
}

func (e *evaluator) mergedBranches(a, b node) (value.Value, error) {
	first, err := e.eval(a)
	if err != nil {
		return first, err
	}
	second, err := e.eval(b)
	if err != nil {
		return second, err
	}
	if t := e.branchType(first, second); t != nil {
		return value.At(e.env, t, 0), nil
	}
	return first, errNeedsTarget
}

// branchType returns the type that both branches of ?: convert to, or nil if there is none.
func (e *evaluator) branchType(a, b value.Value) *ctype.Type {
	a, errA := e.plain(a)
	b, errB := e.plain(b)
	switch {
	case errA != nil || errB != nil:
		return nil
	case value.SameType(a.Type, b.Type), a.Kind() == ctype.Pointer && value.IsInteger(b.Type):
		return a.Type
	case b.Kind() == ctype.Pointer && value.IsInteger(a.Type):
		return b.Type
	case value.IsNumber(a.Type) && value.IsNumber(b.Type):
		return e.commonType(a, b)
	default:
		return nil
	}
}

// convert is Convert that sees through wrappers.
func (e *evaluator) convert(v value.Value, t *ctype.Type) (value.Value, error) {
	v, err := e.plain(v)
	if err != nil || value.SameType(v.Type, t) {
		return v, err
	}
	return v.Convert(t)
}
