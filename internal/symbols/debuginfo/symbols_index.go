package debuginfo

import (
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/objfile/object"
)

// scansBeforeIndex is about how many scans for a name cost as much as demangling all variables.
const scansBeforeIndex = 256

// A variableIndex has the symbols of all variables, by unqualified source name.
type variableIndex map[string][]object.Symbol

func (t *SymbolTable) variableIndex() variableIndex {
	opened := t.dwarf.data != nil
	if t.variables[opened] == nil {
		index := variableIndex{}
		for _, symbol := range t.mentioning("", false) {
			if symbol.Kind != object.Function {
				name := nameSymbol(symbol).path.Last()
				index[name] = append(index[name], symbol)
			}
		}
		t.variables = map[bool]variableIndex{opened: index}
	}
	return t.variables[opened]
}

// candidates returns the symbols that may have a name. It scans for the first few names, and then uses an index.
func (t *SymbolTable) candidates(name string, functions bool) []object.Symbol {
	if functions || t.variables == nil && len(t.byName) < scansBeforeIndex {
		return t.mentioning(name, functions)
	}
	return slices.DeleteFunc(slices.Clone(t.variableIndex()[name]), func(symbol object.Symbol) bool {
		return !strings.Contains(symbol.Name, name)
	})
}

// OrdinaryAmong returns those of some unqualified names that a variable has which is not thread-local. Given many
// names, it takes a time that depends only on the size of the table.
func (t *SymbolTable) OrdinaryAmong(names map[string]bool) (found []string) {
	consider := func(name string) {
		if slices.ContainsFunc(t.named(name, false), func(symbol *namedSymbol) bool { return symbol.Kind == object.Data }) {
			found = append(found, name)
		}
	}
	if len(names) < scansBeforeIndex {
		for name := range names {
			consider(name)
		}
		return found
	}
	for name := range t.variableIndex() {
		if names[name] {
			consider(name)
		}
	}
	return found
}
