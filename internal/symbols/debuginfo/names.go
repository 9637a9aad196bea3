package debuginfo

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// maxHints bounds the symbols that are demangled for completion and suggestions.
const maxHints = 2000

// ThreadLocalNames returns the names in the symbols of thread-locals. It reads no DWARF.
func (m *Module) ThreadLocalNames() []cxxname.Path {
	var paths []cxxname.Path
	for _, symbol := range slices.Concat(m.threadLocalSymbols()...) {
		paths = append(paths, symbol.path)
	}
	return paths
}

// StaticNames returns the names of some ordinary variables whose symbols contain text.
func (m *Module) StaticNames(text string) []cxxname.Path {
	var paths []cxxname.Path
	for _, symbol := range m.mentioning(text, false) {
		if symbol.Kind == object.Data && len(paths) < maxHints {
			if path := cxxname.ParseSymbol(symbol.Name).Path; path != nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// FunctionSymbols returns the functions that have a name, as objects whose address can be
// taken. It reads no DWARF, so their type tells no parameters.
func (m *Module) FunctionSymbols(query cxxname.Query) ([]*Variable, error) {
	var functions []*Variable
	for _, symbol := range m.symbolsCalled(query.Path.Last(), true) {
		if symbol.stem == symbol.Name && !isFragment(symbol.Name) && query.Match(symbol.path) == cxxname.Exact {
			functions = append(functions, m.functionOf(symbol))
		}
	}
	return functions, nil
}

func (m *Module) functionOf(symbol *namedSymbol) *Variable {
	v := m.storedAs(symbol)
	v.Names = []Name{symbol.name()}
	v.Type = &ctype.Type{Kind: ctype.Function, Name: "function", Elem: &ctype.Type{}, Size: 1}
	return v
}
