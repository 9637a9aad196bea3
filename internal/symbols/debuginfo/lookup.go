package debuginfo

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Effort says how far a search goes. The symbol table is read in milliseconds and the DWARF
// in seconds, so a caller tries the cheap searches in all modules first.
type Effort uint8

// The efforts. The first two read DWARF only until the symbols' entries are found.
const (
	ExactSymbols   Effort = iota // the variables whose symbols have just that name
	SimilarSymbols               // also those whose symbols have more scopes
	Everything                   // also those without a symbol
)

// Variables returns the variables that may have a name. The caller picks among them.
func (m *Module) Variables(name cxxname.Path, effort Effort) ([]*Variable, error) {
	p := &pairing{module: m, exhaustive: effort == Everything}
	p.addSymbols(m.symbolsCalled(name.Last(), false), func(symbol *namedSymbol) bool {
		switch {
		case p.exhaustive, name.SameNames(symbol.path):
			return true
		case !symbol.mangled && symbol.numbered:
			return true // gcc leaves out the function
		default:
			return effort == SimilarSymbols && name.Within(symbol.path)
		}
	})
	variables, err := p.run(name.Last())
	if err != nil || !p.exhaustive {
		return variables, err
	}
	// Every local that was optimised out looks like a static without storage.
	others, err := p.unpaired(func(d *description) bool {
		return name.Within(d.path) && (d.function == nil || len(name) > 1 || d.claim.kind != claimsNothing)
	})
	if len(variables)+len(others) == 0 {
		err = cmp.Or(err, p.missing)
	}
	return append(variables, others...), err
}

// MayHaveOrdinary reports whether ExactSymbols could find a variable that is no thread-local.
// It reads no DWARF.
func (m *Module) MayHaveOrdinary(name cxxname.Path) bool {
	return slices.ContainsFunc(m.symbolsCalled(name.Last(), false), func(symbol *namedSymbol) bool {
		return symbol.Kind == object.Data && (name.SameNames(symbol.path) || !symbol.mangled && symbol.numbered)
	})
}

// OfSymbol returns the variable or function that a symbol stands for.
func (m *Module) OfSymbol(symbol object.Symbol) (*Variable, error) {
	if symbol.Kind == object.Function {
		return m.functionOf(nameSymbol(symbol)), nil
	}
	variables, err := m.ofSymbols([]*namedSymbol{nameSymbol(symbol)})
	if err != nil {
		return nil, err
	}
	return variables[0], nil
}

// ofSymbols returns the variables of symbols that share an unqualified name.
func (m *Module) ofSymbols(symbols []*namedSymbol) ([]*Variable, error) {
	p := &pairing{module: m}
	p.addSymbols(symbols, func(*namedSymbol) bool { return true })
	if symbols[0].path == nil {
		symbols[0].path = cxxname.Path{{Name: symbols[0].Name}}
		return []*Variable{p.variable(p.slots[0])}, nil
	}
	name := symbols[0].path.Last()
	p.addSymbols(m.rivalsOf(symbols[0]), func(*namedSymbol) bool { return false })
	return p.run(name)
}

// rivalsOf returns the symbols that a description of this one could also fit.
func (m *Module) rivalsOf(symbol *namedSymbol) []*namedSymbol {
	if !symbol.Local && !symbol.renamed() && symbol.mangled && !symbol.path.InFunction() {
		return nil
	}
	return m.symbolsCalled(symbol.path.Last(), false)
}

// run reads entries until every wanted symbol has its own, and returns their variables.
func (p *pairing) run(name string) ([]*Variable, error) {
	names := []string{name}
	for _, s := range p.slots {
		if s.wanted && !slices.Contains(names, s.symbol.identifier) {
			names = slices.Insert(names, 0, s.symbol.identifier)
		}
	}
	for _, kind := range []dieindex.Kind{dieindex.Variables, dieindex.Declarations} {
		for _, name := range names {
			if err := p.read(kind, name); err != nil {
				return nil, err
			}
		}
	}
	if err := p.settle(); err != nil {
		return nil, err
	}
	var variables []*Variable
	for _, s := range p.slots {
		if s.wanted {
			variables = append(variables, p.variable(s))
		}
	}
	if p.missing != nil && slices.ContainsFunc(variables, func(v *Variable) bool { return v.Entry == nil }) {
		p.module.monitor.Warnf("%v", p.missing)
	}
	return variables, nil
}

func (p *pairing) read(kind dieindex.Kind, name string) error {
	if p.complete(kind) {
		return nil
	}
	for entries, err := range p.module.entries(kind, name) {
		if errors.Is(err, fault.MissingFile) {
			p.missing = err // the other units may still have the answer
			continue
		}
		if err == nil {
			err = p.addUnit(entries)
		}
		if err != nil || p.complete(kind) {
			return err
		}
	}
	return nil
}

// complete reports whether more entries of a kind can change nothing. Declarations only
// stand in for a definition that is missing.
func (p *pairing) complete(kind dieindex.Kind) bool {
	return !p.exhaustive && !slices.ContainsFunc(p.slots, func(s *slot) bool {
		if kind == dieindex.Declarations {
			return s.wanted && len(s.candidates) == 0 && s.symbol.mangled && !s.symbol.path.InFunction()
		}
		return s.wanted && !s.final
	})
}

// ThreadLocals returns all the module's thread-locals that have storage, in the order of
// their places. It leaves out the guards that compilers add.
func (m *Module) ThreadLocals() ([]*Variable, error) {
	if m.threadLocals != nil {
		return m.threadLocals, nil
	}
	variables := []*Variable{}
	for _, symbols := range m.threadLocalSymbols() {
		found, err := m.ofSymbols(symbols)
		if err != nil {
			return nil, err
		}
		variables = append(variables, found...)
	}
	if m.File.TLS() != nil && !m.File.Symbols().HasLocals() {
		located, err := m.locatedThreadLocals()
		if err != nil {
			return nil, err
		}
		for _, d := range located {
			v, err := m.withoutSymbol(d)
			if err != nil {
				return nil, err
			}
			listed := slices.ContainsFunc(variables, func(other *Variable) bool { return other.Offset == v.Offset })
			if v.PerThread() && !listed {
				variables = append(variables, v)
			}
		}
	}
	slices.SortStableFunc(variables, func(a, b *Variable) int {
		return cmp.Or(cmp.Compare(a.Storage, b.Storage), cmp.Compare(a.Offset, b.Offset))
	})
	m.threadLocals = variables
	return variables, nil
}

// threadLocalSymbols groups the symbols of thread-locals by their unqualified names.
func (m *Module) threadLocalSymbols() [][]*namedSymbol {
	var groups [][]*namedSymbol
	position := map[string]int{}
	for _, symbol := range m.File.Symbols().ThreadLocals() {
		named := nameSymbol(symbol)
		if named.path == nil || strings.HasPrefix(named.Name, unitGuard) {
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
