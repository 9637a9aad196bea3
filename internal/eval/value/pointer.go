package value

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// nullTarget fails every read. The read itself might succeed, since address 0 is mapped in WebAssembly.
var nullTarget = &held{err: fault.Unreadable.Errorf("cannot read through a null pointer")}

// ImplicitPointer returns a pointer or reference of type t that the compiler optimized out,
// though what it pointed to is known.
func ImplicitPointer(t *ctype.Type, target Value) Value {
	err := fault.OptimizedOut.Errorf("the pointer is optimised out, but * or -> shows what it points to")
	return Value{Type: t, env: target.env, held: &held{err: err, target: &target}}
}

// Referent returns what a reference refers to. Any other value is returned as it is.
func (v Value) Referent() (Value, error) {
	if v.Kind() != ctype.Reference {
		return v, nil
	}
	target, err := v.Deref()
	// A reference is the variable itself to its user, so it keeps the note.
	target.Note = v.Note
	return target, err
}

// Deref returns what a pointer or reference points to, or an array's first element. It
// does not read that object, so a null pointer is no error yet.
func (v Value) Deref() (Value, error) {
	switch u := v.Type.Underlying(); u.Kind {
	case ctype.Pointer, ctype.Reference:
		if v.held != nil && v.held.target != nil {
			return v.held.target.Part(u.Elem, 0), nil
		}
		data, err := v.Bytes()
		target := At(v.env, u.Elem, cursor.LittleEndian(data))
		if target.addr == 0 {
			target.held = nullTarget
		}
		return target, err
	case ctype.Array:
		return v.Part(u.Elem, 0), nil
	default:
		return Value{}, fault.Syntax.Errorf("%s is not a pointer", v.Type)
	}
}

// AddressOf returns a pointer to the value.
func (v Value) AddressOf() (Value, error) {
	addr, ok := v.Address()
	switch {
	case ok:
		return PointerTo(v.env, v.Type, addr), nil
	case v.held != nil && v.held.err != nil:
		return Value{}, v.held.err
	default:
		return Value{}, fault.Syntax.Errorf("this %s has no address: it is a bitfield, in a register, or computed", v.Type)
	}
}

// Decay turns an array or function into a pointer, as C does, and follows a reference.
func (v Value) Decay() (Value, error) {
	v, err := v.Referent()
	if err != nil {
		return Value{}, err
	}
	switch u := v.Type.Underlying(); u.Kind {
	case ctype.Array:
		return v.Part(u.Elem, 0).AddressOf()
	case ctype.Function:
		return v.AddressOf()
	default:
		return v, nil
	}
}

// Index returns an element of an array, or the i'th object after a pointer's target.
// Bounds are checked, except for the arrays of at most one element with which C ends a
// struct of varying size.
func (v Value) Index(i int64) (Value, error) {
	v, err := v.Referent()
	if err != nil {
		return Value{}, err
	}
	u := v.Type.Underlying()
	if u.Kind != ctype.Array && u.Kind != ctype.Pointer {
		return Value{}, fault.Syntax.Errorf("%s cannot be indexed", v.Type)
	}
	if u.Kind == ctype.Array && u.Len == ctype.UnknownLen && v.held != nil && v.held.err != nil {
		return Value{}, v.held.err
	}
	open := u.Len <= 1 && v.inMemory && !u.Rust
	if u.Kind == ctype.Array && (i < 0 || i >= u.Len && !open) {
		return Value{}, OutOfRange(i, max(u.Len, 0))
	}
	size, err := u.Elem.Stride()
	if err != nil {
		return Value{}, err
	}
	first, err := v.Deref()
	if err != nil {
		return Value{}, err
	}
	return first.Part(u.Elem, uint64(i)*size), nil
}

// OutOfRange is the error for an index that a sequence lacks.
func OutOfRange(i, length int64) error {
	return fault.Failed.Errorf("index %d is out of range: the length is %d", i, length)
}

// ReferentAddress returns where a value is, or where a reference's referent is.
func (v Value) ReferentAddress() (uint64, bool) {
	referent, err := v.Referent()
	if err != nil {
		return 0, false
	}
	return referent.Address()
}
