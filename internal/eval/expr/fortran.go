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
	start, _ := array.First.Address()
	size, _ := array.First.Type.Sizeof()
	if at, ok := first.Address(); !ok || at-start >= size || first.Kind() == ctype.Shaped || first.Kind() == ctype.Pointer {
		return first, fault.Syntax.Errorf("%s is an array or a pointer, so select one element before it", typed)
	}
	return (&value.Array{First: first}).Section(0, array.Extents), nil
}

// inquiries are the intrinsic functions that tlv answers from an array's descriptor.
var inquiries = []string{"size", "lbound", "ubound", "allocated", "associated"}

// fortranCall evaluates what looks like a call in C: subscripts, a substring, or an inquiry.
// It returns false if n is none of them.
func (e *evaluator) fortranCall(n call) (value.Value, bool, error) {
	callee, isName := n.callee.(name)
	function := strings.ToLower(string(callee))
	if isName && function == "len" {
		return value.Value{}, false, nil
	}
	v, err := e.withoutWrites().eval(n.callee)
	if err == nil && isSubscripted(v.Type) {
		v, err = e.subscripts(v, n.arguments)
		return v, true, err
	}
	if slices.Contains(inquiries, function) && len(n.arguments) > 0 {
		if v, err := e.eval(n.arguments[0]); err != nil || v.Type.Fortran || v.Kind() == ctype.Shaped {
			if err == nil {
				v, err = e.inquire(function, v, n.arguments[1:])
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

func isSubscripted(t *ctype.Type) bool {
	t = t.Underlying()
	for t.Kind == ctype.Reference || t.Kind == ctype.Pointer && t.Fortran {
		t = t.Elem.Underlying()
	}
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

// dataSize is sizeof for an array with a shape: the size of its elements, and not of its descriptor.
func (e *evaluator) dataSize(n node) (value.Value, error) {
	e = e.withoutWrites()
	v, view, err := e.container(n)
	sequence, _ := view.(value.Sequence)
	if err != nil || sequence.Array == nil {
		return v, cmp.Or(err, fault.Syntax.Errorf("%s has no size", v.Type))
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
