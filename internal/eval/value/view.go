package value

import (
	"iter"
	"math/big"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Printer presents the values of the types that it knows. It returns false for any other type, and
// any layout that it does not understand; such a value shows its raw fields.
type Printer func(Value) (View, bool)

// View is a value's logical contents: a Text, Sequence, Map, Wrapper, SmartPointer,
// Record or Damaged, each held by value.
type View interface{ view() }

// Text is a string.
type Text struct {
	Len int64 // in code units
	// Width is the size of a code unit: 2 for UTF-16, 4 for UTF-32, and 0 or 1 for bytes.
	Width int
	// Read returns the first n code units, where n is at most Len.
	Read func(n int64) ([]byte, error)
	// First is the first code unit as an object, if the text is made of adjacent ones.
	First *Value
}

// Sequence is a list or set.
type Sequence struct {
	Len int64 // or ctype.UnknownLen
	// All yields the elements. After an error, such as a broken link, it stops.
	All iter.Seq2[Value, error]
	// At, if not nil, returns an element at once. The caller checks the bounds.
	At func(i int64) (Value, error)
	// Array is set if the elements have subscripts other than their positions.
	Array *Array
}

// Map is an associative container.
type Map struct {
	Len int64 // or ctype.UnknownLen
	// All yields the entries. After an error it stops.
	All iter.Seq2[Entry, error]
	// Search, if not nil, looks for a key without a scan. It returns the first entry that can have the key,
	// or nil if none can. If ok is false it cannot tell, and the caller must scan.
	Search func(Key) (candidate *Entry, ok bool)
}

// Key is what a Map is searched for: an integer or an address, or else Text.
type Key struct {
	Number *big.Int
	Text   string
}

// Entry is one item of a Map.
type Entry struct{ Key, Value Value }

// Wrapper stands for the value that it holds.
type Wrapper struct {
	Held Value
	// PointerLike means that the operator * gives Held, even if that is a pointer itself.
	PointerLike bool
	// OneOfMany means that Held is this thread's element of a container that has one for each thread.
	OneOfMany bool
	// Empty, if set, says why nothing is held: "nullopt", "not initialised".
	Empty string
	// Err, if set, is the error for using the value that an empty wrapper lacks.
	Err error
	// Case is set if the wrapper could hold something else, or nothing.
	Case Case
	// Facade means that the value is still a struct of its own: its members come before Held's, and
	// scripts get the struct, not a number or string.
	Facade bool
}

// Case names the state of a wrapper that has several, such as "Some". Text shows it where the value
// held would not tell the state: around an empty wrapper, or if the case is Ambiguous.
type Case struct {
	Name string
	// Ambiguous means that another case can have the same text.
	Ambiguous bool
	// Erased means that Name is the held value's type, which the wrapper's own type does not tell.
	Erased bool
}

// SmartPointer stands for a raw pointer.
type SmartPointer struct {
	Pointer Value
	// Erased means that the smart pointer's own type does not tell its target's.
	Erased bool
}

// Record is a group of named values: a pair, a tuple, or a case of a Rust enum. Fields
// named "0", "1" and so on are positional.
type Record struct {
	Variant string // the name of the case, if any
	Fields  []Member
}

// Damaged is a value of a known layout whose contents cannot be read, or contradict each other.
type Damaged struct{ Err error }

func (Damaged) view()      {}
func (Text) view()         {}
func (Sequence) view()     {}
func (Map) view()          {}
func (Wrapper) view()      {}
func (SmartPointer) view() {}
func (Record) view()       {}

// View asks the printers to present v. It returns nil if none does.
func (v Value) View() View {
	if v.held != nil && v.held.view != nil {
		return v.held.view
	}
	for _, printer := range v.env.Printers {
		if view, ok := printer(v); ok {
			return view
		}
	}
	return v.intrinsicView()
}

// FromView returns a value that exists only as a view, such as a slice of a list.
func FromView(env *Env, t *ctype.Type, view View) Value {
	err := fault.Unsupported.Errorf("this %s is not one object in memory; index it instead", t)
	return Value{Type: t, env: env, held: &held{view: view, err: err}}
}

// Absent returns a variable that holds nothing in this thread, for the reason that the note
// names. It shows as an empty Wrapper, and any use of its contents fails with err.
func Absent(env *Env, t *ctype.Type, note, text string, err error) Value {
	return Value{Type: t, Note: note, env: env, held: &held{view: Wrapper{Empty: text, Err: err}, err: err}}
}

// TextOf presents a Go string.
func TextOf(s string) Text {
	return Text{Len: int64(len(s)), Read: func(n int64) ([]byte, error) { return []byte(s[:n]), nil }}
}

// TextFrom presents the length characters that start with first.
func TextFrom(first Value, length int64) Text {
	width := max(first.Type.Underlying().Size, 1)
	return Text{Len: length, Width: int(width), First: &first, Read: func(n int64) ([]byte, error) {
		return first.read(uint64(min(n, MaxBytes+1)) * width)
	}}
}

// SequenceFrom presents the length adjacent elements that start with first.
func SequenceFrom(first Value, length int64) Sequence {
	size, err := first.Type.Stride()
	return Indexed(length, func(i int64) (Value, error) { return first.Part(first.Type, uint64(i)*size), err })
}

// Indexed presents a sequence with random access.
func Indexed(length int64, at func(i int64) (Value, error)) Sequence {
	return Sequence{Len: length, At: at, All: func(yield func(Value, error) bool) {
		for i := range length {
			if element, err := at(i); !yield(element, err) || err != nil {
				return
			}
		}
	}}
}

// MapFrom presents a list of pairs as a map. It converts each pair only when it is needed.
func MapFrom[T any](pairs []T, convert func(T) (Entry, error)) Map {
	return Map{Len: int64(len(pairs)), All: func(yield func(Entry, error) bool) {
		for _, pair := range pairs {
			if entry, err := convert(pair); !yield(entry, err) || err != nil {
				return
			}
		}
	}}
}

// Unwrap follows references and wrappers to the value within, and returns it with its View,
// if it has one. That is a Wrapper only if it is empty. A Damaged value is an error.
func (v Value) Unwrap() (Value, View, error) { return v.UnwrapCases(func(Case) {}) }

// UnwrapCases is like Unwrap, and calls visit with each case on the way, the outermost first.
func (v Value) UnwrapCases(visit func(Case)) (Value, View, error) { return v.unwrap(visit, false) }

// UnwrapToFacade is like Unwrap, but stops at a Wrapper that is a Facade. It returns that one with no view.
func (v Value) UnwrapToFacade() (Value, View, error) { return v.unwrap(func(Case) {}, true) }

func (v Value) unwrap(visit func(Case), toFacade bool) (Value, View, error) {
	for range maxNesting {
		var err error
		v, err = v.Referent()
		if err != nil {
			return Value{}, nil, err
		}
		view := v.View()
		if damaged, ok := view.(Damaged); ok {
			return v, nil, damaged.Err
		}
		wrapper, ok := view.(Wrapper)
		if toFacade && wrapper.Facade {
			return v, nil, nil
		}
		if !ok || wrapper.Empty != "" {
			return v, view, nil
		}
		if wrapper.Case.Name != "" {
			visit(wrapper.Case)
		}
		if v.Note != "" {
			wrapper.Held.Note = v.Note
		}
		v = wrapper.Held
	}
	return Value{}, nil, fault.Unreadable.Errorf("%s wraps itself", v.Type)
}

// Failing returns a sequence that yields only err.
func Failing[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		yield(zero, err)
	}
}

// ViewOf returns the view in which a printer's value stands for another value.
func ViewOf(other Value) View {
	if view := other.View(); view != nil {
		return view
	}
	if other.Kind() == ctype.Pointer && !IsText(other.Type) {
		return SmartPointer{Pointer: other}
	}
	return Wrapper{Held: other}
}
