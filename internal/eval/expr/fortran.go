package expr

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// atComponent reports whether "%" comes next and selects a component of a Fortran value. Otherwise it is C's remainder.
func (p *parser) atComponent(operand node) bool {
	if !p.peek().is("%") || p.at(p.next+1).kind != wordToken {
		return false
	}
	if p.scope == nil {
		p.guessed = true
		return false
	}
	v, err := newEvaluator(p.scope).withoutWrites().eval(operand)
	if err != nil {
		return false
	}
	t := v.Type.Underlying()
	for t.Kind == ctype.Pointer || t.Kind == ctype.Reference || t.Kind == ctype.Shaped {
		t = t.Elem.Underlying()
	}
	return t.Fortran && (value.IsRecord(t) || t.Kind == ctype.Complex)
}

// commonBlock parses /name/ after its first slash, and returns the block's symbol.
func (p *parser) commonBlock() node {
	block := p.take().text
	p.expect("/")
	return name(strings.ToLower(block) + "_")
}

func (p *parser) atCommonBlock() bool {
	return p.peek().is("/") && p.at(p.next+1).kind == wordToken && p.at(p.next+2).is("/")
}

// foldedName finds a Fortran variable whatever the case of its name. The compiler records names in lower case.
func (e *evaluator) foldedName(typed string) (value.Value, error) {
	v, err := e.scope.Name(typed)
	if lower := strings.ToLower(typed); lower != typed && errors.Is(err, fault.NoSymbol) {
		folded, foldedErr := e.scope.Name(lower)
		if foldedErr == nil && folded.Type.Fortran {
			return folded, nil
		}
	}
	return v, err
}

// component finds a component of a derived type, an inherited one too, or a part of a complex number.
func (e *evaluator) component(v value.Value, typed string, depth int) (value.Value, error) {
	t, lower := v.Type.Underlying(), strings.ToLower(typed)
	if part := slices.Index([]string{"re", "im"}, lower); part >= 0 && t.Kind == ctype.Complex {
		half := &ctype.Type{Kind: ctype.Float, Name: strings.Replace(t.Name, "complex", "real", 1), Size: t.Size / 2, Fortran: true}
		return v.Part(half, uint64(part)*half.Size), nil
	}
	found, err := v.Field(lower)
	if !errors.Is(err, fault.NoSymbol) {
		return found, err
	}
	// The first component of an extended type is its parent, and that of a polymorphic value is the object.
	if members, _ := v.Members(); len(members) > 0 {
		first := members[0]
		if first.Name == "_data" || strings.HasSuffix("::"+first.Value.Type.Name, "::"+first.Name) {
			if inherited, innerErr := e.member(first.Value, lower, false, depth+1); !errors.Is(innerErr, fault.NoSymbol) {
				return inherited, innerErr
			}
		}
	}
	return found, err
}

// componentOfEach is points%x: the array of one component of every element.
func (e *evaluator) componentOfEach(array *value.Array, typed string, depth int) (value.Value, error) {
	first, err := e.member(array.First, typed, false, depth+1)
	if err != nil {
		return first, err
	}
	return partOfEach(array, first, typed)
}

// partOfEach returns the array of one part of every element, given that of the first.
func partOfEach(array *value.Array, first value.Value, typed string) (value.Value, error) {
	start, _ := array.First.Address()
	size, _ := array.First.Type.Sizeof()
	if at, ok := first.Address(); !ok || at-start >= size || first.Kind() == ctype.Shaped || first.Kind() == ctype.Pointer {
		return first, errNotInElement(typed)
	}
	return (&value.Array{First: first}).Section(0, array.Extents), nil
}

func errNotInElement(component string) error {
	return fault.Syntax.Errorf("%s is an array or a pointer, so select one element before it", component)
}

