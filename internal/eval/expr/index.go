package expr

import (
	"cmp"
	"iter"
	"math"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxSliced bounds a slice of a container that has no random access.
const maxSliced = 1 << 20

type (
	index  struct{ operand, subscript node }
	slice  struct{ operand, low, high node } // a bound may be nil
	repeat struct{ first, count node }
)

// walk visits a container's items until visit returns false, or the user interrupts.
func walk[T any](env *value.Env, items iter.Seq2[T, error], visit func(i int64, item T) bool) (count int64, err error) {
	for item, err := range items {
		if count >= MaxItems {
			err = fault.Unsupported.Errorf("the container has over %d elements, or is circular", MaxItems)
		}
		if err := cmp.Or(err, env.Interrupted()); err != nil || !visit(count, item) {
			return count, err
		}
		count++
	}
	return count, nil
}

func (e *evaluator) container(n node) (value.Value, value.View, error) {
	v, err := e.eval(n)
	if err != nil {
		return v, nil, err
	}
	v, view, err := e.unwrap(v)
	if smart, ok := view.(value.SmartPointer); ok {
		// Rust indexes what a Box or Rc holds; C++ indexes a unique_ptr to an array.
		if v.Type.Underlying().Rust {
			return e.pointee(v)
		}
		return smart.Pointer, nil, nil
	}
	if err == nil && view == nil && !e.typesOnly {
		return containerBase(v)
	}
	return v, view, err
}

// containerBase returns the container that a class derives from, and otherwise v with no view.
func containerBase(v value.Value) (value.Value, value.View, error) {
	for derived, depth := v, 0; value.IsRecord(derived.Type) && depth < maxIndirections; depth++ {
		members, _ := derived.Members() // without a definition it has no known bases
		if len(members) == 0 || !members[0].Base {
			break
		}
		derived = members[0].Value
		if base, view, err := derived.Unwrap(); view != nil || err != nil {
			return base, view, err
		}
	}
	return v, nil, nil
}

// position evaluates an index or a length.
func (e *evaluator) position(n node) (int64, error) {
	v, err := e.operand(n)
	if err != nil {
		return 0, err
	}
	if !value.IsInteger(v.Type) {
		return 0, fault.Syntax.Errorf("an index or length must be an integer, not %s", v.Type)
	}
	number, err := v.Big()
	if err != nil {
		return 0, err
	}
	if !number.IsInt64() {
		return 0, fault.Failed.Errorf("%v is too large for an index or length", number)
	}
	return number.Int64(), nil
}

func (n index) eval(e *evaluator) (value.Value, error) {
	v, view, err := e.container(n.operand)
	if err != nil {
		return v, err
	}
	return e.subscript(v, view, n.subscript)
}

func (e *evaluator) subscript(v value.Value, view value.View, subscript node) (value.Value, error) {
	if m, ok := view.(value.Map); ok {
		found, err := e.lookUp(m, subscript)
		return withNote(found, v), err
	}
	if hasOwnBounds(v) {
		return e.bracketed(v, view, subscript)
	}
	i, err := e.position(subscript)
	if err != nil {
		return v, err
	}
	if e.typesOnly {
		return v.Deref()
	}
	return e.element(v, view, i)
}

func (e *evaluator) element(v value.Value, view value.View, i int64) (value.Value, error) {
	switch view := view.(type) {
	case value.Sequence:
		found, err := e.sequenceElement(view, i)
		return withNote(found, v), err
	case value.Text:
		if i < 0 || i >= view.Len {
			return v, value.OutOfRange(i, view.Len)
		}
		unit := e.unitType(view)
		if view.First != nil {
			return withNote(view.First.Part(view.First.Type, uint64(i)*unit.Size), v), nil
		}
		data, err := view.Read(i + 1)
		return withNote(value.FromBytes(e.env, unit, data).Part(unit, uint64(i)*unit.Size), v), err
	default:
		return v.Index(i)
	}
}

func (e *evaluator) unitType(text value.Text) *ctype.Type {
	return builtinType(e.env, cmp.Or(map[int]string{2: "char16_t", 4: "char32_t"}[text.Width], "char"))
}

func (e *evaluator) sequenceElement(sequence value.Sequence, i int64) (value.Value, error) {
	known := sequence.Len != ctype.UnknownLen
	if known && (i < 0 || i >= sequence.Len) {
		return value.Value{}, value.OutOfRange(i, sequence.Len)
	}
	if known && sequence.At != nil {
		return sequence.At(i)
	}
	var found value.Value
	count, err := walk(e.env, sequence.All, func(at int64, element value.Value) bool {
		if at == i {
			found = element
		}
		return at != i
	})
	if err == nil && found.Type == nil {
		err = value.OutOfRange(i, count)
	}
	return found, err
}

func (n slice) eval(e *evaluator) (value.Value, error) {
	v, view, err := e.container(n.operand)
	if err != nil {
		return v, err
	}
	if hasOwnBounds(v) {
		return v, errBrackets(v)
	}
	length := int64(math.MaxInt64) // a pointer has no bound
	u := v.Type.Underlying()
	if _, isMap := view.(value.Map); isMap {
		return v, fault.Syntax.Errorf("%s is a map, which cannot be sliced", v.Type)
	}
	// The end of a sequence that stores no length is found only if the slice reaches it.
	sequence, isSequence := view.(value.Sequence)
	open := isSequence && sequence.Len == ctype.UnknownLen && sequence.At == nil ||
		view == nil && (u.Kind == ctype.Pointer || u.Kind == ctype.Array && u.Len <= 1)
	if !open || n.high == nil {
		length, err = e.length(v, view)
		if err != nil {
			return v, err
		}
	}
	low, high, err := n.bounds(e, length)
	if err != nil {
		return v, err
	}
	switch view := view.(type) {
	case value.Sequence:
		part, err := e.sliceSequence(v, view, low, high)
		return withNote(part, v), err
	case value.Text:
		data, err := view.Read(high)
		unit := e.unitType(view)
		text := value.DecodeText(data[min(low*int64(unit.Size), int64(len(data))):], view.Width)
		return withNote(value.FromView(e.env, v.Type, value.TextOf(text)), v), err
	}
	first, err := v.Deref()
	if err != nil {
		return v, err
	}
	size, err := first.Type.Stride()
	return first.Part(ctype.ArrayOf(first.Type, high-low), uint64(low)*size), err
}

func (n slice) bounds(e *evaluator, length int64) (low, high int64, err error) {
	if e.typesOnly {
		e = e.withoutWrites() // the bounds are part of the type
	}
	high = length
	if n.low != nil {
		low, err = e.position(n.low)
	}
	if n.high != nil && err == nil {
		high, err = e.position(n.high)
	}
	switch {
	case err != nil:
	case high > length || low > length:
		err = value.OutOfRange(max(low, high), length)
	case low < 0 || low > high:
		err = fault.Failed.Errorf("[%d:%d] is not a range", low, high)
	}
	return low, high, err
}

func (e *evaluator) sliceSequence(v value.Value, sequence value.Sequence, low, high int64) (value.Value, error) {
	at := func(i int64) (value.Value, error) { return sequence.At(low + i) }
	if sequence.At == nil {
		if high-low > maxSliced {
			return v, fault.Unsupported.Errorf("a slice of %s can have at most %d elements", v.Type, maxSliced)
		}
		var kept []value.Value
		count, err := walk(e.env, sequence.All, func(i int64, element value.Value) bool {
			if i >= low && i < high {
				kept = append(kept, element)
			}
			return i < high
		})
		if err != nil || count < high {
			return v, cmp.Or(err, value.OutOfRange(high, count))
		}
		at = func(i int64) (value.Value, error) { return kept[i], nil }
	}
	return value.FromView(e.env, v.Type, value.Indexed(high-low, at)), nil
}

func (n repeat) eval(e *evaluator) (value.Value, error) {
	first, err := e.eval(n.first)
	if err == nil {
		first, err = first.Referent()
	}
	if err != nil {
		return first, err
	}
	if _, err := first.AddressOf(); err != nil {
		return first, err
	}
	_, count, err := slice{high: n.count}.bounds(e, math.MaxInt64)
	return first.Part(ctype.ArrayOf(first.Type, count), 0), err
}
