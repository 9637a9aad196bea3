package debuginfo

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// SymbolTable finds symbols by their source names. It reads no DWARF.
type SymbolTable struct {
	file  object.File
	dwarf *dwarfReader

	byName            map[nameKey][]*namedSymbol
	variables         map[bool]variableIndex    // by whether the DWARF is open, as in nameKey
	threadLocalGroups map[string][]*namedSymbol // by unqualified name
	threadLocalText   string                    // all their symbols' names
	qualified         map[string][]cxxname.Path // by unqualified name
}

// A namedSymbol is a variable's symbol with its name taken apart.
type namedSymbol struct {
	object.Symbol
	path       cxxname.Path
	identifier string
	functions  cxxname.Path // around it, with lambdas
	stem       string
	numbered   bool // ends in ".N"
	mangled    bool
}

func nameSymbol(symbol object.Symbol) *namedSymbol {
	parsed := cxxname.ParseSymbol(symbol.Name)
	named := &namedSymbol{Symbol: symbol, path: parsed.Path, identifier: parsed.Identifier, functions: parsed.Functions}
	named.mangled = cxxname.IsMangled(symbol.Name)
	named.stem, named.numbered = cxxname.Stem(symbol.Name)
	return named
}

// named returns the symbols, of functions or else of variables, that have an unqualified source name.
func (t *SymbolTable) named(name string, functions bool) []*namedSymbol {
	key := nameKey{name, functions, t.dwarf.data != nil}
	symbols, known := t.byName[key]
	if !known {
		symbols = slices.Clip(t.findNamed(name, functions))
		t.byName[key] = symbols
	}
	return symbols
}

// A nameKey includes whether the DWARF is open, since opening it may download a file with more symbols.
type nameKey struct {
	name      string
	functions bool
	opened    bool
}

