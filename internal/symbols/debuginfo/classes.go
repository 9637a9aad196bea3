package debuginfo

import (
	"debug/dwarf"
	"errors"
	"path"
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
	units     map[*ctype.Type]*die.Unit
	traits    map[uint64][]die.Ref // the variables that describe Rust's vtables, by address; nil until needed
}

func newClasses(file object.File, reader *dwarfReader, types *Types, functions *Functions) *Classes {
	return &Classes{
		file: file, dwarf: reader, types: types, functions: functions,
		described: map[string][]describedClass{}, vtables: map[string][]Vtable{}, declared: map[*die.Unit]map[die.Ref]string{},
		units: map[*ctype.Type]*die.Unit{},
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

// ClassName spells the class's name as DWARF would, as far as the symbol tells.
func (v Vtable) ClassName() string {
	if own := v.Class[strings.LastIndex(v.Class, ":")+1:]; !strings.Contains(own, ">") && strings.ContainsAny(own, "{$.") {
		return v.Class // it has no name
	}
	return cxxname.Split(v.Class).String()
}

func (v Vtable) mayComeFrom(unit *die.Unit) bool { return v.IsPlain() || mayComeFrom(v.Symbol, unit) }

// owns reports whether a demangled name is that of one of the class's members.
func (v Vtable) owns(member string) bool { return strings.HasPrefix(member, v.Class+"::") }

// Of returns a vtable's class, or nil if this module does not describe it for certain. If the vtable
// is this module's, slotsOf gives a table's words as addresses in this file. Otherwise it is nil.
func (cs *Classes) Of(vtable Vtable, slotsOf func(Vtable) []uint64) (*ctype.Type, error) {
	if ok, err := cs.dwarf.open(); !ok {
		return nil, err
	}
	if vtable.IsPlain() {
		t, err := cs.types.Definition(vtable.Class)
		if !errors.Is(err, fault.NoSymbol) && !errors.Is(err, fault.Ambiguous) {
			return t, err
		}
	}
	for _, slot := range cs.ownSlots(vtable, slotsOf) {
		if t, err := cs.byFunction(vtable, slot); t != nil || err != nil {
			return t, err
		}
	}
	return cs.byName(vtable)
}

// ownSlots returns the slots that a vtable shares with no other of the same name. Link-time optimization
// puts the private classes of all files together, and merges their functions.
func (cs *Classes) ownSlots(vtable Vtable, slotsOf func(Vtable) []uint64) []uint64 {
	if slotsOf == nil {
		return nil
	}
	slots := slotsOf(vtable)
	if vtable.IsPlain() {
		return slots
	}
	for _, twin := range cs.vtablesOf(cxxname.Split(vtable.Class).Last()) {
		if twin.Class == vtable.Class && twin.Group == vtable.Group && twin.Name != vtable.Name && strings.HasPrefix(twin.Name, "_ZTV") {
			shared := slotsOf(twin)
			slots = slices.DeleteFunc(slots, func(slot uint64) bool { return slices.Contains(shared, slot) })
		}
	}
	return slots
}

// byFunction returns the class that declares the function at an address, if that is the vtable's class.
func (cs *Classes) byFunction(vtable Vtable, address uint64) (*ctype.Type, error) {
	isMember := func(s object.Symbol) bool {
		return s.Value == address && s.Group == vtable.Group && vtable.owns(cxxname.Demangle(s.Name))
	}
	if symbols := cs.file.Symbols().AllAt(address); len(symbols) > maxDescribed || !slices.ContainsFunc(symbols, isMember) {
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
	return cs.load(class)
}

func (cs *Classes) load(class *die.Entry) (*ctype.Type, error) {
	t, err := cs.types.loader().Type(class)
	cs.units[t] = class.Unit
	return t, err
}

// SourceFile returns the name of the file that a vtable's class is private to, or "". The class, which Of gave, may be nil.
func (cs *Classes) SourceFile(vtable Vtable, class *ctype.Type) string {
	switch unit := cs.units[class]; {
	case vtable.IsPlain():
		return ""
	case class != nil && unit != nil && unit.Name != "":
		return path.Base(unit.Name)
	default:
		return sourceOf(vtable.Symbol)
	}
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
