// Package ctype models the types of C, C++, Rust and Fortran programs. It knows nothing of DWARF.
package ctype

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
)

// Kind is the category of a type.
type Kind uint8

// The kinds of type.
const (
	Void Kind = iota
	Bool
	Int  // of any size up to 16 bytes
	Char // an integer that holds a character; Size tells the encoding
	Float
	Complex
	Enum
	Pointer
	Reference
	MemberPointer
	Array
	Struct // or class
	Union
	Function
	Typedef
	Qualified // Name is the qualifier: const, volatile, restrict or _Atomic
	Shaped    // an array with bounds or strides of its own, such as every one in Fortran
	String    // Fortran's: Len characters, with no terminator
)

// Type is one type. Types form a graph with cycles only through a Definition.
type Type struct {
	Kind Kind
	// Name is fully qualified, without anonymous and inline namespaces. It is empty for
	// derived types such as pointers (except in Rust), and for anonymous ones.
	Name string
	// Size is in bytes. Use Sizeof, which also handles aliases, arrays and declarations.
	Size    uint64
	Signed  bool // of Int, Char and Enum
	Guessed bool // from the size of a symbol that has no debug information
	Rust    bool
	Fortran bool
	RValue  bool // of a Reference
	// Elem is what is pointed to, held or aliased, or a Function's result.
	Elem *Type
	// Len is the length of an Array or String, or UnknownLen.
	Len      int64
	Scalable *Scalable // of an Array
	Shape    *Shape    // of a Shaped array
	Params   []*Type   // of a Function
	Variadic bool
	Class    *Type // of a MemberPointer
	// Declared means that the unit gives only the name of this Struct, Union or Enum.
	Declared bool
	// Define loads the body of a Struct, Union or Enum. Use Definition.
	Define func() (*Definition, error)
}

// Scalable describes a vector whose length depends on the thread, as arm64's SVE vectors do.
type Scalable struct {
	UpperBound []byte // a DWARF expression
	Bits       bool   // each element is one bit
}

// ErrScalable is why a Scalable has neither size nor elements.
var ErrScalable = fault.Unsupported.Errorf("its size depends on the SVE vector length, which is known only for a variable of a frame")

// LambdaPrefix starts the name of a lambda's class, as in "lambda at app.cc:12".
const LambdaPrefix = "lambda at "

// UnknownLen is the length of an array that has no bound.
const UnknownLen = -1

// Definition is the body of a struct, union or enum.
type Definition struct {
	Size uint64
	// Align is the alignment that the source asks for, of the type or of a member, or 0.
	Align       uint64
	Bases       []Base
	Fields      []Field
	Statics     []Static
	Enumerators []Enumerator
	// Wide holds those enumerators of a 128-bit enum that do not fit an int64.
	Wide      []WideEnumerator
	Variants  *Variants // of a Rust enum
	Arguments []Argument
	// Polymorphic means that the class itself declares a vtable pointer or a virtual function.
	Polymorphic bool
	// Promise means that the class itself declares get_return_object, as a coroutine's promise does.
	Promise bool
	// Nested finds a member type or typedef, such as value_type. It may be nil.
	Nested func(name string) (*Type, bool)
}

// Field is a data member. Name is empty for an anonymous struct or union.
type Field struct {
	Name   string
	Type   *Type
	Offset uint64 // in bytes
	// A bitfield has BitSize bits, starting BitOffset (0 to 7) bits into the byte at Offset.
	BitOffset, BitSize uint8
	Artificial         bool // made by the compiler, like the vtable pointer
	// Length is the hidden field that holds the length of a String, if that is deferred.
	Length *Field
}

// Base is a base class.
type Base struct {
	Type   *Type
	Offset uint64
	// For a virtual base, Locate is a DWARF expression that turns the derived object's
	// address into the base's, and Offset is unused.
	Locate []byte
}

// Static is a static data member.
type Static struct {
	Name string
	Type *Type
	// Const holds the little-endian value of a constant, and is nil for a mutable member.
	Const []byte
}

// Enumerator is one named value of an enum. Value has the enum's bits, sign-extended.
type Enumerator struct {
	Name  string
	Value int64
}

// WideEnumerator is an Enumerator of more than 64 bits.
type WideEnumerator struct {
	Name  string
	Value *big.Int
}

// Argument is a template argument, with parameter packs flattened. Name is the parameter's.
type Argument struct {
	Name    string
	Type    *Type
	IsValue bool
	Value   int64
}

