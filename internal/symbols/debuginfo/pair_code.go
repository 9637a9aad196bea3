package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// maxTracedAccesses bounds the accesses to one symbol that are traced back to their source.
const maxTracedAccesses = 64

// resolveByCode decides between entries that match a symbol equally well. A static is visible only in its own
// function or file, so the accesses to its symbol must come from there.
func (p *pairing) resolveByCode() error {
	owners := map[*symbolMatches]candidate{}
	owned := map[string]int{}
	for _, s := range p.symbols {
		if len(s.candidates) < 2 || s.symbol.Kind == object.Data {
			continue
		}
		possible, err := p.owner.matcher.visibleToAccesses(s, p.outnumbered(s))
		if err != nil {
			return err
		}
		if len(possible) == 1 {
			owners[s] = possible[0]
			owned[possible[0].identity]++
		}
	}
	for s, owner := range owners {
		if owned[owner.identity] == 1 {
			s.candidates = []candidate{owner}
		}
	}
	for _, s := range p.symbols {
		if len(s.candidates) > 1 && slices.ContainsFunc(s.candidates, func(c candidate) bool { return owned[c.identity] != 1 }) {
			s.keep(func(c candidate) bool { return owned[c.identity] != 1 })
		}
	}
	return nil
}

// outnumbered reports whether a symbol's candidates outnumber the symbols that they match.
func (p *pairing) outnumbered(s *symbolMatches) bool {
	symbols := 0
	for _, other := range p.symbols {
		if slices.ContainsFunc(other.candidates, func(c candidate) bool {
			return slices.ContainsFunc(s.candidates, func(own candidate) bool { return own.identity == c.identity })
		}) {
			symbols++
		}
	}
	return len(s.candidates) > symbols
}

// visibleToAccesses returns the candidates that are visible to all the code that uses a symbol. If some candidates
// were optimized out, an access near one of them may really go through an address that an inlined function
// returned. That function's static is then not ruled out.
func (m *matcher) visibleToAccesses(s *symbolMatches, someRemoved bool) ([]candidate, error) {
	possible := slices.Clone(s.candidates)
	pcs := m.code.accessesTo(s.symbol.Symbol, m.file.Arch().TLS.SectionAnchors && !s.candidates[0].fromClang())
	for _, pc := range pcs[:min(len(pcs), maxTracedAccesses)] {
		scopes, err := m.functions.ScopesAt(pc)
		if err != nil {
			return nil, err
		}
		// The address may have been passed to other code, so an access that sees no candidate proves nothing.
		visible := func(c candidate) bool { return slices.ContainsFunc(scopes, c.visibleIn) }
		if !slices.ContainsFunc(s.candidates, visible) {
			continue
		}
		possible = slices.DeleteFunc(possible, func(c candidate) bool { return !visible(c) && (!someRemoved || !m.addressMayEscape(c.variableDIE)) })
	}
	return possible, nil
}

// addressMayEscape reports whether a static is in an inlined function that returns a pointer. A call that only
// takes an address may leave no trace in DWARF.
func (m *matcher) addressMayEscape(d *variableDIE) bool {
	if d.function == nil || !d.function.Has(dwarf.AttrInline) {
		return false
	}
	result, err := m.types.Of(d.function)
	return err != nil || result.Underlying().Kind == ctype.Pointer || result.Underlying().Kind == ctype.Reference
}

// visibleIn reports whether a function, inlined or not, can name the variable.
func (d *variableDIE) visibleIn(scope *die.Entry) bool {
	declaration, err := scope.Declaration()
	switch {
	case err != nil || !isFunction(scope):
		return false
	case declaration.Unit != d.unit && !d.unit.IsPartial():
		// ThinLTO describes a function that it imports again, in a unit of the same name.
		return sameSource(declaration.Unit, d.unit) && (d.function == nil || d.anonymousFunction() || sameFunction(declaration, d.function))
	case d.function != nil && !d.anonymousFunction():
		return declaration.Ref == DeclarationRef(d.function)
	default:
		return declaration.Unit == d.unit
	}
}

func sameSource(a, b *die.Unit) bool { return a.Name == b.Name && a.CompDir == b.CompDir }

func sameFunction(a, b *die.Entry) bool {
	return a.String(dwarf.AttrName) == b.String(dwarf.AttrName) && a.LinkageName() == b.LinkageName()
}
