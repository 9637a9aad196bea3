package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A pairing matches the symbols that have one name with the descriptions that have it.
// A pair holds only if neither side has a rival: a guess could give a wrong value.
type pairing struct {
	module *Module
	slots  []*slot
	// exhaustive keeps every description, and not only those that fit a wanted symbol.
	exhaustive   bool
	descriptions []*description
	missing      error // a split unit that could not be read
}

// A slot is a symbol and the descriptions that fit it.
type slot struct {
	symbol     *namedSymbol
	candidates []candidate
	wanted     bool // else it is here only as a rival
	final      bool
}

type candidate struct {
	*description
	fit fit
}

func (p *pairing) addSymbols(symbols []*namedSymbol, wanted func(*namedSymbol) bool) {
	for _, symbol := range symbols {
		if !slices.ContainsFunc(p.slots, func(s *slot) bool { return s.symbol.Symbol == symbol.Symbol }) {
			p.slots = append(p.slots, &slot{symbol: symbol, wanted: wanted(symbol)})
		}
	}
}

// addUnit takes all of one unit's entries for the name.
func (p *pairing) addUnit(entries []*die.Entry) error {
	for _, entry := range entries {
		d, err := p.module.describe(entry)
		if err != nil {
			return err
		}
		if !d.hasType() {
			continue
		}
		if p.exhaustive {
			p.descriptions = append(p.descriptions, d)
			if d.linkage != "" && d.linkage != d.identifier && !cxxname.IsMangled(d.linkage) { // an asm label
				p.addSymbols(p.module.symbolsLinkedAs(d.linkage), func(*namedSymbol) bool { return true })
			}
		}
		fitted, err := p.offer(d, true)
		if err == nil && fitted {
			_, err = p.offer(d, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// offer makes d a candidate in the wanted slots that it fits, or in the others.
func (p *pairing) offer(d *description, wanted bool) (fitted bool, err error) {
	for _, s := range p.slots {
		if s.wanted != wanted {
			continue
		}
		f, err := p.module.fitOf(d, s.symbol)
		if err != nil {
			return false, err
		}
		if f.name != noEvidence {
			s.candidates = append(s.candidates, candidate{d, f})
			s.final, fitted = s.final || f.final(d), true
		}
	}
	return fitted, nil
}

// settle leaves each slot the candidates that may be its variable.
func (p *pairing) settle() error {
	best := map[string]int{}
	for _, s := range p.slots {
		for _, c := range s.candidates {
			best[c.identity] = max(best[c.identity], c.fit.score())
		}
	}
	for _, s := range p.slots {
		s.keep(func(c candidate) bool { return c.fit.score() == best[c.identity] })
		top := 0
		for _, c := range s.candidates {
			top = max(top, c.fit.score())
		}
		seen := map[string]bool{}
		s.keep(func(c candidate) bool {
			first := c.fit.score() == top && !seen[c.identity]
			seen[c.identity] = seen[c.identity] || first
			return first
		})
		// A compiler that locates one thread-local locates all that are alive.
		s.prefer(func(c candidate) bool { return c.claim.kind == claimsOffset })
		s.prefer(func(c candidate) bool { return !c.isFolded() })
	}
	return p.settleByCode()
}

func (s *slot) keep(wanted func(candidate) bool) {
	s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return !wanted(c) })
}

// prefer keeps the candidates that are better, if any is.
func (s *slot) prefer(better func(candidate) bool) {
	if slices.ContainsFunc(s.candidates, better) {
		s.keep(better)
	}
}

// variable returns what a settled slot stands for.
func (p *pairing) variable(s *slot) *Variable {
	v := p.module.storedAs(s.symbol)
	if len(s.candidates) == 0 {
		v.Names = []Name{s.symbol.name()}
		return v
	}
	first := s.candidates[0]
	v.Entry, v.Type = first.entry, first.typ
	for _, c := range s.candidates {
		// gcc gives all instances of a static variable template one name, which the symbol completes.
		if name := c.nameWith(s.symbol); !slices.ContainsFunc(v.Names, name.equals) {
			v.Names = append(v.Names, name)
		}
		if !c.typ.SameLayout(first.typ) {
			v.Type = nil
		}
	}
	switch claim := first.claim; {
	case first.fit.resized:
		v.Storage = Lost
		v.Refusal = fault.OptimizedOut.Errorf("the compiler reshaped it: its type has %d bytes, and its symbol %s has %d",
			first.size, s.symbol.Name, s.symbol.Size)
	case claim.kind == claimsNothing || len(s.candidates) > 1:
	case claim.value == s.symbol.Value:
		v.Location, v.Located = claim.expression, true
	default:
		v.Overruled = &claim.value
	}
	return v
}

// unpaired returns the variables that have no symbol, each once.
func (p *pairing) unpaired(wanted func(*description) bool) ([]*Variable, error) {
	seen := map[string]bool{}
	for _, s := range p.slots {
		for _, c := range s.candidates {
			seen[c.identity] = true
		}
	}
	// Of two descriptions of one variable, the one with a location knows more.
	slices.SortStableFunc(p.descriptions, func(a, b *description) int {
		return min(len(b.claim.expression), 1) - min(len(a.claim.expression), 1)
	})
	var variables []*Variable
	for _, d := range p.descriptions {
		if err := p.module.detail(d); err != nil {
			return nil, err
		}
		if seen[d.identity] || !wanted(d) {
			continue
		}
		seen[d.identity] = true
		v, err := p.module.withoutSymbol(d)
		if err != nil {
			return nil, err
		}
		if v.Storage != Lost || !d.entry.Flag(dwarf.AttrDeclaration) {
			variables = append(variables, v)
		}
	}
	return variables, nil
}