func (t *SymbolTable) findNamed(name string, functions bool) []*namedSymbol {
	if !functions && strings.HasPrefix(name, "[") { // a structured binding's symbol does not have this text
		return t.threadLocalsNamed(name)
	}
	var symbols []*namedSymbol
	encoded := strconv.Itoa(len(name))
	for _, symbol := range t.candidates(name, functions) {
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

// mentioning returns the symbols that contain text. It may leave out functions unless they are asked for.
func (t *SymbolTable) mentioning(text string, functions bool) []object.Symbol {
	symbols := t.file.Symbols()
	if narrower, ok := symbols.(object.VariableSymbols); ok && !functions {
		return narrower.VariablesMentioning(text)
	}
	return symbols.Mentioning(text)
}

// linkedAs returns the variables' symbols with a linkage name, renamed or not.
func (t *SymbolTable) linkedAs(linkage string) []*namedSymbol {
	var symbols []*namedSymbol
	for _, symbol := range t.file.Symbols().Mentioning(linkage) {
		if stem, _ := cxxname.Stem(symbol.Name); symbol.Kind != object.Function && (stem == linkage || symbol.Name == linkage) {
			symbols = append(symbols, nameSymbol(symbol))
		}
	}
	return symbols
}

// name returns the variable's name as far as the symbol gives it.
func (s *namedSymbol) name() Name {
	if hasSourceFile(s.Symbol) {
		return Name{Path: s.path, Files: []string{s.File}}
	}
	return Name{Path: s.path}
}

// hasSourceFile reports whether the symbol table says which source file the symbol came from. Link-time
// optimization lists the statics of all files under one artificial name.
func hasSourceFile(s object.Symbol) bool {
	return s.Group != 0 && s.File != "ld-temp.o" && s.File != "<artificial>" && !strings.Contains(s.File, ".ltrans")
}

// renamed reports whether link-time optimization may have made a static into this symbol.
func (s *namedSymbol) renamed() bool { return s.stem != s.Name }

// inFunction reports whether the symbol's name says that it is declared in a function or a lambda.
func (s *namedSymbol) inFunction() bool { return len(s.functions) > 0 }

// threadLocals groups the symbols of thread-locals by their unqualified names.
func (t *SymbolTable) threadLocals() [][]*namedSymbol {
	var groups [][]*namedSymbol
	position := map[string]int{}
	for _, symbol := range t.file.Symbols().ThreadLocals() {
		named := nameSymbol(symbol)
		if named.path == nil || strings.HasPrefix(named.Name, unitGuard) || strings.HasPrefix(named.Name, lengthPrefix) {
			continue
		}
		at, seen := position[named.path.Last()]
		if !seen {
			at, position[named.path.Last()] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], named)
	}
	return groups
}

// MayHaveOrdinary reports whether a lookup by ExactSymbols could find a variable that is not thread-local.
func (t *SymbolTable) MayHaveOrdinary(name cxxname.Path) bool {
	return slices.ContainsFunc(t.named(name.Last(), false), func(symbol *namedSymbol) bool {
		return symbol.Kind == object.Data && (name.SameNames(symbol.path) || !symbol.mangled && symbol.numbered)
	})
}

// MayHaveLonger reports whether a variable could have the name with more scopes in front.
func (t *SymbolTable) MayHaveLonger(name cxxname.Path) bool {
	return slices.ContainsFunc(t.named(name.Last(), false), func(symbol *namedSymbol) bool {
		return len(symbol.path) > len(name) || !symbol.mangled && symbol.numbered
	})
}

// FunctionAt returns the name of the function whose symbol covers pc, or nil.
func (t *SymbolTable) FunctionAt(pc uint64) cxxname.Path {
	symbol, ok := t.file.Symbols().At(pc)
	if !ok || symbol.Kind != object.Function {
		return nil
	}
	if cxxname.IsMangled(symbol.Name) {
		if name := cxxname.ParseSymbol(symbol.Name).Path; len(name) > 0 {
			return name
		}
	}
	return cxxname.Path{{Name: cxxname.Demangle(symbol.Name), Function: true}}
}

// HasThreadLocal reports whether some thread-local has an unqualified name.
func (t *SymbolTable) HasThreadLocal(name string) bool { return len(t.threadLocalsNamed(name)) > 0 }

func (t *SymbolTable) threadLocalsNamed(name string) []*namedSymbol {
	if t.threadLocalGroups == nil {
		if !t.mayNameThreadLocal(name) {
			return nil
		}
		t.threadLocalGroups = map[string][]*namedSymbol{}
		for _, group := range t.threadLocals() {
			t.threadLocalGroups[group[0].path.Last()] = group
		}
	}
	return t.threadLocalGroups[name]
}

// mayNameThreadLocal spares most modules the demangling of all their thread-locals.
func (t *SymbolTable) mayNameThreadLocal(name string) bool {
	if t.threadLocalText == "" {
		text := []byte{0}
		for _, symbol := range t.file.Symbols().ThreadLocals() {
			text = append(append(text, symbol.Name...), 0)
		}
		t.threadLocalText = string(text)
	}
	special := func(r rune) bool {
		return r != '_' && (r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	}
	return strings.Contains(t.threadLocalText, name) || strings.ContainsFunc(name, special)
}

// QualifiedNames returns the qualified names of the variables that have an unqualified name.
func (t *SymbolTable) QualifiedNames(name string) []cxxname.Path {
	names, known := t.qualified[name]
	if !known {
		for _, symbol := range t.named(name, false) {
			names = append(names, symbol.path)
		}
		t.qualified[name] = names
	}
	return names
}

// ThreadLocalNames returns the names of all thread-locals.
func (t *SymbolTable) ThreadLocalNames() []cxxname.Path {
	var paths []cxxname.Path
	for _, symbol := range slices.Concat(t.threadLocals()...) {
		paths = append(paths, symbol.path)
	}
	return paths
}

// maxHints bounds the symbols that are demangled for completion and suggestions.
const maxHints = 2000

// StaticNames returns the names of some ordinary variables whose symbols contain text.
func (t *SymbolTable) StaticNames(text string) []cxxname.Path { return t.namesWith(text, object.Data) }

// FunctionNames returns the names of some functions whose symbols contain text.
func (t *SymbolTable) FunctionNames(text string) []cxxname.Path {
	return t.namesWith(text, object.Function)
}

func (t *SymbolTable) namesWith(text string, kind object.SymbolKind) (paths []cxxname.Path) {
	for _, symbol := range t.mentioning(text, kind == object.Function) {
		if symbol.Kind == kind && len(paths) < maxHints {
			if path := cxxname.ParseSymbol(symbol.Name).Path; path != nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
