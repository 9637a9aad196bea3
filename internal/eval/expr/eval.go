package expr

import (
	"cmp"
	"errors"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxSteps bounds one evaluation. Finding types visits some parts several times.
const maxSteps = 200_000

// node is one operation of a parsed expression.
type node interface {
	eval(e *evaluator) (value.Value, error)
}

type (
	name   string
	dollar string
	// sizeof has a type or an operand.
	sizeof struct {
		spec    *typeSpec
		operand node
	}
	assignment struct {
		op             string // of a compound assignment: "+" for +=
		target, source node
		accumulates    bool // the source mentions the $variable that is the target
	}
)

type evaluator struct {
	scope Scope
	env   *value.Env
	steps *int
	// readOnly means that assignments do nothing.
	readOnly bool
	// typesOnly means that env's memory is all zeros, so only the types of results count.
	typesOnly bool
	// inArgument means that assignments are refused, since the function may prove to be one that cannot be called.
	inArgument bool
}

func newEvaluator(scope Scope) *evaluator {
	return &evaluator{scope: scope, env: scope.Env(), steps: new(int)}
}

func (e *evaluator) eval(n node) (value.Value, error) {
	*e.steps++
	if *e.steps > maxSteps {
		return value.Value{}, fault.Unsupported.Errorf("the expression is too complex")
	}
	v, err := n.eval(e)
	if err == nil && e.typesOnly && v.Env() != e.env {
		v = value.At(e.env, v.Type, 0)
	}
	return v, err
}

type zeros struct{}

func (zeros) ReadMemory(_ uint64, buf []byte) error {
	clear(buf)
	return nil
}

// errNeedsTarget ends an evaluation for types only, at a value whose type depends on its contents.
var errNeedsTarget = errors.New("the type depends on the target's memory")

// withoutWrites returns an evaluator that reads the target, but changes nothing.
func (e *evaluator) withoutWrites() *evaluator {
	return &evaluator{scope: e.scope, env: e.scope.Env(), steps: e.steps, readOnly: true}
}

// unevaluated returns a value of the type that n has, as for the operand of sizeof. It reads
// the target only if the types alone are not enough.
func (e *evaluator) unevaluated(n node) (value.Value, error) {
	if e.typesOnly {
		return e.eval(n)
	}
	env := *e.env
	env.Memory, env.Writer, env.Classes = zeros{}, nil, nil
	typeChecker := &evaluator{scope: e.scope, env: &env, steps: e.steps, readOnly: true, typesOnly: true}
	v, err := typeChecker.eval(n)
	if err != nil {
		return e.withoutWrites().eval(n)
	}
	return v, nil
}

// unwrap follows references and wrappers. It fails at an empty wrapper.
func (e *evaluator) unwrap(v value.Value) (value.Value, value.View, error) {
	if e.typesOnly {
		v, err := v.Referent()
		if err == nil && v.View() != nil {
			err = errNeedsTarget
		}
		return v, nil, err
	}
	v, view, err := v.Unwrap()
	if wrapper, ok := view.(value.Wrapper); ok {
		err = emptyError(v, wrapper)
	}
	return v, view, err
}

func emptyError(v value.Value, wrapper value.Wrapper) error {
	if wrapper.Err != nil {
		return wrapper.Err
	}
	return fault.Failed.Errorf("this %s holds no value: %s", v.Type, wrapper.Empty)
}

// plain returns the value that operators see in v: what a reference or wrapper holds, or a
// smart pointer's raw pointer.
func (e *evaluator) plain(v value.Value) (value.Value, error) {
	v, view, err := e.unwrap(v)
	if smart, ok := view.(value.SmartPointer); ok {
		return withNote(smart.Pointer, v), nil
	}
	return v, err
}

func (e *evaluator) operand(n node) (value.Value, error) {
	v, err := e.eval(n)
	if err != nil {
		return v, err
	}
	return e.plain(v)
}

// withNote gives a result the note of the first of its sources that has one.
func withNote(result value.Value, sources ...value.Value) value.Value {
	for _, source := range sources {
		result.Note = cmp.Or(result.Note, source.Note)
	}
	return result
}

func (n name) eval(e *evaluator) (value.Value, error)   { return e.foldedName(string(n)) }
func (n dollar) eval(e *evaluator) (value.Value, error) { return e.scope.Dollar(string(n)) }

func (n sizeof) eval(e *evaluator) (value.Value, error) {
	var v value.Value
	var err error
	if n.spec != nil {
		v.Type, err = n.spec.resolve(e.scope)
	} else {
		v, err = e.unevaluated(n.operand)
	}
	if err != nil {
		return v, err
	}
	t := v.Type.Underlying()
	if t.Kind == ctype.Reference {
		t = t.Elem.Underlying()
	}
	if isClass(targetType(t)) {
		return v, fault.Unsupported.Errorf("the size of a polymorphic value depends on its dynamic type; _vptr%%_size has that of one object")
	}
	if (t.Kind == ctype.Shaped || t.Kind == ctype.Pointer && t.Fortran) && n.operand != nil {
		return e.dataSize(n.operand)
	}
	if t.Kind == ctype.Array && t.Len == ctype.UnknownLen || t.Kind == ctype.Void || t.Kind == ctype.Function {
		return v, fault.Syntax.Errorf("%s has no size", t)
	}
	size, err := t.Stride()
	return value.FromUint(e.env, e.env.SizeType(), size), err
}

func (n assignment) eval(e *evaluator) (value.Value, error) {
	if e.inArgument {
		return value.Value{}, fault.Unsupported.Errorf("a function's argument cannot assign")
	}
	source, err := e.eval(n.source)
	if err != nil {
		return source, err
	}
	variable, isDollar := n.target.(dollar)
	var target value.Value
	if !isDollar || n.op != "" {
		target, err = e.eval(n.target)
		if err != nil {
			return target, err
		}
	}
	if n.op != "" {
		source, err = e.apply(n.op, target, source)
		if err != nil {
			return source, err
		}
	}
	if isDollar {
		return e.assignDollar(variable, source, n.accumulates || n.op != "")
	}
	if to, from, ok := e.times(target, source); ok {
		source, err = e.countIn(to, from)
		if err != nil {
			return source, err
		}
	}
	// A smart pointer stays whole here, since overwriting its pointer would corrupt its owner.
	target, _, err = e.unwrap(target)
	if err != nil || e.readOnly || e.scope != nil && e.scope.Repeats() {
		return target, err
	}
	source, err = e.plain(source)
	if err != nil {
		return source, err
	}
	return target, target.Assign(source)
}

func (e *evaluator) assignDollar(variable dollar, v value.Value, accumulates bool) (value.Value, error) {
	v, err := v.Referent()
	if err != nil || e.readOnly {
		return v, err
	}
	if accumulates && e.scope.Repeats() {
		return e.eval(variable)
	}
	v, err = v.Copy()
	if err != nil {
		return v, err
	}
	return v, e.scope.SetDollar(string(variable), v, accumulates)
}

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
