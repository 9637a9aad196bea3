package debuginfo

import (
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Classes finds the class that a vtable belongs to. DWARF has no direct link, and spells
// many classes otherwise than their symbols do.
type Classes struct {
	file      object.File
	dwarf     *dwarfReader
	types     *Types
	functions *Functions

	described map[string][]describedClass      // by unqualified name
	vtables   map[string][]Vtable              // likewise
	declared  map[*die.Unit]map[die.Ref]string // the symbols of clang's _vtable$ members
}

func newClasses(file object.File, reader *dwarfReader, types *Types, functions *Functions) *Classes {
	return &Classes{
		file: file, dwarf: reader, types: types, functions: functions,
		described: map[string][]describedClass{}, vtables: map[string][]Vtable{}, declared: map[*die.Unit]map[die.Ref]string{},
	}
}

// Vtable is the symbol of a class's virtual tables.
type Vtable struct {
	object.Symbol
	// Class is the class's demangled name.
	Class string
}

// VtableOf reports whether a symbol is a vtable. A construction vtable counts as one of the base that is being built.
func VtableOf(symbol object.Symbol) (Vtable, bool) {
	if !strings.HasPrefix(symbol.Name, "_ZT") {
		return Vtable{}, false
	}
	stem, _ := cxxname.Stem(symbol.Name)
	text := cxxname.Demangle(stem)
	if pair, ok := strings.CutPrefix(text, "construction vtable for "); ok {
		base, _, _ := strings.Cut(pair, "-in-")
		return Vtable{symbol, base}, true
	}
	class, ok := strings.CutPrefix(text, "vtable for ")
	return Vtable{symbol, class}, ok
}

// IsPlain reports whether the class's name involves no lambda, function or anonymous namespace.
func (v Vtable) IsPlain() bool {
	marks := []string{"(anonymous namespace)", ")::", ") const::", "&::", "main::", "{", "$_", "._"}
	return !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(v.Class, mark) })
}

// SourceFile returns the name of the file that the class is private to, or "".
func (v Vtable) SourceFile() string {
	if v.IsPlain() {
		return ""
	}
	return sourceOf(v.Symbol)
}

func (v Vtable) mayComeFrom(unit *die.Unit) bool { return v.IsPlain() || mayComeFrom(v.Symbol, unit) }

// owns reports whether a demangled name is that of one of the class's members.
func (v Vtable) owns(member string) bool { return strings.HasPrefix(member, v.Class+"::") }

// Of returns a vtable's class, or nil if this module does not describe it for certain. The
// slots are the words of the table, as addresses in this file, and may be left out.
func (cs *Classes) Of(vtable Vtable, slots []uint64) (*ctype.Type, error) {
	if ok, err := cs.dwarf.open(); !ok {
		return nil, err
	}
	if vtable.IsPlain() {
		t, err := cs.types.Definition(vtable.Class)
		if !errors.Is(err, fault.NoSymbol) && !errors.Is(err, fault.Ambiguous) {
			return t, err
		}
	}
	for _, slot := range slots {
		if t, err := cs.byFunction(vtable, slot); t != nil || err != nil {
			return t, err
		}
	}
	return cs.byName(vtable)
}

// byFunction returns the class that declares the function at an address, if that is the vtable's class.
func (cs *Classes) byFunction(vtable Vtable, address uint64) (*ctype.Type, error) {
	isMember := func(s object.Symbol) bool {
		return s.Value == address && s.Group == vtable.Group && vtable.owns(cxxname.Demangle(s.Name))
	}
	if !slices.ContainsFunc(cs.file.Symbols().AllAt(address), isMember) {
		return nil, nil
	}
	if folded, err := cs.functions.FoldedAt(address); len(folded) > 0 || err != nil {
		return nil, err
	}
	function, err := cs.functions.functionAt(address)
	if function == nil {
		return nil, err
	}
	class, err := classOf(function)
	if class == nil || !vtable.mayComeFrom(class.Unit) {
		return nil, err
	}
	return cs.types.loader().Type(class)
}

// classOf returns the class that declares a function, or nil.
func classOf(function *die.Entry) (*die.Entry, error) {
	declaration, err := function.Declaration()
	if err != nil {
		return nil, err
	}
	parent, err := declaration.Parent()
	if parent == nil || !isClass(parent) {
		return nil, err
	}
	return parent, nil
}

func isClass(e *die.Entry) bool { return e.Tag == dwarf.TagStructType || e.Tag == dwarf.TagClassType }