// subscriptsOfEach evaluates points%name(1:2) and names(:)(1:2), whose last subscripts apply within every element.
// It returns false if n has another form.
func (e *evaluator) subscriptsOfEach(n call) (value.Value, bool, error) {
	var array *value.Array
	var first value.Value
	part := "the substring"
	switch callee := n.callee.(type) {
	case member:
		array, part = e.arrayOf(callee.operand), callee.name
		if array == nil {
			return first, false, nil
		}
		var err error
		first, err = e.member(array.First, part, false, 0)
		if err != nil || !isSubscripted(first.Type) {
			return first, false, nil
		}
		if t := first.Type.Underlying(); t.Kind == ctype.Pointer || t.Kind == ctype.Shaped && t.Shape.Data != nil {
			return first, true, errNotInElement(part)
		}
	case call:
		if len(n.arguments) != 1 {
			return first, false, nil
		}
		_, isRange := n.arguments[0].(triplet)
		if array = e.arrayOf(callee); !isRange || array == nil || array.First.Kind() != ctype.String {
			return first, false, nil
		}
		first = array.First
	default:
		return first, false, nil
	}
	first, err := e.subscripts(first, n.arguments)
	if err == nil {
		first, err = partOfEach(array, first, part)
	}
	return first, true, err
}

// arrayOf returns the array with its own bounds that n gives, or nil.
func (e *evaluator) arrayOf(n node) *value.Array {
	v, err := e.withoutWrites().eval(n)
	if err != nil {
		return nil
	}
	_, view, _ := e.unwrap(classData(v))
	sequence, _ := view.(value.Sequence)
	return sequence.Array
}

// isClass reports whether t is the record in which gfortran keeps a polymorphic value.
func isClass(t *ctype.Type) bool { return t.Fortran && strings.HasPrefix(t.Name, "__class_") }

// classData returns the object or the array of a polymorphic value, and any other value as it is.
func classData(v value.Value) value.Value {
	if !isClass(targetType(v.Type)) {
		return v
	}
	if held, _, err := v.Unwrap(); err == nil {
		if data, err := held.Field("_data"); err == nil {
			return data
		}
	}
	return v
}

// inquiries are the intrinsic functions that tlv answers from an array's descriptor.
var inquiries = []string{"size", "lbound", "ubound", "allocated", "associated"}

// fortranCall evaluates what looks like a call in C: subscripts, a substring, or an inquiry.
// It returns false if n is none of them.
func (e *evaluator) fortranCall(n call) (value.Value, bool, error) {
	callee, isName := n.callee.(name)
	function := strings.ToLower(string(callee))
	if isName && function == "len" {
		return e.stringLength(n.arguments)
	}
	v, err := e.withoutWrites().eval(n.callee)
	if err == nil {
		v = classData(v)
	}
	if v.Type != nil && isSubscripted(v.Type) {
		if each, ok, err := e.subscriptsOfEach(n); ok {
			return each, true, err
		}
	}
	if err == nil && isSubscripted(v.Type) {
		v, err = e.subscripts(v, n.arguments)
		return v, true, err
	}
	if slices.Contains(inquiries, function) && len(n.arguments) > 0 {
		if v, err := e.eval(n.arguments[0]); err != nil || v.Type.Fortran || v.Kind() == ctype.Shaped {
			if err == nil {
				v, err = e.inquire(function, classData(v), n.arguments[1:])
			}
			return v, true, err
		}
	}
	_, isMember := n.callee.(member)
	switch {
	case isName && errors.Is(err, fault.Ambiguous): // an overloaded function, or arrays in several modules
		return v, true, fault.Unsupported.Errorf("cannot call or index %s: %w", callee, err)
	case isName || isMember: // what is missing may be a function or a method
		return v, errors.Is(err, fault.NotAllocated) || errors.Is(err, fault.Interrupted), err
	default:
		return v, err != nil, err
	}
}

// stringLength is len of a Fortran string, or of each one in an array. It returns false for any other argument.
func (e *evaluator) stringLength(arguments []node) (value.Value, bool, error) {
	if len(arguments) != 1 {
		return value.Value{}, false, nil
	}
	v, err := e.withoutWrites().eval(arguments[0])
	if err != nil || !isSubscripted(v.Type) {
		return v, false, nil
	}
	_, view, err := e.unwrap(v)
	if sequence, _ := view.(value.Sequence); sequence.Array != nil {
		view = sequence.Array.First.View()
	}
	text, ok := view.(value.Text)
	return withNote(value.FromInt(e.env, e.env.SizeType(), text.Len), v), ok || err != nil, err
}

// targetType returns the type that a reference or a Fortran pointer stands for.
func targetType(t *ctype.Type) *ctype.Type {
	t = t.Underlying()
	for t.Kind == ctype.Reference || t.Kind == ctype.Pointer && t.Fortran {
		t = t.Elem.Underlying()
	}
	return t
}

