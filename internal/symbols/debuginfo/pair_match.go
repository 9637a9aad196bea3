package debuginfo

import (
	"path"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// A matcher holds the rules that decide whether a DWARF entry describes a symbol.
type matcher struct {
	file      object.File
	types     *Types
	functions *Functions
	code      *TLSCode
	origins   map[groupAndUnit]origin
}

// A match says how well an entry and a symbol agree. The zero value means that they do not.
type match struct {
	name   evidence
	origin origin
	// resized means that the compiler split or shrank the variable, so the symbol does not hold a value of the
	// declared type.
	resized bool
	// flag means that the compiler may have shrunk the variable, though the sizes agree.
	flag bool
	// extended means that the symbol is larger, as for a struct that ends in a flexible array.
	extended bool
}

// evidence grades the agreement of two names.
type evidence uint8

const (
	noEvidence    evidence = iota
	sameShape              // the names agree, but arguments and parameters are not compared
	sameSignature          // those agree too
	sameLinkage            // the compiler's own mangled name agrees
	sameLocation           // DWARF gives the symbol's address or offset
)

func (f match) score() int {
	switch {
	case f.resized && f.name != sameLocation:
		return 1
	case f.extended:
		return 2
	default:
		return 3*int(f.name) + int(f.origin)
	}
}

// compare applies the rules by which compilers name and bind the symbols of variables. Cheap tests come first,
// since a common name has thousands of entries.
func (m *matcher) compare(d *variableDIE, symbol *namedSymbol) (match, error) {
	if !mayBeStoredAs(d, symbol) {
		return match{}, nil
	}
	if d.location.kind == computedLocation {
		return match{name: sameLocation}, d.loadDetails(m.types)
	}
	// Offset 0 proves nothing: linkers give it to every thread-local that they discard.
	if d.location.value == symbol.Value && (d.location.kind == atAddress || d.location.kind == atTLSOffset && symbol.Value != 0) {
		err := d.loadDetails(m.types)
		// clang keeps the plain location if it cannot write the formula for a flag.
		shrunk := d.fromClang() && d.sized && !symbol.Unsized && symbol.Size < d.size
		return match{name: sameLocation, resized: shrunk}, err
	}
	f := match{origin: maybeSameUnit}
	// An inline variable's symbol is listed under one source file, but every unit describes it.
	if shared := d.external && symbol.mangled; symbol.Local && !shared && !isRust(d) {
		var err error
		f.origin, err = m.originOf(symbol, d.entry.Unit)
		if err != nil || f.origin == otherUnit {
			return match{}, err
		}
	}
	err := d.loadScope()
	if err != nil {
		return match{}, err
	}
	if f.origin != sameUnit && (namedForAnotherLanguage(d, symbol) || d.linkage == "" && d.isFolded()) {
		return match{}, nil
	}
	f.name, err = m.compareNames(d, symbol)
	if err != nil || f.name == noEvidence {
		return match{}, err
	}
	if err := d.loadDetails(m.types); err != nil {
		return match{}, err
	}
	switch {
	case !d.sized || symbol.Unsized:
	case symbol.Size == d.size:
		f.flag, err = m.mayBeFlag(d, symbol)
	case f.origin != sameUnit && !d.external && (symbol.Size > d.size || !d.reshapesThreadLocals()):
		return match{}, nil
	case symbol.Size > d.size && d.typ.Underlying().Kind == ctype.Struct:
		f.extended = true
	default:
		f.resized = true
	}
	return f, err
}

func mayBeStoredAs(d *variableDIE, symbol *namedSymbol) bool {
	switch {
	case d.linkage != "" && d.linkage != symbol.stem && d.linkage != symbol.Name,
		d.linkage == "" && d.identifier != symbol.identifier,
		!d.external && !symbol.Local && !symbol.renamed() && !isRust(d):
		return false
	}
	switch d.location.kind {
	case noLocation:
		return true
	case atAddress:
		return symbol.Kind == object.Data && symbol.Value == d.location.value
	case atTLSOffset:
		return symbol.Kind == object.ThreadLocal
	case computedLocation:
		return d.location.reads(symbol)
	default:
		return false
	}
}

// namedForAnotherLanguage tells C statics from C++ statics after link-time optimization has merged their files:
// C++ mangles all its names, and C none.
func namedForAnotherLanguage(d *variableDIE, symbol *namedSymbol) bool {
	switch language := d.unit.Language; {
	case d.linkage != "":
		return false
	case symbol.mangled:
		return language.IsC()
	default:
		return language.IsCPlusPlus() && !d.external
	}
}

// isRust reports whether the entry has a Rust linkage name, which ends in a hash that makes it unique.
func isRust(d *variableDIE) bool {
	return d.entry.Unit.Language.IsRust() && d.linkage != ""
}

func (m *matcher) compareNames(d *variableDIE, symbol *namedSymbol) (evidence, error) {
	switch {
	case d.linkage != "":
		return sameLinkage, nil
	case !symbol.mangled:
		return comparePlainNames(d, symbol), nil
	case (d.function != nil) != symbol.inFunction():
		return noEvidence, nil
	case d.function == nil:
		if d.path.Within(symbol.path) && d.path.SameNames(symbol.path) {
			return sameSignature, nil
		}
		return shapeEvidence(d.path.Within(symbol.path) && (symbol.Local || symbol.renamed())), nil
	default:
		return m.compareLocalNames(d, symbol)
	}
}

// comparePlainNames applies C's conventions. A function's static is "v.0" for gcc and "function.v" for clang,
// which also adds a number to names that collide under LTO.
func comparePlainNames(d *variableDIE, symbol *namedSymbol) evidence {
	fromClang := d.fromClang()
	switch {
	case d.function == nil && d.external && !symbol.Local && !symbol.renamed() && d.path.SameNames(symbol.path):
		return sameLinkage
	case d.function == nil:
		// A variable that is extern "C" has a plain name in any namespace.
		return shapeEvidence(len(symbol.path) == 1 && (len(d.path) == 1 || d.external) && (fromClang || !symbol.numbered))
	case len(symbol.path) == 1:
		return shapeEvidence(symbol.numbered && !fromClang)
	case d.anonymousFunction():
		return sameShape
	case d.path.SameNames(symbol.path):
		return sameSignature
	default:
		return noEvidence
	}
}

func shapeEvidence(agree bool) evidence {
	if agree {
		return sameShape
	}
	return noEvidence
}

// final reports whether no entry in another unit can match the symbol as well as d does.
func (f match) final(d *variableDIE) bool {
	whole := f.origin == sameUnit && (!d.entry.Unit.IsPartial() || f.name == sameLinkage) // a partial unit has only some of the candidates
	overridden := f.resized && d.external                                                 // d may be a weak definition
	return !overridden && (f.name == sameLocation || whole || f.name == sameLinkage && (d.external || isRust(d)))
}

// An origin says whether a local symbol comes from a given unit.
type origin uint8

const (
	otherUnit origin = iota
	maybeSameUnit
	sameUnit
)

type groupAndUnit struct {
	group int
	unit  *die.Unit
}

// originOf compares a unit with the symbol's group: the local symbols after one STT_FILE symbol. That has only a
// base name, so the addresses of the group's functions decide between files of the same name.
func (m *matcher) originOf(symbol *namedSymbol, unit *die.Unit) (origin, error) {
	switch {
	case !hasSourceFile(symbol.Symbol):
		return maybeSameUnit, nil
	case unit.IsPartial():
		return m.originOfImporters(symbol, unit)
	case unit.Name == "" || unit.Name == "<artificial>":
		return maybeSameUnit, nil
	}
	key := groupAndUnit{symbol.Group, unit}
	if known, ok := m.origins[key]; ok {
		return known, nil
	}
	code := m.file.Symbols().CodeOfGroup(symbol.Group)
	ranges, err := unit.Ranges()
	if err != nil {
		return otherUnit, err
	}
	inside := 0
	for _, address := range code {
		if covers(ranges, address) {
			inside++
		}
	}
	sameName := path.Base(unit.Name) == path.Base(symbol.File)
	if sameName && 2*inside <= len(code) {
		code = slices.DeleteFunc(code, func(address uint64) bool { return !covers(ranges, address) && m.lacksDWARF(address) })
	}
	// The linker can point a unit's discarded inline functions at another file's copies,
	// so part of a group in the unit proves nothing unless the names agree too.
	switch {
	case sameName && 2*inside > len(code):
		m.origins[key] = sameUnit
	case sameName && (inside > 0 || len(code) == 0 || len(ranges) == 0), inside > 0 && inside == len(code):
		m.origins[key] = maybeSameUnit
	default:
		m.origins[key] = otherUnit
	}
	return m.origins[key], nil
}

// originOfImporters is originOf for the entries that dwz has moved out of their units.
func (m *matcher) originOfImporters(symbol *namedSymbol, partial *die.Unit) (origin, error) {
	best := otherUnit
	for unit, err := range partial.Importers() {
		var found origin
		if err == nil {
			found, err = m.originOf(symbol, unit)
		}
		best = max(best, found)
		if err != nil || best == sameUnit {
			return best, err
		}
	}
	return best, nil
}

// lacksDWARF reports whether an address is in one of the helpers that clang leaves out of DWARF.
func (m *matcher) lacksDWARF(address uint64) bool {
	function, _ := m.file.Symbols().At(address)
	return isWrapper(function.Name) || function.Name == "__clang_call_terminate"
}
