package debuginfo

import (
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A pairing matches the symbols that have one name with the DWARF entries that have it. It accepts a pair only if
// neither side has another candidate, since a guess could give a wrong value.
type pairing struct {
	owner   *Variables
	symbols []*symbolMatches
	// exhaustive keeps every entry, not only those that match a wanted symbol.
	exhaustive bool
	entries    []*variableDIE
	missing    error // a split unit that could not be read
}

// A symbolMatches is a symbol and the entries that match it.
type symbolMatches struct {
	symbol     *namedSymbol
	candidates []candidate
	wanted     bool // false if it is here only to detect conflicts
	final      bool
}

type candidate struct {
	*variableDIE
	match match
}

func (p *pairing) addSymbols(symbols []*namedSymbol, wanted func(*namedSymbol) bool) {
	for _, symbol := range symbols {
		if !slices.ContainsFunc(p.symbols, func(s *symbolMatches) bool { return s.symbol.Symbol == symbol.Symbol }) {
			p.symbols = append(p.symbols, &symbolMatches{symbol: symbol, wanted: wanted(symbol)})
		}
	}
}

// addUnit adds all of one unit's entries for the name.
func (p *pairing) addUnit(entries []*die.Entry) error {
	for _, entry := range entries {
		d, err := parseVariable(p.owner.file, entry)
		if err != nil {
			return err
		}
		if !d.hasType() || commonOf(entry) != nil {
			continue
		}
		if p.exhaustive {
			p.entries = append(p.entries, d)
			if d.linkage != "" && d.linkage != d.identifier && !cxxname.IsMangled(d.linkage) { // an asm label
				p.addSymbols(p.owner.symbols.linkedAs(d.linkage), func(*namedSymbol) bool { return true })
			}
		}
		matched, err := p.addCandidate(d, true)
		if err == nil && matched {
			_, err = p.addCandidate(d, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addCandidate adds d to the symbols that it matches, among the wanted ones or among the others.
func (p *pairing) addCandidate(d *variableDIE, wanted bool) (matched bool, err error) {
	for _, s := range p.symbols {
		if s.wanted != wanted {
			continue
		}
		f, err := p.owner.matcher.compare(d, s.symbol)
		if err != nil {
			return false, err
		}
		if f.name != noEvidence {
			s.candidates = append(s.candidates, candidate{d, f})
			s.final, matched = s.final || f.final(d), true
		}
	}
	return matched, nil
}

// resolve keeps only the best candidates of each symbol.
func (p *pairing) resolve() error {
	best := map[string]int{}
	for _, s := range p.symbols {
		for _, c := range s.candidates {
			best[c.identity] = max(best[c.identity], c.match.score())
		}
	}
	for _, s := range p.symbols {
		s.keep(func(c candidate) bool { return c.match.score() == best[c.identity] })
		top := 0
		for _, c := range s.candidates {
			top = max(top, c.match.score())
		}
		seen := map[string]bool{}
		s.keep(func(c candidate) bool {
			first := c.match.score() == top && !seen[c.identity]
			seen[c.identity] = seen[c.identity] || first
			return first
		})
		// A compiler that gives one thread-local a location gives one to all that have storage.
		s.prefer(func(c candidate) bool { return c.location.kind == atTLSOffset })
		s.prefer(func(c candidate) bool { return !c.isFolded() })
		// gcc's link-time optimizer describes the statics of an OpenMP region a second time.
		s.prefer(func(c candidate) bool { return c.unit.Name != "<artificial>" })
	}
	if err := p.resolveByCode(); err != nil {
		return err
	}
	p.resolveByOrder()
	return nil
}

func (s *symbolMatches) keep(wanted func(candidate) bool) {
	s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool { return !wanted(c) })
}

// prefer keeps the candidates that are better, if any is.
func (s *symbolMatches) prefer(better func(candidate) bool) {
	if slices.ContainsFunc(s.candidates, better) {
		s.keep(better)
	}
}

// variable returns the variable of a resolved symbol.
func (p *pairing) variable(s *symbolMatches) *Variable {
	v := symbolVariable(p.owner.file, s.symbol)
	if len(s.candidates) == 0 {
		v.Names = []Name{s.symbol.name()}
		return v
	}
	first := s.candidates[0]
	if s.symbol.Unsized && first.sized {
		v.Size = first.size
	}
	v.Entry, v.Type = first.entry, first.typ
	v.contested = slices.ContainsFunc(s.candidates, func(c candidate) bool { return comparePositions(c, first) != 0 })
	for _, c := range s.candidates {
		// gcc gives all instances of a static variable template one name, which the symbol completes.
		if name := c.nameWith(s.symbol); !slices.ContainsFunc(v.Names, name.equals) {
			v.Names = append(v.Names, name)
		}
		if !c.typ.SameLayout(first.typ) {
			v.Type = nil
		}
	}
	switch location := first.location; {
	case first.match.resized || first.match.flag:
		v.Storage, v.Reason = Unavailable, whyReshaped(first.variableDIE, s.symbol)
	case location.kind == computedLocation:
		v.Type = first.typ
		v.Storage, v.Size, v.Location, v.Located = Computed, first.size, location.expression, true
	case location.kind == noLocation || len(s.candidates) > 1:
	case location.value == s.symbol.Value:
		v.Location, v.Located = location.expression, true
	default:
		v.WrongOffset = &location.value
	}
	return v
}

// unpaired returns the variables that have no symbol, each once.
func (p *pairing) unpaired(wanted func(*variableDIE) bool) ([]*Variable, error) {
	seen := map[string]bool{}
	for _, s := range p.symbols {
		for _, c := range s.candidates {
			seen[c.identity] = true
		}
	}
	// Of two entries for one variable, prefer the one with a location.
	slices.SortStableFunc(p.entries, func(a, b *variableDIE) int {
		return min(len(b.location.expression), 1) - min(len(a.location.expression), 1)
	})
	var variables []*Variable
	for _, d := range p.entries {
		if err := d.loadDetails(p.owner.types); err != nil {
			return nil, err
		}
		if seen[d.identity] || !wanted(d) {
			continue
		}
		seen[d.identity] = true
		v, err := p.owner.withoutSymbol(d)
		if err != nil {
			return nil, err
		}
		if v.Storage != Unavailable || !d.entry.Flag(dwarf.AttrDeclaration) {
			variables = append(variables, v)
		}
	}
	return variables, nil
}

// run reads entries until every wanted symbol has its own, and returns their variables.
func (p *pairing) run(name string) ([]*Variable, error) {
	names := []string{name}
	for _, s := range p.symbols {
		if s.wanted && !slices.Contains(names, s.symbol.identifier) {
			names = slices.Insert(names, 0, s.symbol.identifier)
		}
	}
	if err := p.trySuggested(); err != nil {
		return nil, err
	}
	for _, kind := range []dieindex.Kind{dieindex.Variables, dieindex.Declarations} {
		for _, name := range names {
			if err := p.read(kind, name); err != nil {
				return nil, err
			}
		}
	}
	if err := p.readUnnamed(); err != nil {
		return nil, err
	}
	if err := p.resolve(); err != nil {
		return nil, err
	}
	var variables []*Variable
	for _, s := range p.symbols {
		if s.wanted {
			variables = append(variables, p.owner.completeFortran(p.variable(s)))
		}
	}
	if p.missing != nil && slices.ContainsFunc(variables, func(v *Variable) bool { return v.Entry == nil }) {
		p.owner.dwarf.monitor.Warnf("%v", p.missing)
	}
	return variables, nil
}

func (p *pairing) read(kind dieindex.Kind, name string) error {
	if p.complete(kind) {
		return nil
	}
	for entries, err := range p.owner.dwarf.entries(kind, name) {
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

// complete reports whether reading more entries of a kind cannot change the result. Declarations are used only
// when the definition is missing.
func (p *pairing) complete(kind dieindex.Kind) bool {
	return !p.exhaustive && !slices.ContainsFunc(p.symbols, func(s *symbolMatches) bool {
		if kind == dieindex.Declarations {
			return s.wanted && len(s.candidates) == 0 && s.symbol.mangled && !s.symbol.inFunction()
		}
		return s.wanted && !s.final
	})
}
