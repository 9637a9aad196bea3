package proc

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
)

// Value is an object in a target, or the result of a computation. It holds a place and a
// type: each method reads the target anew.
//
// As in expressions, references and wrappers such as std::atomic stand for what they hold,
// and members and elements are found through pointers. The zero Value fails every read.
type Value struct {
	target *Target
	v      value.Value
}

// Entry is one item of a map.
type Entry struct{ Key, Value Value }

func (t *Target) result(v value.Value, err error) (Value, error) {
	if err != nil {
		return Value{}, err
	}
	return Value{t, v}, nil
}

func read[T any](v Value, how func(value.Value) (T, error)) (result T, err error) {
	switch {
	case v.target == nil:
		return result, fault.Failed.Errorf("the Value is empty")
	case v.target.closed:
		return result, errClosed
	default:
		return how(v.v)
	}
}

func (v Value) derive(how func(value.Value) (value.Value, error)) (Value, error) {
	return v.target.result(read(v, how))
}

// Type returns the name of the value's type.
func (v Value) Type() string {
	if v.target == nil {
		return ""
	}
	return v.v.Type.String()
}

// TemplateArguments returns the arguments of the value's class: types by name, and numbers in decimal.
func (v Value) TemplateArguments() ([]string, error) {
	return read(v, func(v value.Value) (arguments []string, err error) {
		definition, err := v.Type.Definition()
		if err != nil {
			return nil, err
		}
		for _, argument := range definition.Arguments {
			if argument.IsValue {
				arguments = append(arguments, strconv.FormatInt(argument.Value, 10))
			} else {
				arguments = append(arguments, fmt.Sprint(argument.Type))
			}
		}
		return arguments, nil
	})
}

// Address returns where the value is. Bitfields and computed values have no address.
func (v Value) Address() (addr uint64, ok bool) {
	if v.target == nil || v.target.closed {
		return 0, false
	}
	return v.v.ReferentAddress()
}

// Note returns a caveat, or "". It is "not-constructed" for a variable, or a part of one,
// whose initializer has not run in its thread.
func (v Value) Note() string { return v.v.Note }

// Int reads an integer, bool, enum or pointer. It fails if the number does not fit.
func (v Value) Int() (int64, error) { return readInteger(v, (*big.Int).IsInt64, (*big.Int).Int64) }

// Uint is like [Value.Int] for a number that is not negative.
func (v Value) Uint() (uint64, error) { return readInteger(v, (*big.Int).IsUint64, (*big.Int).Uint64) }

func readInteger[T int64 | uint64](v Value, fits func(*big.Int) bool, convert func(*big.Int) T) (T, error) {
	n, err := read(v, plain(value.Value.Big))
	if err != nil {
		return 0, err
	}
	if !fits(n) {
		return 0, fault.Failed.Errorf("%v does not fit in Go's %T", n, T(0))
	}
	return convert(n), nil
}

// Float reads any number as the nearest float64.
func (v Value) Float() (float64, error) { return read(v, plain(value.Value.Float)) }

func plain[T any](how func(value.Value) (T, error)) func(value.Value) (T, error) {
	return func(v value.Value) (result T, err error) {
		v, err = expr.Plain(v)
		if err != nil {
			return result, err
		}
		return how(v)
	}
}

// Bool reports whether the value is other than zero, null or empty.
func (v Value) Bool() (bool, error) { return read(v, expr.Truth) }

// Text reads all of a string, or the characters of an array or pointer up to a NUL.
func (v Value) Text() (string, error) { return read(v, expr.Text) }

// Bytes reads the object's own memory.
func (v Value) Bytes() ([]byte, error) {
	data, err := read(v, value.Value.Bytes)
	if err != nil {
		return nil, err
	}
	return slices.Clone(data), nil
}

// Member is v.name. It fails with [ErrNoSymbol] if there is no such member.
func (v Value) Member(name string) (Value, error) {
	return v.derive(func(v value.Value) (value.Value, error) { return expr.Member(v, name) })
}

