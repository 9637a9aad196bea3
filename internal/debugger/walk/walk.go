// Package walk is what scripts and the Go API have in common, beyond the operators of
// package expr: going through containers, reading text, and users' own printers.
package walk

import (
	"cmp"
	"iter"
	"math/big"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// MaxItems bounds one pass over a container, whose length may be garbage.
const MaxItems = 1 << 26

// Eval evaluates an expression. Values are lazy, but a variable that the thread lacks is
// an error at once.
func Eval(scope expr.Scope, text string) (value.Value, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return value.Value{}, err
	}
	v, err := e.Eval(scope)
	if err != nil {
		return v, err
	}
	if _, inMemory := v.Address(); !inMemory && v.BitSize() == 0 {
		_, err = v.Copy()
	}
	return v, err
}

// Type finds a type by any spelling that a cast accepts.
func Type(env *value.Env, text string) (*ctype.Type, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	return e.EvalType(typeScope{env})
}

// typeScope holds types and nothing else, since a printer belongs to no thread.
type typeScope struct{ env *value.Env }

func (s typeScope) Env() *value.Env                       { return s.env }
func (s typeScope) Type(name string) (*ctype.Type, error) { return s.env.LookupType(name) }

func (typeScope) Name(name string) (value.Value, error) {
	return value.Value{}, fault.NoSymbol.Errorf("there is no type %s", name)
}

func (s typeScope) Dollar(name string) (value.Value, error) { return s.Name("$" + name) }

func (typeScope) SetDollar(string, value.Value) error {
	return fault.Syntax.Errorf("a type cannot assign")
}

// Address returns where a value is, or where a reference's referent is.
func Address(v value.Value) (uint64, bool) {
	referent, err := v.Referent()
	if err != nil {
		return 0, false
	}
	return referent.Address()
}

// Integer returns n as a long, or as the first wider type that can hold it.
func Integer(env *value.Env, n *big.Int) (value.Value, error) {
	switch {
	case n.IsInt64():
		return value.FromBig(env, env.IntType(8, true), n), nil
	case n.IsUint64():
		return value.FromBig(env, env.IntType(8, false), n), nil
	case n.BitLen() < 128 || n.BitLen() == 128 && n.Sign() > 0:
		return value.FromBig(env, env.IntType(16, n.Sign() < 0), n), nil
	default:
		return value.Value{}, fault.Unsupported.Errorf("a number of %d bits fits no type of the target", n.BitLen())
	}
}

// Text reads all of a string, or the characters of an array or pointer up to a NUL.
func Text(v value.Value) (string, error) {
	v, view, err := expr.Pointee(v)
	if err != nil {
		return "", err
	}
	if text, ok := view.(value.Text); ok {
		if text.Len < 0 || text.Len > value.MaxBytes {
			return "", fault.Unsupported.Errorf("the string claims %d characters; tlv reads at most %d", text.Len, value.MaxBytes)
		}
		data, err := text.Read(text.Len)
		return value.DecodeText(data, text.Width), err
	}
	if !value.IsText(v.Type) {
		return "", cmp.Or(Failure(view), fault.Syntax.Errorf("%s is not a string", v.Type))
	}
	const maxChars = value.MaxBytes / 4
	data, more, err := v.CString(maxChars)
	if more && err == nil {
		err = fault.Unsupported.Errorf("the string has no end within %d characters", maxChars)
	}
	return value.DecodeText(data, int(v.Type.Underlying().Elem.Underlying().Size)), err
}

// Elements yields the elements of an array or sequence, or the keys of a map. It looks
// through pointers, and stops after an error.
func Elements(v value.Value) iter.Seq2[value.Value, error] {
	v, view, err := expr.Pointee(v)
	if u := v.Type; err == nil && view == nil && v.Kind() == ctype.Array && u.Underlying().Len != ctype.UnknownLen {
		view = value.SequenceFrom(v.Part(u.Underlying().Elem, 0), u.Underlying().Len)
	}
	switch view := view.(type) {
	case value.Sequence:
		return bounded(v, view.All, func(element value.Value) value.Value { return noted(element, v) })
	case value.Map:
		return bounded(v, view.All, func(entry value.Entry) value.Value { return noted(entry.Key, v) })
	default:
		return failing[value.Value](cmp.Or(err, fault.Syntax.Errorf("%s is not an array or a container that tlv knows", v.Type)))
	}
}

// Entries is like Elements for the keys and values of a map.
func Entries(v value.Value) iter.Seq2[value.Entry, error] {
	v, view, err := expr.Pointee(v)
	m, ok := view.(value.Map)
	if err != nil || !ok {
		return failing[value.Entry](cmp.Or(err, Failure(view), fault.Syntax.Errorf("%s is not a map that tlv knows", v.Type)))
	}
	return bounded(v, m.All, func(entry value.Entry) value.Entry {
		return value.Entry{Key: noted(entry.Key, v), Value: noted(entry.Value, v)}
	})
}

// Members lists the fields and bases of a struct as they are in memory. It looks through pointers.
func Members(v value.Value) ([]value.Member, error) {
	v, err := record(v)
	if err != nil {
		return nil, err
	}
	return v.Members()
}

// Field returns a member of a struct as it is in memory, whatever a printer shows in its place.
func Field(v value.Value, name string) (value.Value, error) {
	v, err := record(v)
	if err != nil {
		return v, err
	}
	return v.Field(name)
}

func record(v value.Value) (value.Value, error) {
	v, err := v.Referent()
	if err == nil && v.Kind() == ctype.Pointer {
		return v.Deref()
	}
	return v, err
}

// Contains reports whether a map has a key, or a sequence an element equal to it.
func Contains(v, item value.Value) (bool, error) {
	for element, err := range Elements(v) {
		equal := false
		if err == nil {
			equal, err = Compare("==", element, item)
		}
		if equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

// Compare applies an operator of comparison.
func Compare(op string, a, b value.Value) (bool, error) {
	result, err := expr.Binary(op, a, b)
	if err != nil {
		return false, err
	}
	return result.Truth()
}

// Truth reports whether a value is other than zero, null or empty. Any other struct is true.
func Truth(v value.Value) (bool, error) {
	v, view, err := v.Unwrap()
	if err != nil {
		return false, err
	}
	switch view := view.(type) {
	case value.Wrapper:
		return false, nil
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
	return v.Truth()
}

func bounded[In, Out any](container value.Value, items iter.Seq2[In, error], convert func(In) Out) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		count := 0
		for item, err := range items {
			if count++; count > MaxItems {
				err = fault.Unsupported.Errorf("the container has over %d elements, or is circular", MaxItems)
			}
			if err = cmp.Or(err, container.Env().Interrupted()); err != nil {
				failing[Out](err)(yield)
				return
			}
			if !yield(convert(item), nil) {
				return
			}
		}
	}
}

func failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		yield(zero, err)
	}
}

func noted(part, whole value.Value) value.Value {
	part.Note = cmp.Or(part.Note, whole.Note)
	return part
}
