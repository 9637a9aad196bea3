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
	listed := Spell(all)
	for i, v := range listed {
		// An ordinary variable can have the same name too.
		if !p.AnySymbols(func(t *debuginfo.SymbolTable) bool { return t.MayHaveOrdinary(v.Path()) }) {
			continue
		}
		s := &search{program: p, queries: []cxxname.Query{{Path: v.Path()}}}
		if err := s.everywhere(variablesBy(debuginfo.ExactSymbols)); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.best, func(other *Variable) bool { return !other.PerThread() }) {
			listed[i].Spelling = Spelling(v.Variable, append(s.best, all...))
		}
	}
	p.cache.threadLocals = listed
	return listed, nil
}

// Spell gives each variable a name that matches none of the others.
func Spell(variables []*Variable) []Listed {
	byName := map[string][]*Variable{}
	for _, v := range variables {
		byName[v.Path().Last()] = append(byName[v.Path().Last()], v)
	}
	listed := make([]Listed, len(variables))
	for i, v := range variables {
		listed[i] = Listed{v, Spelling(v, byName[v.Path().Last()])}
	}
	return listed
}

// SpellingOf returns a name that matches only v.
func (p *Program) SpellingOf(v *Variable) string {
	others, _ := p.Lookup(cxxname.Quote(v.Path().String())) // without any, the plain name is unique
	return Spelling(v, slices.DeleteFunc(slices.Clone(others), func(other *Variable) bool { return other.isErrno }))
}