// Variants is the body of a Rust enum that holds data.
type Variants struct {
	// Tag is nil if there is only one variant.
	Tag   *Field
	Cases []Variant
}

// Variant is one case of a Rust enum. The Default case applies when no Tag matches.
type Variant struct {
	Field
	Tag     uint64
	TagHigh uint64 // the upper half of a 128-bit tag
	Default bool
}

// Underlying strips typedefs and qualifiers.
func (t *Type) Underlying() *Type {
	for t.Kind == Typedef || t.Kind == Qualified {
		t = t.Elem
	}
	return t
}

// Definition returns the body of a struct, union or enum, through any aliases. A type
// that is only declared is completed from another unit or module.
func (t *Type) Definition() (*Definition, error) {
	u := t.Underlying()
	if u.Define == nil {
		return nil, fault.Syntax.Errorf("%s has no members", t)
	}
	return u.Define()
}

// Sizeof returns the number of bytes that an object of the type takes.
func (t *Type) Sizeof() (uint64, error) {
	switch u := t.Underlying(); {
	case u.Declared:
		def, err := u.Definition()
		if err != nil {
			return 0, err
		}
		return def.Size, nil
	case u.Scalable != nil:
		return 0, ErrScalable
	case u.Kind == Shaped:
		return u.shapedSize()
	case u.Kind == String && u.Len == UnknownLen:
		return 0, fault.OptimizedOut.Errorf("the length of this %s is not known here", t)
	case (u.Kind == Array || u.Kind == String) && u.Size == 0: // only a padded vector has a Size of its own
		size, err := u.Elem.Sizeof()
		overflow, total := bits.Mul64(size, uint64(max(u.Len, 0)))
		if overflow != 0 {
			return 0, fault.Unreadable.Errorf("%s is larger than any address space", t)
		}
		return total, err
	default:
		return u.Size, nil
	}
}

// Stride is Sizeof for a type whose objects are counted or stepped over. It fails for an array
// whose length is not known, where Sizeof gives what a flexible member takes: nothing.
func (t *Type) Stride() (uint64, error) {
	for u := t.Underlying(); u.Kind == Array; u = u.Elem.Underlying() {
		if u.Len == UnknownLen && u.Scalable == nil {
			return 0, fault.OptimizedOut.Errorf("the size of %s is not known here", t)
		}
	}
	return t.Sizeof()
}

// PointerTo returns the type of a pointer, of size bytes, to t.
func PointerTo(t *Type, size int) *Type {
	return &Type{Kind: Pointer, Size: uint64(size), Elem: t}
}

// ArrayOf returns the type of an array of n elements.
func ArrayOf(t *Type, n int64) *Type {
	return &Type{Kind: Array, Elem: t, Len: n}
}

// WithoutAliases returns the type with its typedefs resolved, also behind pointers and in
// arrays. Symbol names write types that way.
func (t *Type) WithoutAliases() *Type {
	switch t.Kind {
	case Typedef:
		if t.Elem.Name == "" && t.Elem.Define != nil {
			return t // the typedef is an unnamed struct's only name
		}
		return t.Elem.WithoutAliases()
	case Pointer, Reference, Array, Qualified:
		resolved := *t
		resolved.Elem = t.Elem.WithoutAliases()
		return &resolved
	default:
		return t
	}
}

// SameLayout reports whether two types, perhaps from different units, have the same
// name and size, and members of the same names, offsets and type names.
func (t *Type) SameLayout(other *Type) bool {
	if t == other {
		return true
	}
	a, b := t.Underlying(), other.Underlying()
	if a.Kind != b.Kind || a.WithoutAliases().String() != b.WithoutAliases().String() {
		return false
	}
	if a.Kind == Array || a.Kind == Shaped {
		return a.Elem.SameLayout(b.Elem)
	}
	if a.Define == nil || b.Define == nil {
		return a.Size == b.Size
	}
	first, errFirst := a.Define()
	second, errSecond := b.Define()
	return errFirst == nil && errSecond == nil && first.Size == second.Size &&
		slices.Equal(first.Enumerators, second.Enumerators) &&
		slices.EqualFunc(first.Fields, second.Fields, func(x, y Field) bool {
			return x.Name == y.Name && x.Offset == y.Offset && x.Type.String() == y.Type.String()
		})
}