func isSubscripted(t *ctype.Type) bool {
	t = targetType(t)
	return t.Kind == ctype.Shaped || t.Kind == ctype.String || t.Fortran && t.Declared
}

func (e *evaluator) inquire(function string, v value.Value, rest []node) (value.Value, error) {
	if e.typesOnly {
		return v, errNeedsTarget
	}
	held, view, err := v.Unwrap()
	wrapper, absent := view.(value.Wrapper)
	sequence, _ := view.(value.Sequence)
	asksState := function == "allocated" || function == "associated"
	switch {
	case err != nil:
		return v, err
	case len(rest) > 1 || asksState && len(rest) > 0:
		return v, fault.Unsupported.Errorf("too many arguments for %s", function)
	case asksState && (sequence.Array != nil || v.Kind() == ctype.Pointer && held.Type != v.Type || absent):
		return value.FromBool(e.env, !absent), nil
	case absent:
		return v, emptyError(v, wrapper)
	case sequence.Array == nil:
		return v, fault.Syntax.Errorf("%s does not apply to %s", function, v.Type)
	}
	array := *sequence.Array
	if len(rest) == 1 {
		dimension, err := e.position(rest[0])
		if err != nil || dimension < 1 || dimension > int64(len(array.Extents)) {
			return v, cmp.Or(err, fault.Failed.Errorf("the array has no dimension %d", dimension))
		}
		array.Extents = array.Extents[dimension-1 : dimension]
	}
	size, err := array.Size()
	integer := e.env.IntType(8, true)
	if function == "size" || function == "ubound" && err != nil {
		return value.FromInt(e.env, integer, size), err
	}
	bound := func(i int64) (value.Value, error) {
		x := array.Extents[i]
		if x.Len == 0 {
			x.Lower = 1 // as the standard has it
		}
		if function == "ubound" {
			return value.FromInt(e.env, integer, x.Upper()), nil
		}
		return value.FromInt(e.env, integer, x.Lower), nil
	}
	if len(rest) == 1 {
		return bound(0)
	}
	rank := int64(len(array.Extents))
	return value.FromView(e.env, ctype.ArrayOf(integer, rank), value.Indexed(rank, bound)), nil
}

// dataSize is sizeof for an array with a shape or a Fortran pointer: the size of the data, and not of what leads to it.
func (e *evaluator) dataSize(n node) (value.Value, error) {
	e = e.withoutWrites()
	v, view, err := e.container(n)
	sequence, _ := view.(value.Sequence)
	switch {
	case err != nil:
		return v, err
	case sequence.Array == nil && v.Kind() == ctype.Shaped:
		return v, fault.Syntax.Errorf("%s has no size", v.Type)
	case sequence.Array == nil:
		size, err := v.Type.Stride()
		return value.FromUint(e.env, e.env.SizeType(), size), err
	}
	count, countErr := sequence.Array.Size()
	size, err := sequence.Array.First.Type.Stride()
	return value.FromUint(e.env, e.env.SizeType(), uint64(count)*size), cmp.Or(countErr, err)
}

// orderPadded compares two strings as Fortran does, with blanks added to the shorter one.
func orderPadded(a, b value.Value) (int, error) {
	first, errA := Text(a)
	second, errB := Text(b)
	pad := func(text string) []byte {
		return append([]byte(text), bytes.Repeat([]byte{' '}, max(len(first), len(second))-len(text))...)
	}
	return bytes.Compare(pad(first), pad(second)), cmp.Or(errA, errB)
}

// fortranOperand returns what a(1) or a%b starts from, and nil if n looks like a function, a method or a remainder.
func (e *Expr) fortranOperand(n node) node {
	switch n := n.(type) {
	case call:
		callee, isName := n.callee.(name)
		_, isMethod := n.callee.(member)
		if !isMethod && (!isName || callee != "len" && !slices.Contains(inquiries, strings.ToLower(string(callee)))) {
			return n.callee
		}
	case binary:
		if _, isPath := (&Expr{Text: e.Text, root: n.right}).Root(); isPath && n.op == "%" && !strings.Contains(e.Text, " %") {
			return n.left
		}
	}
	return nil
}
