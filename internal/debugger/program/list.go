package program

import (
	"slices"

	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// Listed is a variable with a name that is unique in its list.
type Listed struct {
	*Variable
	Spelling string
}

// ThreadLocals returns the thread-locals of all modules whose files are available.
func (p *Program) ThreadLocals() ([]Listed, error) {
	if p.cache.threadLocals != nil {
		return p.cache.threadLocals, nil
	}
	for _, m := range p.modules {
		if _, err := m.Open(); err != nil && m.TLSSize > 0 {
			p.Monitor.Warnf("the thread-locals of %s are not listed: %v", m.Label, err)
		}
	}
	var all []*Variable
	err := EachInfo(p.modules, func(m *Module, info *debuginfo.Module) error {
		variables, err := info.Variables.ThreadLocals()
		for _, found := range variables {
			v, err := p.Bind(m, found)
			if err != nil {
				return err
			}
			if v.Interposed == nil {
				all = append(all, v)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	listed, tables := Spell(all), p.tablesWithOrdinary(all)
	for i, v := range listed {
		listed[i].Spelling, err = p.amongOrdinary(v, all, tables[v.Path().Last()])
		if err != nil {
			return nil, err
		}
	}
	p.cache.threadLocals = listed
	return listed, nil
}

// tablesWithOrdinary returns, for the unqualified name of each thread-local, the symbol tables in which that is also
// the name of an ordinary variable.
func (p *Program) tablesWithOrdinary(threadLocals []*Variable) map[string][]*debuginfo.SymbolTable {
	names := map[string]bool{}
	for _, v := range threadLocals {
		names[v.Path().Last()] = true
	}
	tables := map[string][]*debuginfo.SymbolTable{}
	for _, m := range p.modules {
		if info, err := m.Info(); err == nil {
			for _, name := range info.Symbols.OrdinaryAmong(names) {
				tables[name] = append(tables[name], info.Symbols)
			}
		}
	}
	return tables
}

// amongOrdinary respells a thread-local if its name would find another variable first: an ordinary one of the same
// name, or for a runtime's private static, any of the program's whose name ends the same.
func (p *Program) amongOrdinary(v Listed, threadLocals []*Variable, tables []*debuginfo.SymbolTable) (string, error) {
	effort := debuginfo.ExactSymbols
	private := p.isRuntimeDetail(v.Module, v.Variable.Variable)
	if private {
		effort = debuginfo.SimilarSymbols
	}
	hasOrdinary := func(t *debuginfo.SymbolTable) bool { return t.MayHaveOrdinary(v.Path()) }
	hasLonger := func(t *debuginfo.SymbolTable) bool { return t.MayHaveLonger(v.Path()) }
	if !slices.ContainsFunc(tables, hasOrdinary) && (!private || !p.AnySymbols(hasLonger)) {
		return v.Spelling, nil
	}
	s := &search{program: p, queries: []cxxname.Query{{Path: v.Path()}}}
	if err := s.everywhere(variablesBy(effort)); err != nil {
		return "", err
	}
	others := append(slices.Clone(s.best), threadLocals...)
	switch {
	case private && s.rank.own && s.rank.match == cxxname.Suffix && v.Symbol != nil:
		return symbolSpelling(v.Variable, others), nil
	case slices.ContainsFunc(s.best, func(other *Variable) bool { return !other.PerThread() }):
		return Spelling(v.Variable, others), nil
	default:
		return v.Spelling, nil
	}
}

// Spell gives each variable a name that matches none of the others.
func Spell(variables []*Variable) []Listed {
	byName := map[string][]*Variable{}
	for _, v := range variables {
		byName[v.Path().Last()] = append(byName[v.Path().Last()], v)
	}
	conflicts := indexConflicts(variables)
	listed := make([]Listed, len(variables))
	for i, v := range variables {
		listed[i] = Listed{v, spellAmong(v, byName[v.Path().Last()], conflicts.of)}
	}
	return listed
}

// SpellingOf returns a name that matches only v.
func (p *Program) SpellingOf(v *Variable) string {
	others, _ := p.Lookup(cxxname.Quote(v.Path().String())) // without any, the plain name is unique
	return Spelling(v, slices.DeleteFunc(slices.Clone(others), func(other *Variable) bool { return other.isErrno }))
}
