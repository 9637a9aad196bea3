package debuginfo

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A namedSymbol is a variable's symbol with its name taken apart.
type namedSymbol struct {
	object.Symbol
	path       cxxname.Path
	identifier string
	stem       string
	numbered   bool // ends in ".N"
	mangled    bool
}

func nameSymbol(symbol object.Symbol) *namedSymbol {
	parsed := cxxname.ParseSymbol(symbol.Name)
	named := &namedSymbol{Symbol: symbol, path: parsed.Path, identifier: parsed.Identifier, mangled: cxxname.IsMangled(symbol.Name)}
	named.stem, named.numbered = cxxname.Stem(symbol.Name)
	return named
}

// symbolsCalled returns the symbols, of functions or else of variables, whose unqualified source name is name.
func (m *Module) symbolsCalled(name string, functions bool) []*namedSymbol {
	key := calledKey{name, functions, m.dwarf != nil}
	symbols, known := m.called[key]
	if !known {
		symbols = slices.Clip(m.findSymbolsCalled(name, functions))
		m.called[key] = symbols
	}
	return symbols
}

// calledKey says whether the DWARF is open, since that may download a file with more symbols.
type calledKey struct {
	name      string
	functions bool
	opened    bool
}

func (m *Module) findSymbolsCalled(name string, functions bool) []*namedSymbol {
	var symbols []*namedSymbol
	encoded := strconv.Itoa(len(name))
	for _, symbol := range m.mentioning(name, functions) {
		// Demangling is slow, and a short name is part of most symbols.
		whole := !cxxname.IsMangled(symbol.Name) ||
			strings.Contains(symbol.Name, encoded+name) || strings.Contains(symbol.Name, encoded+"_"+name)
		if (symbol.Kind == object.Function) != functions || !whole {
			continue
		}
		// A Rust closure's path is that of the function around it.
		if named := nameSymbol(symbol); named.path.Last() == name && (!functions || named.identifier == name) {
			symbols = append(symbols, named)
		}
	}
	return symbols
}

// mentioning returns the symbols that contain text. Unless they are wanted, it may leave out functions.
func (m *Module) mentioning(text string, functions bool) []object.Symbol {
	symbols := m.File.Symbols()
	if narrower, ok := symbols.(object.VariableSymbols); ok && !functions {
		return narrower.VariablesMentioning(text)
	}
	return symbols.Mentioning(text)
}

// symbolsLinkedAs returns the variables' symbols with a linkage name, renamed or not.
func (m *Module) symbolsLinkedAs(linkage string) []*namedSymbol {
	var symbols []*namedSymbol
	for _, symbol := range m.File.Symbols().Mentioning(linkage) {
		if stem, _ := cxxname.Stem(symbol.Name); symbol.Kind != object.Function && (stem == linkage || symbol.Name == linkage) {
			symbols = append(symbols, nameSymbol(symbol))
		}
	}
	return symbols
}

// name returns what the symbol alone tells of its variable's name.
func (s *namedSymbol) name() Name {
	if isGrouped(s.Symbol) {
		return Name{Path: s.path, Files: []string{s.File}}
	}
	return Name{Path: s.path}
}

// isGrouped reports whether the symbol table says which source file the symbol came from.
// Link-time optimisation puts the statics of all files under one made-up name.
func isGrouped(s object.Symbol) bool {
	return s.Group != 0 && s.File != "ld-temp.o" && s.File != "<artificial>" && !strings.Contains(s.File, ".ltrans")
}

// renamed reports whether link-time optimisation may have made a static into this symbol.
func (s *namedSymbol) renamed() bool { return s.stem != s.Name }

// A tie says whether a local symbol comes from a unit.
type tie uint8

const (
	foreign tie = iota
	possible
	tied
)

type groupAndUnit struct {
	group int
	unit  *die.Unit
}

// tieOf compares a symbol's file group with a unit. The group has only a base name, so the
// addresses of its code decide between files of the same name.
func (m *Module) tieOf(symbol *namedSymbol, unit *die.Unit) (tie, error) {
	switch {
	case !isGrouped(symbol.Symbol):
		return possible, nil
	case unit.IsPartial():
		return m.tieOfImporters(symbol, unit)
	case unit.Name == "" || unit.Name == "<artificial>":
		return possible, nil
	}
	key := groupAndUnit{symbol.Group, unit}
	if known, ok := m.ties[key]; ok {
		return known, nil
	}
	code := m.File.Symbols().CodeOfGroup(symbol.Group)
	ranges, err := unit.Ranges()
	if err != nil {
		return foreign, err
	}
	inside := 0
	for _, address := range code {
		if covers(ranges, address) {
			inside++
		}
	}
	sameName := path.Base(unit.Name) == path.Base(symbol.File)
	if sameName && 2*inside <= len(code) {
		code = slices.DeleteFunc(code, func(address uint64) bool { return !covers(ranges, address) && m.isUndescribed(address) })
	}
	// The linker can point a unit's discarded inline functions at another file's copies,
	// so part of a group in the unit proves nothing unless the names agree too.
	switch {
	case sameName && 2*inside > len(code):
		m.ties[key] = tied
	case sameName && (inside > 0 || len(code) == 0 || len(ranges) == 0), inside > 0 && inside == len(code):
		m.ties[key] = possible
	default:
		m.ties[key] = foreign
	}
	return m.ties[key], nil
}

// tieOfImporters is tieOf for the entries that dwz has moved out of their units.
func (m *Module) tieOfImporters(symbol *namedSymbol, partial *die.Unit) (tie, error) {
	best := foreign
	for unit, err := range partial.Importers() {
		var found tie
		if err == nil {
			found, err = m.tieOf(symbol, unit)
		}
		if best = max(best, found); err != nil || best == tied {
			return best, err
		}
	}
	return best, nil
}

// isUndescribed reports whether code is one of the helpers that clang leaves out of DWARF.
func (m *Module) isUndescribed(address uint64) bool {
	function, _ := m.File.Symbols().At(address)
	return isWrapper(function.Name) || function.Name == "__clang_call_terminate"
}

func covers(ranges [][2]uint64, address uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}
