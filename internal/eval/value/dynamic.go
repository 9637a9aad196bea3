package value

import (
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
)

// Notes on a polymorphic object that is shown as its declared type, though it may be of a derived one.
const (
	UnknownClass   = "unknown-class"   // no symbol names its vtable, or no debug information describes the class
	AmbiguousClass = "ambiguous-class" // the linker gave several classes one vtable
)

// Class is a class that owns a vtable.
type Class struct {
	Name string
	// Type is nil if no debug information describes the class.
	Type *ctype.Type
}

// ClassNames joins the names of classes with "or".
func ClassNames(classes []Class) string {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = class.Name
	}
	return strings.Join(names, " or ")
}

// Identity is what a vtable tells of an object.
type Identity struct {
	// Whole is the most derived object if Known is set, and otherwise the object itself.
	Whole Value
	Known bool
	// Name is that of the real class, or of all that it may be. It is empty for the declared class.
	Name string
	// Note says why a polymorphic object's class is not known.
	Note string
}

// Identify finds the real class of a polymorphic object, or of a reference to one.
func (v Value) Identify() (Identity, error) {
	v, err := v.Referent()
	if err != nil || v.env.Classes == nil || !v.inMemory || !Polymorphic(v.Type) {
		return Identity{Whole: v}, err
	}
	// The Itanium ABI puts the vtable pointer first, and offset-to-top two words before its target.
	vtable, err := v.Part(v.env.SizeType(), 0).Uint()
	if err != nil {
		return Identity{Whole: v}, err
	}
	classes, err := v.env.Classes(vtable)
	if err != nil {
		return Identity{Whole: v}, err
	}
	classes = derivedFrom(v.Type, classes)
	switch {
	case len(classes) > 1:
		return Identity{Whole: v, Name: ClassNames(classes), Note: AmbiguousClass}, nil
	case len(classes) == 0:
		return Identity{Whole: v, Note: UnknownClass}, nil
	case classes[0].is(v.Type):
		return Identity{Whole: v, Known: true}, nil
	case classes[0].Type == nil:
		return Identity{Whole: v, Name: classes[0].Name, Note: UnknownClass}, nil
	}
	size := uint64(v.env.Arch.PointerSize)
	toTop, err := At(v.env, v.env.IntType(size, true), vtable-2*size).Int()
	if err != nil {
		return Identity{Whole: v}, err
	}
	return Identity{Whole: v.Part(classes[0].Type, uint64(toTop)), Known: true, Name: classes[0].Name}, nil
}

func (c Class) is(t *ctype.Type) bool {
	if c.Type == nil {
		return c.Name == t.Underlying().Name
	}
	return SameType(c.Type, t)
}

// derivedFrom drops those of a folded vtable's classes that a pointer to base cannot lead to.
func derivedFrom(base *ctype.Type, classes []Class) []Class {
	if len(classes) < 2 {
		return classes
	}
	possible := slices.DeleteFunc(slices.Clone(classes), func(c Class) bool {
		if c.Type == nil {
			return false
		}
		found, err := findBases(c.Type, base)
		return len(found) == 0 && err == nil
	})
	if len(possible) == 0 {
		return classes
	}
	return possible
}

// Dynamic returns the whole object that a polymorphic one, or a reference to one, is
// part of. Any other value, and an object whose class is unknown, is returned as it is.
func (v Value) Dynamic() (Value, error) {
	identity, err := v.Identify()
	return identity.Whole, err
}

// dynamicField looks in the real class for a member that the declared one lacks, as the error absent says.
func (v Value) dynamicField(name string, absent error) (Value, error) {
	identity, err := v.Identify()
	switch {
	case err != nil && v.held == nullTarget:
		return Value{}, absent
	case err != nil:
		return Value{}, fault.CodeOf(err).Errorf("%s may be a member of a class derived from %s, but the object's class cannot be read: %w", name, v.Type, err)
	case identity.Note == AmbiguousClass:
		return Value{}, fault.Ambiguous.Errorf("this %s is a %s, since the linker folded their vtables; cast it to reach %s", v.Type, identity.Name, name)
	case identity.Note != "" && identity.Name != "":
		return Value{}, fault.MissingFile.Errorf("this %s is a %s, which no debug information describes, so %s cannot be found", v.Type, identity.Name, name)
	case identity.Name == "":
		return Value{}, absent
	default:
		return identity.Whole.staticField(name)
	}
}