// MemberNames lists the members of a struct, with those of its bases, sorted by name.
func (v Value) MemberNames() ([]string, error) {
	return read(v, func(v value.Value) ([]string, error) {
		v, view, err := expr.Pointee(v)
		if err != nil {
			return nil, err
		}
		return slices.Sorted(slices.Values(value.ShownNames(v.Type, view))), nil
	})
}

// Raw returns the value without printers, so that it and its parts show their own fields.
func (v Value) Raw() Value {
	if v.target != nil {
		env := *v.v.Env()
		env.Printers = nil
		v.v = v.v.In(&env)
	}
	return v
}

// Len is v.size(), for an array, container or string.
func (v Value) Len() (int, error) {
	length, err := read(v, expr.Len)
	return int(length), err
}

// Index is v[key], for an array, pointer, sequence or map. The key is an operand: a bool, an
// integer, a float, a string, nil for a null pointer, or a Value.
func (v Value) Index(key any) (Value, error) {
	return v.derive(func(container value.Value) (value.Value, error) {
		index, err := v.target.operand(container.Env(), key)
		if err != nil {
			return index, err
		}
		return expr.Index(container, index)
	})
}

// Elements yields the elements of an array or sequence, or the keys of a map. It stops after an error.
func (v Value) Elements() iter.Seq2[Value, error] {
	return each(v, expr.Elements, func(element value.Value) Value { return Value{v.target, element} })
}

// Entries yields the items of a map. It stops after an error.
func (v Value) Entries() iter.Seq2[Entry, error] {
	return each(v, expr.Entries, func(entry value.Entry) Entry {
		return Entry{Value{v.target, entry.Key}, Value{v.target, entry.Value}}
	})
}

func each[In, Out any](v Value, items func(value.Value) iter.Seq2[In, error], convert func(In) Out) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		none, err := read(v, func(container value.Value) (none Out, _ error) {
			for item, err := range items(container) {
				if err != nil || !yield(convert(item), nil) {
					return none, err
				}
				if v.target.closed {
					return none, errClosed
				}
			}
			return none, nil
		})
		if err != nil {
			yield(none, err)
		}
	}
}

// Deref is *v.
func (v Value) Deref() (Value, error) { return v.derive(expr.Deref) }

// Cast is (typeName)v.
func (v Value) Cast(typeName string) (Value, error) {
	return v.derive(func(v value.Value) (value.Value, error) {
		t, err := expr.TypeNamed(v.Env(), typeName)
		if err != nil {
			return v, err
		}
		return expr.Cast(v, t)
	})
}

// Set writes an operand, as for [Value.Index], to the object in a live process, with C's conversions.
func (v Value) Set(operand any) error {
	_, err := v.derive(func(target value.Value) (value.Value, error) {
		source, err := v.target.operand(target.Env(), operand)
		if err != nil {
			return source, err
		}
		return target, expr.Assign(target, source)
	})
	return err
}

func (v Value) snapshot() (*render.Node, error) {
	return read(v, func(held value.Value) (*render.Node, error) { return render.Snapshot(held, v.target.session.Limits) })
}

// String returns the value as the print command shows it in a table, or the error in angle brackets.
func (v Value) String() string {
	switch node, err := v.snapshot(); {
	case err != nil:
		return fmt.Sprintf("<%s: %v>", fault.CodeOf(err), err)
	case v.Note() != "":
		return node.Text() + " (" + v.Note() + ")"
	default:
		return node.Text()
	}
}

// MarshalJSON returns the "value" of the print command's record. It fails with
// [ErrUnsupported] if that would be cut short; the config command raises the limits.
func (v Value) MarshalJSON() ([]byte, error) {
	node, err := v.snapshot()
	if err != nil {
		return nil, err
	}
	if cuts := node.Cuts(); len(cuts) > 0 {
		return nil, fault.Unsupported.Errorf("this %s is beyond the limits at value%s; raise them with the config command", v.Type(), cuts[0].Path)
	}
	return node.MarshalJSON()
}
