package program

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// errFound ends a visit of the modules early.
var errFound = errors.New("found")

// Type returns the type that has a name.
func (p *Program) Type(name string) (*ctype.Type, error) {
	return p.cache.types.get(name, func() (*ctype.Type, error) {
		queries, err := cxxname.Parse(name)
		if err != nil {
			return nil, err
		}
		var found []debuginfo.NamedType
		for i := 0; i < len(queries) && len(found) == 0 && err == nil; i++ {
			found, err = p.matchingTypes(queries[i])
		}
		if len(found) == 0 && err == nil {
			if expanded, ok := p.expandAliases(queries[0]); ok {
				found, err = p.matchingTypes(expanded)
			}
		}
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0:
			return nil, fault.NoSymbol.Errorf("no type named %s", name)
		case len(found) > 1:
			return nil, ambiguousType(name, found)
		default:
			return found[0].Type, nil
		}
	})
}

// matchingTypes returns the distinct types that match a query best.
func (p *Program) matchingTypes(query cxxname.Query) ([]debuginfo.NamedType, error) {
	var best []debuginfo.NamedType
	bestMatch := cxxname.Suffix
	modules, files := p.places(query)
	err := EachInfo(modules, func(_ *Module, info *debuginfo.Module) error {
		for found, err := range info.Types.Lookup(query) {
			if err != nil {
				return err
			}
			match := found.Name.Match(query)
			if match < bestMatch || !found.Name.DeclaredIn(files...) {
				continue
			}
			if match > bestMatch {
				best, bestMatch = nil, match
			}
			if !slices.ContainsFunc(best, func(other debuginfo.NamedType) bool { return other.Type.SameLayout(found.Type) }) {
				best = append(best, found)
			}
			if match == cxxname.Exact && found.Unique && len(best) == 1 {
				return errFound
			}
		}
		// The executable's types hide the libraries', as its symbols do.
		if bestMatch == cxxname.Exact {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return best, err
}

func ambiguousType(name string, found []debuginfo.NamedType) error {
	var spellings []string
	for _, t := range found[:min(len(found), maxListed)] {
		spelled := cxxname.Quote(t.Name.Path.String())
		if len(t.Name.Files) > 0 && !t.Unique {
			spelled = qualify(path.Base(t.Name.Files[0]), spelled)
		}
		spellings = append(spellings, spelled)
	}
	return fault.Ambiguous.Errorf("the type %s is ambiguous; use one of %s", name, strings.Join(spellings, ", "))
}

// expandAliases expands the program's own typedefs in template arguments, since DWARF and symbols name an instance
// by the underlying types.
func (p *Program) expandAliases(query cxxname.Query) (cxxname.Query, bool) {
	query.Path = slices.Clone(query.Path)
	changed := false
	for i, part := range query.Path {
		items := cxxname.Items(part.Args)
		for j, item := range items {
			if cxxname.IsBuiltIn(item) {
				continue
			}
			if t, err := p.Type(item); err == nil && t.WithoutAliases().String() != t.String() {
				items[j], changed = t.WithoutAliases().String(), true
				query.Path[i].Args = cxxname.Canonical("<" + strings.Join(items, ", ") + ">")
			}
		}
	}
	return query, changed
}

// definition completes a type that one module only declares from the other modules.
func (p *Program) definition(name string) (*ctype.Type, error) {
	return p.cache.definitions.get(name, func() (*ctype.Type, error) {
		for _, m := range p.modules {
			info, err := m.Info()
			if errors.Is(err, fault.MissingFile) {
				continue
			} else if err != nil {
				return nil, err
			}
			if t, err := info.Types.Definition(name); !errors.Is(err, fault.NoSymbol) {
				return t, err
			}
		}
		return nil, fault.MissingFile.Errorf("%s is only declared: no module's debug information defines it; "+
			"install that of its library, or compile with -fstandalone-debug (clang) or -femit-class-debug-always (gcc)", name)
	})
}

// SymbolAt returns the function or ordinary variable that covers an address.
func (p *Program) SymbolAt(addr uint64) (*Module, object.Symbol, bool) {
	addr = p.Target.Arch().Untagged(addr)
	m, info := p.InfoAt(addr)
	if info == nil {
		return nil, object.Symbol{}, false
	}
	symbol, ok := info.File.Symbols().At(addr - m.Bias)
	return m, symbol, ok
}

// Symbolize names an address, as in "main+0x1c", or returns "". In folded code it names each function.
func (p *Program) Symbolize(addr uint64) string { return p.FunctionName(addr, nil) }

func withOffset(symbol string, offset uint64) string {
	if offset == 0 {
		return cxxname.Demangle(symbol)
	}
	return fmt.Sprintf("%s+%#x", cxxname.Demangle(symbol), offset)
}
