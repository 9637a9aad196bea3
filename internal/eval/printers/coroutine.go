package printers

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// maxPromiseDepth bounds the search among a class's bases.
const maxPromiseDepth = 8

// HandleAddress returns the frame that a std::coroutine_handle refers to, and false for any other type.
func HandleAddress(v value.Value) (address uint64, isHandle bool, err error) {
	if v.Kind() != ctype.Struct || templateOf(v.Type) != "std::coroutine_handle" {
		return 0, false, nil
	}
	// In every library it is just a pointer. clang may only declare the class.
	address, err = v.Part(v.Env().SizeType(), 0).Uint()
	return address, true, err
}

// IsPromise reports whether a class can be a coroutine's promise.
func IsPromise(t *ctype.Type) bool { return isPromise(t.Underlying(), 0) }

func isPromise(t *ctype.Type, depth int) bool {
	if t.Kind != ctype.Struct || t.Declared || t.Rust || t.Fortran || depth > maxPromiseDepth {
		return false
	}
	body, err := t.Definition()
	return err == nil && (body.Promise || slices.ContainsFunc(body.Bases, func(b ctype.Base) bool { return isPromise(b.Type.Underlying(), depth+1) }))
}
