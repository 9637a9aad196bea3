package expr

import (
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxIndirections bounds the pointers and wrappers that one "." looks through.
const maxIndirections = 32

type member struct {
	operand node
	name    string
	arrow   bool
}

func (n member) eval(e *evaluator) (value.Value, error) {
	v, err := e.eval(n.operand)
	if err != nil {
		return v, err
	}
	return e.member(v, n.name, n.arrow, 0)
}

func (e *evaluator) member(v value.Value, name string, arrow bool, depth int) (value.Value, error) {
	v, err := v.Referent()
	if err != nil {
		return v, err
	}
	if depth > maxIndirections {
		return v, fault.Unreadable.Errorf("%s leads back to itself", v.Type)
	}
	view := v.View()
	if view != nil && e.typesOnly {
		return v, errNeedsTarget
	}
	pointer := v
	switch view := view.(type) {
	case value.Wrapper:
		return e.wrappedMember(v, view, name, arrow, depth)
	case value.Damaged:
		if own, err := v.Field(name); err == nil {
			return own, nil
		}
		return v, view.Err
	case value.SmartPointer:
		// Rust has no arrow, so there a dot always leads to the target.
		if own, err := v.Field(name); err == nil && !arrow && !v.Type.Underlying().Rust {
			return own, nil
		}
		pointer = view.Pointer
	case value.Sequence:
		if view.Array != nil {
			return e.componentOfEach(view.Array, name, depth)
		}
	case value.Record:
		if i := slices.IndexFunc(view.Fields, func(m value.Member) bool { return m.Name == name }); i >= 0 {
			return withNote(view.Fields[i].Value, v), nil
		}
		if !value.IsRecord(v.Type) && v.Kind() != ctype.Pointer && v.Kind() != ctype.Array {
			return v, view.NoField(v.Type, name)
		}
	}
	if pointer.Kind() == ctype.Pointer || arrow && pointer.Kind() == ctype.Array {
		target, err := pointer.Deref()
		if err != nil {
			return v, err
		}
		return e.member(target, name, false, depth+1)
	}
	if v.Type.Fortran {
		return e.component(v, name, depth)
	}
	if _, err := strconv.Atoi(name); err == nil {
		name = "__" + name // as rustc names the fields of a tuple
	}
	return v.Field(name)
}

// wrappedMember prefers a member of the held value to one of the wrapper's own, except in a facade.
func (e *evaluator) wrappedMember(v value.Value, wrapper value.Wrapper, name string, arrow bool, depth int) (value.Value, error) {
	if wrapper.Facade {
		if own, err := v.Field(name); err == nil {
			return own, nil
		}
	}
	found, err := value.Value{}, emptyError(v, wrapper)
	if wrapper.Empty == "" {
		found, err = e.member(withNote(wrapper.Held, v), name, arrow, depth+1)
	}
	if err != nil {
		if own, ownErr := v.Field(name); ownErr == nil {
			return own, nil
		}
	}
	return found, err
}

// deref is the operator *. On a wrapper of anything but a pointer it gives the held value.
func (e *evaluator) deref(v value.Value) (value.Value, error) {
	outer, err := v.Referent()
	if err != nil {
		return v, err
	}
	if wrapper, ok := outer.View().(value.Wrapper); ok && wrapper.PointerLike && !e.typesOnly {
		return withNote(wrapper.Held, outer), nil
	}
	v, err = e.plain(outer)
	if err != nil {
		return v, err
	}
	switch wrapped := v.Type != outer.Type; {
	case v.Kind() == ctype.Function, wrapped && v.Kind() != ctype.Pointer:
		return v, nil
	case v.Kind() == ctype.Array:
		return e.element(v, v.View(), 0)
	case value.IsInteger(v.Type):
		return v, fault.Syntax.Errorf("%s is not a pointer; cast it to one, as in *(long *)ADDRESS", v.Type)
	default:
		return v.Deref()
	}
}

// pointee follows wrappers and pointers of any sort to the object at their end.
func (e *evaluator) pointee(v value.Value) (value.Value, value.View, error) {
	for range maxIndirections {
		held, view, err := e.unwrap(v)
		if smart, ok := view.(value.SmartPointer); ok {
			held, view = smart.Pointer, nil
		}
		if err != nil || view != nil || held.Kind() != ctype.Pointer || value.IsText(held.Type) {
			return held, view, err
		}
		v, err = held.Deref()
		if err != nil {
			return v, nil, err
		}
	}
	return v, nil, fault.Unreadable.Errorf("%s leads back to itself", v.Type)
}

// CompleteMembers lists what can follow a "." or "->" that is typed after text. Only the
// operand that text ends with counts. It returns nothing if that has no members.
func CompleteMembers(text string, scope Scope) []string {
	const maxTries = 100
	text = text[max(len(text)-maxLength, 0):]
	tokens := lex(text)
	for start := max(len(tokens)-maxTries, 0); start < len(tokens); start++ {
		p := &parser{text: text, tokens: tokens, next: start, scope: scope}
		if operand := p.postfix(p.primary()); p.err == nil && p.peek().kind == endToken {
			return newEvaluator(scope).withoutWrites().memberNames(operand)
		}
	}
	return nil
}

func (e *evaluator) memberNames(n node) []string {
	v, err := e.eval(n)
	var view value.View
	if err == nil {
		v, view, err = e.pointee(v)
	}
	if err != nil {
		return e.declaredMemberNames(n)
	}
	if whole, err := v.Dynamic(); err == nil {
		v = whole
	}
	return value.ShownNames(v.Type, view)
}

// declaredMemberNames uses only the type, for a value that cannot be read.
func (e *evaluator) declaredMemberNames(n node) []string {
	v, err := e.unevaluated(n)
	if err != nil {
		return nil
	}
	t := v.Type.Underlying()
	for t.Kind == ctype.Pointer || t.Kind == ctype.Reference {
		t = t.Elem.Underlying()
	}
	return value.MemberNames(t)
}
