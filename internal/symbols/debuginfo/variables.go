package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Variables finds the variables with static or thread storage, by pairing symbols with DWARF entries.
type Variables struct {
	file    object.File
	dwarf   *dwarfReader
	symbols *SymbolTable
	types   *Types
	search  *Search
	matcher *matcher

	threadLocals []*Variable
	located      []*variableDIE
}

// Effort says how far a search goes. The symbol table is read in milliseconds and the DWARF
// in seconds, so a caller tries the cheap searches in all modules first.
type Effort uint8

// The efforts. The first two read DWARF only until the symbols' entries are found.
const (
	ExactSymbols   Effort = iota // the variables whose symbols have just that name
	SimilarSymbols               // also those whose symbols have more scopes
	Everything                   // also those without a symbol
)

// Lookup returns the variables that may have a name. The caller picks among them.
func (vs *Variables) Lookup(name cxxname.Path, effort Effort) ([]*Variable, error) {
	p := &pairing{owner: vs, exhaustive: effort == Everything}
	p.addSymbols(vs.symbols.named(name.Last(), false), func(symbol *namedSymbol) bool {
		switch {
		case p.exhaustive, name.SameNames(symbol.path), len(name) == 1 && cxxname.IsFortran(symbol.Name):
			return true
		case !symbol.mangled && symbol.numbered:
			return true // gcc leaves out the function
		default:
			return effort == SimilarSymbols && name.Within(symbol.path)
		}
	})
	variables, err := p.run(name.Last())
	if err == nil {
		var commons []*Variable
		commons, err = vs.commonsNamed(name.Last(), effort)
		variables = append(variables, commons...)
	}
	if err != nil || !p.exhaustive {
		return variables, err
	}
	// Every local that was optimized out looks like a static without storage.
	others, err := p.unpaired(func(d *variableDIE) bool {
		return name.Within(d.path) && (d.function == nil || len(name) > 1 || d.location.kind != noLocation)
	})
	if len(variables)+len(others) == 0 {
		err = cmp.Or(err, p.missing)
	}
	return append(variables, others...), err
}

// OfSymbol returns the variable or function that a symbol stands for. If the compiler reshaped the variable, that is
// only the symbol's own bytes.
func (vs *Variables) OfSymbol(symbol object.Symbol) (*Variable, error) {
	if symbol.Kind == object.Function {
		return vs.functionOf(nameSymbol(symbol)), nil
	}
	variables, err := vs.ofSymbols([]*namedSymbol{nameSymbol(symbol)})
	if err != nil {
		return nil, err
	}
	if variables[0].IsReshaped() {
		return vs.rawStorage(nameSymbol(symbol)), nil
	}
	return variables[0], nil
}

// ofSymbols returns the variables of symbols that share an unqualified name.
func (vs *Variables) ofSymbols(symbols []*namedSymbol) ([]*Variable, error) {
	p := &pairing{owner: vs}
	p.addSymbols(symbols, func(*namedSymbol) bool { return true })
	if symbols[0].path == nil {
		symbols[0].path = cxxname.Path{{Name: symbols[0].Name}}
		return []*Variable{p.variable(p.symbols[0])}, nil
	}
	name := symbols[0].path.Last()
	p.addSymbols(vs.conflicting(symbols[0]), func(*namedSymbol) bool { return false })
	return p.run(name)
}

// conflicting returns the symbols that this symbol's entry could also match.
func (vs *Variables) conflicting(symbol *namedSymbol) []*namedSymbol {
	if !symbol.Local && !symbol.renamed() && symbol.mangled && !symbol.inFunction() {
		return nil
	}
	return vs.symbols.named(symbol.path.Last(), false)
}

