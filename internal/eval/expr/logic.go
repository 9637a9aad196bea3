package expr

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

type (
	logical struct {
		op          string
		left, right node
	}
	conditional struct{ condition, then, otherwise node }
)

// Truth reports whether a value is other than zero, null or empty. A wrapper is as true as what it
// holds, and any other struct is true.
func Truth(v value.Value) (bool, error) { return evaluatorFor(v).isTrue(v) }

func (e *evaluator) isTrue(v value.Value) (bool, error) {
	v, view, err := e.unwrap(v)
	if _, isEmpty := view.(value.Wrapper); isEmpty {
		return false, nil
	} else if err != nil {
		return false, err
	}
	switch view := view.(type) {
	case value.SmartPointer:
		return view.Pointer.Truth()
	case value.Text:
		return view.Len != 0, nil
	case value.Sequence, value.Map:
		for _, err := range Elements(v) {
			return err == nil, err
		}
		return false, nil
	}
	if value.IsRecord(v.Type) || view != nil {
		return true, nil
	}
	v, err = v.Decay()
	if err != nil {
		return false, err
	}
	return v.Truth()
}

// truth evaluates a condition, and also returns its value.
func (e *evaluator) truth(n node) (bool, value.Value, error) {
	v, err := e.eval(n)
	if err != nil {
		return false, v, err
	}
	// A plain struct is always true, so testing one is a mistake.
	if outer, err := v.Referent(); err == nil && value.IsRecord(outer.Type) && outer.View() == nil {
		return false, v, fault.Syntax.Errorf("%s is a struct, not a condition; name one of its members", outer.Type)
	}
	truth, err := e.isTrue(v)
	return truth, v, err
}

func (n logical) eval(e *evaluator) (value.Value, error) {
	truth, left, err := e.truth(n.left)
	var right value.Value
	if err == nil && truth == (n.op == "&&") {
		truth, right, err = e.truth(n.right)
	}
	return withNote(value.FromBool(e.env, truth), left, right), err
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
		// If the branches have no common type, the result's type depends on the real condition.
		return e.mergedBranches(taken, skipped)
	}
	v, err := e.eval(taken)
	if err != nil {
		return v, err
	}
	// The branch that is skipped affects only the type, so it may well be unreadable.
	if other, err := e.unevaluated(skipped); err == nil {
		if t := e.branchType(v, other); t != nil && !value.SameType(t, v.Type) {
			return e.convert(withNote(v, condition), t)
		}
	}
	return withNote(v, condition), nil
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
