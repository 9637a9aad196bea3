package debuginfo

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A fit says how well a description and a symbol agree. The zero fit is none.
type fit struct {
	name evidence
	tie  tie
	// resized means that the compiler split or shrank the variable: the symbol is its
	// remains, and does not hold a value of its type.
	resized bool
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

func (f fit) score() int {
	switch {
	case f.resized:
		return 1
	case f.extended:
		return 2
	default:
		return 3*int(f.name) + int(f.tie)
	}
}

// fitOf applies the rules by which compilers name and bind the symbols of variables.
// Cheap tests come first: a common name has thousands of descriptions.
func (m *Module) fitOf(d *description, symbol *namedSymbol) (fit, error) {
	if !mayBeStoredAs(d, symbol) {
		return fit{}, nil
	}
	// Offset 0 proves nothing, for linkers give it to every thread-local that they discard.
	if d.claim.value == symbol.Value && (d.claim.kind == claimsAddress || d.claim.kind == claimsOffset && symbol.Value != 0) {
		return fit{name: sameLocation}, m.detail(d)
	}
	f := fit{tie: possible}
	// The one copy of an inline variable lies in some file's group, and all files describe it.
	if shared := d.external && symbol.mangled; symbol.Local && !shared && !isRust(d) {
		var err error
		if f.tie, err = m.tieOf(symbol, d.entry.Unit); err != nil || f.tie == foreign {
			return fit{}, err
		}
	}
	err := d.place()
	if err != nil {
		return fit{}, err
	}
	if f.tie != tied && (namedForAnotherLanguage(d, symbol) || d.linkage == "" && d.isFolded()) {
		return fit{}, nil
	}
	if f.name, err = m.compareNames(d, symbol); err != nil || f.name == noEvidence {
		return fit{}, err
	}
	if err := m.detail(d); err != nil {
		return fit{}, err
	}
	switch {
	case !d.sized || symbol.Size == d.size:
	case f.tie != tied && !d.external:
		return fit{}, nil
	case symbol.Size > d.size && d.typ.Underlying().Kind == ctype.Struct:
		f.extended = true
	default:
		f.resized = true
	}
	return f, nil
}

func mayBeStoredAs(d *description, symbol *namedSymbol) bool {
	switch {
	case d.linkage != "" && d.linkage != symbol.stem && d.linkage != symbol.Name,
		d.linkage == "" && d.identifier != symbol.identifier,
		!d.external && !symbol.Local && !symbol.renamed() && !isRust(d):
		return false
	}
	switch d.claim.kind {
	case claimsNothing:
		return true
	case claimsAddress:
		return symbol.Kind == object.Data && symbol.Value == d.claim.value
	case claimsOffset:
		return symbol.Kind == object.ThreadLocal
	default:
		return false
	}
}

// namedForAnotherLanguage keeps apart the statics of C and C++ that link-time optimisation
// has put in one group: C++ mangles all of its own, and C none.
func namedForAnotherLanguage(d *description, symbol *namedSymbol) bool {
	switch language := d.unit.Language; {
	case d.linkage != "":
		return false
	case symbol.mangled:
		return language.IsC()
	default:
		return language.IsCPlusPlus() && !d.external
	}
}

// isRust reports whether the description's linkage name ends in a hash that makes it unique.
func isRust(d *description) bool {
	return d.entry.Unit.Language.IsRust() && d.linkage != ""
}

func (m *Module) compareNames(d *description, symbol *namedSymbol) (evidence, error) {
	switch {
	case d.linkage != "":
		return sameLinkage, nil
	case !symbol.mangled:
		return comparePlainNames(d, symbol), nil
	case (d.function != nil) != symbol.path.InFunction():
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

// comparePlainNames knows C's conventions. A function's static is "v.0" for gcc and
// "function.v" for clang, which itself adds a number to whatever clashes under LTO.
func comparePlainNames(d *description, symbol *namedSymbol) evidence {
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

// compareLocalNames compares a static in a C++ function, which seldom has a linkage name.
func (m *Module) compareLocalNames(d *description, symbol *namedSymbol) (evidence, error) {
	if prefix := d.localPrefix(); prefix != "" {
		if strings.HasPrefix(symbol.Name, prefix) {
			return sameLinkage, nil
		}
		// A constructor has several mangled names, and its statics use any one of them.
		if d.expectedPath().Full() == symbol.path.Full() {
			return sameSignature, nil
		}
		return noEvidence, nil
	}
	if d.anonymousFunction() || !d.path.Within(symbol.path) {
		return shapeEvidence(d.anonymousFunction()), nil
	}
	parameters, err := m.parameters(d.function)
	if err != nil {
		return noEvidence, err
	}
	signature := cxxname.Query{Path: append(cxxname.Path{}, d.path...)}
	if last := len(d.path) - 2; last >= 0 {
		signature.Path[last].Params = parameters
	}
	if signature.Match(symbol.path) == cxxname.Exact {
		return sameSignature, nil
	}
	return sameShape, nil
}

func shapeEvidence(agree bool) evidence {
	if agree {
		return sameShape
	}
	return noEvidence
}

// final reports whether no description in another unit can fit the symbol better, or as well.
func (f fit) final(d *description) bool {
	whole := f.tie == tied && (!d.entry.Unit.IsPartial() || f.name == sameLinkage) // a partial unit has only some of the rivals
	overridden := f.resized && d.external                                          // a weak definition, perhaps
	return !overridden && (f.name == sameLocation || whole || f.name == sameLinkage && (d.external || isRust(d)))
}