// ThreadLocals returns the module's thread-locals that have storage, ordered by offset. It leaves out the guards
// that compilers add.
func (vs *Variables) ThreadLocals() ([]*Variable, error) {
	if vs.threadLocals != nil {
		return vs.threadLocals, nil
	}
	vs.dwarf.expectTypes() // among so many, some type is only declared
	variables := []*Variable{}
	for _, symbols := range vs.symbols.threadLocals() {
		found, err := vs.ofSymbols(symbols)
		if err != nil {
			return nil, err
		}
		variables = append(variables, withoutRepeats(found)...)
	}
	if vs.file.TLS() != nil && !vs.file.Symbols().HasLocals() {
		located, err := vs.locatedThreadLocals()
		if err != nil {
			return nil, err
		}
		listed := map[uint64]bool{}
		for _, v := range variables {
			listed[v.Offset] = true
		}
		for _, d := range located {
			v, err := vs.withoutSymbol(d)
			if err != nil {
				return nil, err
			}
			if v.PerThread() && !listed[v.Offset] {
				variables, listed[v.Offset] = append(variables, v), true
			}
		}
	}
	slices.SortStableFunc(variables, func(a, b *Variable) int {
		return cmp.Or(cmp.Compare(a.symbolKind(), b.symbolKind()), cmp.Compare(a.Offset, b.Offset))
	})
	vs.threadLocals = variables
	return variables, nil
}

// Functions returns the functions that have a name, as objects whose address can be taken. Their types have no
// parameters, since it reads DWARF only to learn whether a scope that was left out is an inline namespace.
func (vs *Variables) Functions(query cxxname.Query) (functions []*Variable) {
	for _, symbol := range vs.symbols.named(query.Path.Last(), true) {
		if symbol.stem != symbol.Name || isFragment(symbol.Name) {
			continue
		}
		path := symbol.path
		if len(query.Path) > 1 && query.Match(path) == cxxname.NoMatch && len(query.Path) < len(path) && query.Path.Within(path) {
			path = vs.search.SourcePath(path)
		}
		if query.Match(path) == cxxname.Exact {
			function := vs.functionOf(symbol)
			if len(path) < len(symbol.path) {
				function.Names[0].Path, function.Names[0].Linked = path, symbol.path
			}
			functions = append(functions, function)
		}
	}
	return functions
}

func (vs *Variables) functionOf(symbol *namedSymbol) *Variable {
	v := symbolVariable(vs.file, symbol)
	v.Names = []Name{symbol.name()}
	v.Type = &ctype.Type{Kind: ctype.Function, Name: "function", Elem: &ctype.Type{}, Size: 1}
	return v
}

// StaticOf returns a local as a Variable if it has static or thread storage and a symbol, or else nil.
func (vs *Variables) StaticOf(local Local) (*Variable, error) {
	if block := commonOf(local.Entry); block != nil {
		return vs.commonMember(block, local.Entry)
	}
	if _, single := local.Entry.Block(dwarf.AttrLocation); local.Parameter || !single && local.Entry.Has(dwarf.AttrLocation) {
		return nil, nil
	}
	d, err := parseVariable(vs.file, local.Entry)
	if err != nil || d.location.kind == computedLocation {
		return nil, err
	}
	if v, err := vs.threadLocalOf(d); v != nil || err != nil || d.location.kind != atAddress {
		return v, err
	}
	symbol, ok := vs.file.Symbols().At(d.location.value)
	if !ok || symbol.Kind != object.Data || symbol.Value != d.location.value {
		return nil, nil
	}
	if err := d.loadDetails(vs.types); err != nil {
		return nil, err
	}
	v := symbolVariable(vs.file, &namedSymbol{Symbol: symbol})
	v.Names, v.Type, v.Entry = []Name{d.name(d.entry)}, d.typ, d.entry
	v.Location, v.Located = d.location.expression, true
	return vs.completeFortran(v), nil
}

// threadLocalOf searches the symbols, since on aarch64 a function's thread-local has no location, just like a
// local that was optimized out.
func (vs *Variables) threadLocalOf(d *variableDIE) (*Variable, error) {
	symbols := vs.symbols.threadLocalsNamed(d.identifier)
	if len(symbols) == 0 {
		return nil, nil
	}
	if err := d.loadDetails(vs.types); err != nil || d.function == nil {
		return nil, err
	}
	variables, err := vs.ofSymbols(symbols)
	if err != nil {
		return nil, err
	}
	own := d.name(d.entry)
	for _, v := range variables {
		switch {
		case (len(v.Names) > 1 || v.contested) && slices.ContainsFunc(v.Names, func(name Name) bool { return name.Function == own.Function }):
			return &Variable{Names: []Name{own}, Type: d.typ, Entry: d.entry, Storage: Unavailable, Reason: fault.Ambiguous.Errorf(
				"the file does not tell which symbol holds it; `tls %s` lists them", d.identifier)}, nil
		case v.Entry != nil && d.describes(v):
			return v, nil
		}
	}
	return nil, nil
}
