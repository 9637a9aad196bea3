package expr

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// The functions here apply one operator to values that the caller has, so that scripts and
// the Go API get the same results as expressions do.

// constant is an operand that has already been evaluated.
type constant value.Value

func (n constant) eval(*evaluator) (value.Value, error) { return value.Value(n), nil }

// evaluatorFor returns an evaluator with no scope, for operations that involve no names.
func evaluatorFor(v value.Value) *evaluator { return &evaluator{env: v.Env(), steps: new(int)} }

// Member is v.name.
func Member(v value.Value, name string) (value.Value, error) {
	return evaluatorFor(v).member(v, name, false, 0)
}

// Index is v[key].
func Index(v, key value.Value) (value.Value, error) {
	return index{constant(v), constant(key)}.eval(evaluatorFor(v))
}

// Deref is *v.
func Deref(v value.Value) (value.Value, error) { return evaluatorFor(v).deref(v) }

// Binary is a op b, for an operator of arithmetic or comparison.
func Binary(op string, a, b value.Value) (value.Value, error) { return evaluatorFor(a).apply(op, a, b) }

// Cast is (t)v.
func Cast(v value.Value, t *ctype.Type) (value.Value, error) {
	return cast{}.apply(evaluatorFor(v), v, t)
}

// Assign is target = source.
func Assign(target, source value.Value) error {
	_, err := assignment{target: constant(target), source: constant(source)}.eval(evaluatorFor(target))
	return err
}

// Plain returns what operators see in v: what a reference or wrapper holds, or a smart
// pointer's raw pointer.
func Plain(v value.Value) (value.Value, error) { return evaluatorFor(v).plain(v) }

// Pointee follows wrappers and pointers of any sort to the object at their end, and returns
// it with its view, if it has one.
func Pointee(v value.Value) (value.Value, value.View, error) { return evaluatorFor(v).pointee(v) }

// Len is v.size().
func Len(v value.Value) (int64, error) {
	v, view, err := Pointee(v)
	if err != nil {
		return 0, err
	}
	return evaluatorFor(v).length(v, view)
}
