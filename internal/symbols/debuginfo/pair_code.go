package debuginfo

import (
	"debug/dwarf"
	"maps"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// maxTracedAccesses bounds the accesses to one symbol that are traced back to their source.
const maxTracedAccesses = 64

// resolveByCode decides between entries that match a symbol equally well. A static is visible only in its own
// function or file, so the accesses to its symbol must come from there.
func (p *pairing) resolveByCode() error {
	possible := map[*symbolMatches][]candidate{}
	for _, s := range p.symbols {
		if len(s.candidates) < 2 || s.symbol.Kind == object.Data {
			continue
		}
		visible, err := p.owner.matcher.visibleToCode(s, p.outnumbered(s))
		if err != nil {
			return err
		}
		possible[s] = visible
	}
	for settleOne(possible) {
	}
	return nil
}

// settleOne gives a symbol its one possible candidate, if no other symbol has only that one, and takes the
// candidate from the others. It reports whether there was such a symbol.
func settleOne(possible map[*symbolMatches][]candidate) bool {
	onlyChoiceOf := map[string][]*symbolMatches{}
	for s, candidates := range possible {
		if len(candidates) == 1 {
			onlyChoiceOf[candidates[0].identity] = append(onlyChoiceOf[candidates[0].identity], s)
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(onlyChoiceOf)) {
		if len(onlyChoiceOf[identity]) > 1 {
			continue
		}
		owner := onlyChoiceOf[identity][0]
		owner.candidates = possible[owner]
		delete(possible, owner)
		taken := func(c candidate) bool { return c.identity == identity }
		for s := range possible {
			s.prefer(func(c candidate) bool { return !taken(c) })
			possible[s] = slices.DeleteFunc(possible[s], taken)
		}
		return true
	}
	return false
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

// visibleToCode returns the candidates that are visible to the code that uses a symbol. The first kind of use that
// tells anything decides.
func (m *matcher) visibleToCode(s *symbolMatches, someRemoved bool) ([]candidate, error) {
	anchored := m.file.Arch().TLS.SectionAnchors && !s.candidates[0].fromClang()
	for pcs := range m.code.evidenceFor(s.symbol.Symbol, anchored) {
		if possible, err := m.visibleAt(pcs, s.candidates, someRemoved); len(possible) > 0 || err != nil {
			return possible, err
		}
	}
	return slices.Clone(s.candidates), nil
}

// visibleAt returns the candidates that are visible at all the instructions that see any. If those disagree, as when
// one was moved or the address was handed on, it returns the candidates that are visible at some.
//
// If some candidates were optimized out, an access near one of them may really go through an address that an inlined
// function returned. That function's static is then not ruled out.
func (m *matcher) visibleAt(pcs []uint64, candidates []candidate, someRemoved bool) ([]candidate, error) {
	votes, voters := map[string]int{}, 0
	for _, pc := range pcs[:min(len(pcs), maxTracedAccesses)] {
		scopes, err := m.functions.ScopesAt(pc)
		if err != nil {
			return nil, err
		}
		// The address may have been passed to other code, so an access that sees no candidate proves nothing.
		visible := visibleAmong(candidates, scopes)
		if len(visible) == 0 || m.mayGetAddressFromCaller(pc, scopes[0]) {
			continue
		}
		voters++
		for _, c := range candidates {
			if slices.Contains(visible, c) || someRemoved && m.addressMayEscape(c.variableDIE) {
				votes[c.identity]++
			}
		}
	}
	withVotes := func(least int) []candidate {
		return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return votes[c.identity] < least })
	}
	if unanimous := withVotes(max(voters, 1)); len(unanimous) > 0 {
		return unanimous, nil
	}
	return withVotes(1), nil
}

// visibleAmong returns the candidates that the code in some scopes can name. Blocks count only between the statics
// of one function, since optimized code can leave its block.
func visibleAmong(candidates []candidate, scopes []*die.Entry) []candidate {
	visible := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !slices.ContainsFunc(scopes, c.visibleIn) })
	if slices.ContainsFunc(visible, func(c candidate) bool {
		return c.function == nil || DeclarationRef(c.function) != DeclarationRef(visible[0].function)
	}) {
		return visible
	}
	inBlock := slices.DeleteFunc(slices.Clone(visible), func(c candidate) bool {
		return !slices.ContainsFunc(scopes, func(scope *die.Entry) bool { return DeclarationRef(scope) == c.block })
	})
	if !slices.ContainsFunc(inBlock, func(c candidate) bool { return c.block != DeclarationRef(c.function) }) {
		return visible
	}
	return inBlock
}

// mayGetAddressFromCaller reports whether gcc has copied a function for constant arguments, of which one may be a
// caller's address of its own static.
func (m *matcher) mayGetAddressFromCaller(pc uint64, function *die.Entry) bool {
	if symbol, _ := m.file.Symbols().At(pc); !strings.Contains(symbol.Name, ".constprop") {
		return false
	}
	declared, err := declaredIn(function)
	return err != nil || slices.ContainsFunc(declared, func(entry *die.Entry) bool {
		return entry.Tag == dwarf.TagFormalParameter && m.mayBeAddress(entry)
	})
}

// mayBeAddress reports whether a parameter, or a function's result, is a pointer or a reference.
func (m *matcher) mayBeAddress(entry *die.Entry) bool {
	t, err := m.types.Of(entry)
	return err != nil || t.Underlying().Kind == ctype.Pointer || t.Underlying().Kind == ctype.Reference
}

// addressMayEscape reports whether a static is in an inlined function that returns a pointer. A call that only
// takes an address may leave no trace in DWARF.
func (m *matcher) addressMayEscape(d *variableDIE) bool {
	return d.function != nil && d.function.Has(dwarf.AttrInline) && m.mayBeAddress(d.function)
}

// visibleIn reports whether a function, inlined or not, can name the variable.
func (d *variableDIE) visibleIn(scope *die.Entry) bool {
	declaration, err := scope.Declaration()
	if err == nil && isGCCRegion(declaration) {
		if around, _ := scopeOf(declaration); around.function != nil {
			declaration, err = around.function.Declaration()
		}
	}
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
