package expr

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/value"
)

// call is len(x), a function that the scope knows, or a method that tlv answers from a value's view.
type call struct {
	callee    node
	arguments []node
}

func noCalls(what string) error {
	return fault.Unsupported.Errorf("cannot call %s: tlv runs no code in the target; it answers size(), empty(), "+
		"front(), back(), at(), get(), value(), has_value(), load(), use_count() and a duration's count() for the types that it knows", what)
}

func (n call) eval(e *evaluator) (value.Value, error) {
	result, found, callErr := e.scopeCall(n)
	if found {
		return result, callErr
	}
	if v, isFortran, err := e.fortranCall(n); isFortran {
		return v, err
	}
	switch callee := n.callee.(type) {
	case member:
		v, err := e.eval(callee.operand)
		if err != nil {
			return v, err
		}
		return e.method(v, callee, n.arguments)
	case name:
		if callee == "len" && len(n.arguments) == 1 {
			return call{callee: member{operand: n.arguments[0], name: "len"}}.eval(e)
		}
		return value.Value{}, cmp.Or(callErr, noCalls(string(callee)))
	default:
		return value.Value{}, noCalls("a function")
	}
}

// scopeCall offers a call to the scope. An error without found is an argument's, which may yet be a Fortran subscript.
func (e *evaluator) scopeCall(n call) (result value.Value, found bool, err error) {
	callee, isName := n.callee.(name)
	if !isName || callee == "len" || e.typesOnly {
		return result, false, nil
	}
	inner := *e
	inner.inArgument = true
	args := make([]value.Value, len(n.arguments))
	for i, argument := range n.arguments {
		args[i], err = inner.eval(argument)
		if err != nil {
			return result, false, err
		}
	}
	return e.scope.Call(string(callee), args)
}

func (e *evaluator) method(v value.Value, callee member, arguments []node) (value.Value, error) {
	switch callee.name {
	case "local":
		if len(arguments) == 0 {
			return e.wrapperMethod(v, callee)
		}
	case "get", "value", "load", "has_value":
		if len(arguments) == 0 || callee.name == "load" { // a memory order changes nothing here
			return e.wrapperMethod(v, callee)
		}
	case "size", "length", "len", "empty", "is_empty", "front", "back":
		if e.holdsOneOfMany(v) {
			return v, fault.Unsupported.Errorf("tlv reads only this thread's element of %s; write .local().%s()", v.Type, callee.name)
		}
		if len(arguments) == 0 {
			v, view, err := e.pointee(v)
			if err == nil && view == nil && !e.typesOnly {
				v, view, err = containerBase(v)
			}
			if err != nil {
				return v, err
			}
			result, err := e.containerMethod(v, view, callee.name)
			return withNote(result, v), err
		}
	case "count", "time_since_epoch":
		if t, ok := e.timeOf(v); ok && len(arguments) == 0 {
			return t.method(callee.name)
		}
	case "use_count":
		if len(arguments) == 0 && !e.typesOnly {
			return e.useCount(v, callee.arrow)
		}
	case "at":
		v, view, err := e.pointee(v)
		if err != nil {
			return v, err
		}
		if view != nil && len(arguments) == 1 {
			return e.subscript(v, view, arguments[0])
		}
	}
	return v, noCalls(callee.name + "()")
}

// wrapperMethod answers for a wrapper or smart pointer, or a pointer to one.
func (e *evaluator) wrapperMethod(v value.Value, callee member) (value.Value, error) {
	v, err := v.Referent()
	if err == nil && (callee.arrow || v.Kind() == ctype.Pointer) {
		v, err = e.deref(v)
	}
	if err != nil {
		return v, err
	}
	if e.typesOnly {
		return v, errNeedsTarget
	}
	switch view := v.View().(type) {
	case value.Damaged:
		return v, view.Err
	case value.SmartPointer:
		if callee.name == "get" {
			return withNote(view.Pointer, v), nil
		}
	case value.Wrapper:
		if callee.name == "local" && !view.OneOfMany {
			break
		}
		if callee.name == "has_value" && view.Err == nil {
			has, err := hasValue(v)
			return withNote(value.FromBool(e.env, has), v), err
		}
		if view.Empty != "" {
			return v, emptyError(v, view)
		}
		return withNote(view.Held, v), nil
	}
	return v, noCalls(callee.name + "() on " + v.Type.String())
}

