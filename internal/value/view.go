package value

import (
	"iter"

	"github.com/tlv/tlv/internal/ctype"
	"github.com/tlv/tlv/internal/fault"
)

// Printer presents the values of the types that it knows. It declines any other type, and
// any layout that it does not understand; such a value shows its raw fields.
type Printer func(Value) (View, bool)

// View is a value as people think of it: a Text, Sequence, Map, Wrapper, SmartPointer or
// Record, each held by value.
type View interface{ view() }

// Text is a string.
type Text struct {
	Len int64 // in code units
	// Width is the size of a code unit: 2 for UTF-16, 4 for UTF-32, and 0 or 1 for bytes.
	Width int
	// Read returns the first n code units, where n is at most Len.
	Read func(n int64) ([]byte, error)
}

// Sequence is a list or set.
type Sequence struct {
	Len int64 // or ctype.UnknownLen
	// All yields the elements. After an error, such as a broken link, it stops.
	All iter.Seq2[Value, error]
	// At, if not nil, returns an element at once. The caller checks the bounds.
	At func(i int64) (Value, error)
}

// Map is an associative container.
type Map struct {
	Len int64 // or ctype.UnknownLen
	// All yields the entries. After an error it stops.
	All iter.Seq2[Entry, error]
}

// Entry is one item of a Map.
type Entry struct{ Key, Value Value }

// Wrapper stands for the value that it holds.
type Wrapper struct {
	Held Value
	// Empty, if set, says why nothing is held: "nullopt", "not initialised".
	Empty string
}

// SmartPointer stands for a raw pointer.
type SmartPointer struct{ Pointer Value }

// Record is a group of named values: a pair, a tuple, or a case of a Rust enum. Fields
// named "0", "1" and so on are positional.
type Record struct {
	Variant string // the name of the case, if any
	Fields  []Member
}

func (Text) view()         {}
func (Sequence) view()     {}
func (Map) view()          {}
func (Wrapper) view()      {}
func (SmartPointer) view() {}
func (Record) view()       {}

// View asks the printers to present v. It returns nil if none does.
func (v Value) View() View {
	for _, printer := range v.env.Printers {
		if view, ok := printer(v); ok {
			return view
		}
	}
	return nil
}

// TextOf presents a Go string.
func TextOf(s string) Text {
	return Text{Len: int64(len(s)), Read: func(n int64) ([]byte, error) { return []byte(s[:n]), nil }}
}

// TextFrom presents the length characters that start with first.
func TextFrom(first Value, length int64) Text {
	width := max(first.Type.Underlying().Size, 1)
	return Text{Len: length, Width: int(width), Read: func(n int64) ([]byte, error) {
		return first.read(uint64(min(n, MaxBytes+1)) * width)
	}}
}

// SequenceFrom presents the length adjacent elements that start with first.
func SequenceFrom(first Value, length int64) Sequence {
	size, err := first.Type.Sizeof()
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

// Unwrap follows references and wrappers to the value within, and returns it with its View,
// if it has one. That is a Wrapper only if it is empty.
func (v Value) Unwrap() (Value, View, error) {
	for range maxNesting {
		var err error
		if v, err = v.Referent(); err != nil {
			return Value{}, nil, err
		}
		view := v.View()
		wrapper, ok := view.(Wrapper)
		if !ok || wrapper.Empty != "" {
			return v, view, nil
		}
		if v.Note != "" {
			wrapper.Held.Note = v.Note
		}
		v = wrapper.Held
	}
	return Value{}, nil, fault.Unreadable.Errorf("%s wraps itself", v.Type)
}

// IsText reports whether t is an array of characters, or a pointer to one.
func IsText(t *ctype.Type) bool {
	u := t.Underlying()
	if u.Kind != ctype.Array && u.Kind != ctype.Pointer {
		return false
	}
	// Bytes that are declared signed or unsigned, like uint8_t, are numbers more often than text.
	char := u.Elem.Underlying()
	return char.Kind == ctype.Char && !char.Rust && char.Name != "unsigned char" && char.Name != "signed char"
}

// CString reads the characters in an array, or at a pointer, up to a NUL. It reads at most
// limit of them, and reports whether there are more.
func (v Value) CString(limit int64) (data []byte, more bool, err error) {
	first, err := v.Deref()
	if err != nil {
		return nil, false, err
	}
	width := max(first.Type.Underlying().Size, 1)
	most := uint64(min(limit, MaxBytes)) * width
	end := most + width
	if u := v.Type.Underlying(); u.Kind == ctype.Array && (u.Len > 0 || !v.inMemory) {
		end = min(end, uint64(max(u.Len, 0))*width)
	}
	for uint64(len(data)) < end {
		rest := first.Part(first.Type, uint64(len(data)))
		// A string can end just before an unmapped page, so no read crosses into the next.
		toBoundary := max((blockSize-rest.addr%blockSize)/width, 1) * width
		chunk, err := rest.read(min(toBoundary, end-uint64(len(data))))
		if err != nil {
			chunk, err = rest.read(width) // a truncated core can end anywhere
		}
		if err != nil {
			return data, false, err
		}
		for i := uint64(0); i < uint64(len(chunk)); i += width {
			if word(chunk[i:i+width]) == 0 {
				return append(data, chunk[:i]...), false, nil
			}
		}
		data = append(data, chunk...)
	}
	return data[:min(end, most)], end > most, nil
}
