package program

import (
	"slices"

	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// Listed is a variable with a name that tells it from the others in its list.
type Listed struct {
	*Variable
	Spelling string
}

// ThreadLocals returns the thread-locals of all modules whose files are at hand.
func (p *Program) ThreadLocals() ([]Listed, error) {
	if p.known.threadLocals != nil {
		return p.known.threadLocals, nil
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
		if !slices.ContainsFunc(p.modules, func(m *Module) bool {
			info, err := m.Info()
			return err == nil && info.Symbols.MayHaveOrdinary(v.Path())
		}) {
			continue
		}
		s := &search{program: p, readings: []cxxname.Query{{Path: v.Path()}}}
		if err := s.everywhere(variablesBy(debuginfo.ExactSymbols)); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.best, func(other *Variable) bool { return !other.PerThread() }) {
			listed[i].Spelling = Spelling(v.Variable, append(s.best, all...))
		}
	}
	p.known.threadLocals = listed
	return listed, nil
}

// Spell gives each of some variables a name that fits none of the others.
func Spell(variables []*Variable) []Listed {
	namesakes := map[string][]*Variable{}
	for _, v := range variables {
		namesakes[v.Path().Last()] = append(namesakes[v.Path().Last()], v)
	}
	listed := make([]Listed, len(variables))
	for i, v := range variables {
		listed[i] = Listed{v, Spelling(v, namesakes[v.Path().Last()])}
	}
	return listed
}

// SpellingOf returns a name that stands for v alone.
func (p *Program) SpellingOf(v *Variable) string {
	others, _ := p.Lookup(cxxname.Quote(v.Path().String())) // with none, the plain name will do
	return Spelling(v, slices.DeleteFunc(slices.Clone(others), func(other *Variable) bool { return other.isErrno }))
}
