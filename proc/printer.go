package proc

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// Sequence is what a printer returns for a container. At is called only for the elements
// that are needed, and returns an operand as for [Value.Index].
type Sequence struct {
	Len int
	At  func(i int) (any, error)
}

// DefinePrinter says how to show the values of some types, in commands, expressions and the
// Values that are evaluated from now on. The pattern is the name of a type or of a template,
// in which * stands for any text. What present returns stands in for the value:
//
//   - a string, number, bool or Value (a pointer makes it a smart pointer);
//   - a [Sequence];
//   - an []Entry, for a map;
//   - a map[string]any of operands, for a struct;
//   - nil, to leave the value as it is.
//
// An error that is [ErrNoSymbol] means an unknown layout, and leaves the value as it is too.
// Present must only read, since it may be called any number of times.
func (t *Target) DefinePrinter(pattern string, present func(Value) (any, error)) error {
	return t.session.DefinePrinter(pattern, func(v value.Value) (value.View, error) {
		shown, err := present(Value{t, v})
		if err != nil || shown == nil {
			return nil, err
		}
		return t.view(v.Env(), shown)
	})
}

func (t *Target) view(env *value.Env, shown any) (value.View, error) {
	switch shown := shown.(type) {
	case string:
		return value.TextOf(shown), nil
	case Sequence:
		return t.sequenceView(env, shown)
	case []Entry:
		return value.MapFrom(shown, func(entry Entry) (value.Entry, error) {
			key, keyErr := t.operand(env, entry.Key)
			v, err := t.operand(env, entry.Value)
			return value.Entry{Key: key, Value: v}, cmp.Or(keyErr, err)
		}), nil
	case map[string]any:
		return t.recordView(env, shown)
	}
	v, err := t.operand(env, shown)
	if err != nil {
		return nil, err
	}
	return value.ViewOf(v), nil
}

func (t *Target) sequenceView(env *value.Env, sequence Sequence) (value.View, error) {
	if sequence.Len < 0 {
		return nil, fault.Unreadable.Errorf("a sequence cannot have the length %d", sequence.Len)
	}
	return value.Indexed(int64(sequence.Len), func(i int64) (value.Value, error) {
		element, err := sequence.At(int(i))
		if err != nil {
			return value.Value{}, err
		}
		return t.operand(env, element)
	}), nil
}

func (t *Target) recordView(env *value.Env, members map[string]any) (value.View, error) {
	var record value.Record
	for _, name := range slices.Sorted(maps.Keys(members)) {
		v, err := t.operand(env, members[name])
		if err != nil {
			return nil, err
		}
		record.Fields = append(record.Fields, value.Member{Name: name, Value: v})
	}
	return record, nil
}

// operand turns a Go value into one of the target's.
func (t *Target) operand(env *value.Env, x any) (value.Value, error) {
	if v, ok := x.(Value); ok {
		if v.target != t {
			return value.Value{}, fault.Failed.Errorf("the Value is empty, or belongs to another target")
		}
		return v.v, nil
	}
	switch r := reflect.ValueOf(x); {
	case x == nil:
		return value.PointerTo(env, &ctype.Type{}, 0), nil
	case r.Kind() == reflect.Bool:
		return value.FromBool(env, r.Bool()), nil
	case r.Kind() == reflect.String:
		return value.FromString(env, r.String()), nil
	case r.CanInt():
		return value.FromInt(env, env.IntType(8, true), r.Int()), nil
	case r.CanUint():
		return value.FromUint(env, env.IntType(8, false), r.Uint()), nil
	case r.CanFloat():
		return value.FromFloat(env, value.FloatType(8), r.Float()), nil
	default:
		return value.Value{}, fault.Syntax.Errorf("Go's %T cannot stand for a value of the target", x)
	}
}