// holdsOneOfMany reports whether v is, or leads to, a container of which a printer shows one element.
func (e *evaluator) holdsOneOfMany(v value.Value) bool {
	for range maxIndirections {
		var err error
		switch view := v.View().(type) {
		case value.Wrapper:
			if view.OneOfMany || view.Empty != "" {
				return view.OneOfMany
			}
			v = view.Held
		case value.SmartPointer:
			v = view.Pointer
		default:
			switch v.Kind() {
			case ctype.Reference:
				v, err = v.Referent()
			case ctype.Pointer:
				v, err = v.Deref()
			default:
				return false
			}
		}
		if err != nil {
			break
		}
	}
	return false
}

// useCount answers for a shared_ptr or weak_ptr, or a pointer to one.
func (e *evaluator) useCount(v value.Value, arrow bool) (value.Value, error) {
	v, err := v.Referent()
	if err == nil && (arrow || v.Kind() == ctype.Pointer) {
		v, err = e.deref(v)
	}
	if err != nil {
		return v, err
	}
	count, err := printers.UseCount(v)
	return withNote(value.FromInt(e.env, e.env.IntType(uint64(e.env.Arch.PointerSize), true), count), v), err
}

// hasValue answers for the outermost wrapper that can be empty, such as the Option in a Cell.
func hasValue(v value.Value) (bool, error) {
	engaged := false
	_, view, err := v.UnwrapCases(func(value.Case) { engaged = true })
	if engaged {
		return true, nil
	}
	_, empty := view.(value.Wrapper)
	return !empty, err
}

// ErrUntyped refuses to treat a value whose type is guessed as a container.
var ErrUntyped = fault.Unsupported.Errorf("without debug information, tlv does not know whether this is a container; cast it to its type, or use sizeof for its bytes")

func (e *evaluator) containerMethod(v value.Value, view value.View, method string) (value.Value, error) {
	if v.Type.Guessed {
		return v, ErrUntyped
	}
	if method == "front" && (view != nil || v.Kind() == ctype.Array) {
		return e.element(v, view, 0)
	}
	if sequence, ok := view.(value.Sequence); ok && sequence.Len == ctype.UnknownLen && (method == "empty" || method == "is_empty") {
		count, err := walk(e.env, sequence.All, func(i int64, _ value.Value) bool { return i == 0 })
		return value.FromBool(e.env, count == 0), err
	}
	length, err := e.length(v, view)
	switch {
	case err != nil:
		return v, err
	case method == "front":
		return e.element(v, view, 0)
	case method == "back":
		return e.element(v, view, max(length-1, 0))
	case method == "empty" || method == "is_empty":
		return value.FromBool(e.env, length == 0), nil
	default:
		return value.FromInt(e.env, e.env.SizeType(), length), nil
	}
}

// length counts the elements of a container or array, or the characters at a char pointer.
func (e *evaluator) length(v value.Value, view value.View) (int64, error) {
	switch view := view.(type) {
	case value.Text:
		return view.Len, nil
	case value.Sequence:
		if view.Len != ctype.UnknownLen {
			return view.Len, nil
		}
		return walk(e.env, view.All, func(int64, value.Value) bool { return true })
	case value.Map:
		if view.Len != ctype.UnknownLen {
			return view.Len, nil
		}
		return walk(e.env, view.All, func(int64, value.Entry) bool { return true })
	}
	switch u := v.Type.Underlying(); {
	case isLiteral(v):
		return max(u.Len-1, 0), nil
	case u.Kind == ctype.Array && u.Len != ctype.UnknownLen:
		return u.Len, nil
	case value.IsText(u):
		data, more, err := v.CString(maxStringCompare)
		if more {
			err = fault.Unsupported.Errorf("the string has no end within %d characters", maxStringCompare)
		}
		return int64(len(data)) / int64(max(u.Elem.Underlying().Size, 1)), err
	default:
		return 0, fault.Unsupported.Errorf("the length of %s is not known, and tlv runs no code in the target; look at its members", v.Type)
	}
}
