package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/access"
)

// maxWitnesses bounds the accesses that are traced back to their source for one symbol.
const maxWitnesses = 64

// Accesses returns the instructions that reach thread-locals, as far as they can be told.
func (m *Module) Accesses() []access.Access {
	if m.accesses == nil && m.scanner() != nil {
		m.accesses = append([]access.Access{}, m.scanner().Scan()...)
	}
	return m.accesses
}

// scanner returns nil for a file that has no machine code.
func (m *Module) scanner() *access.Scanner {
	if file, native := m.File.(*elffile.File); native && m.code == nil {
		m.code = access.OfFile(file)
	}
	return m.code
}

// settleByCode decides between descriptions that fit a symbol equally well. Only its own
// function or file can name a static, so that must be behind every access to the symbol.
func (p *pairing) settleByCode() error {
	owners := map[*slot]candidate{}
	claims := map[string]int{}
	for _, s := range p.slots {
		if len(s.candidates) < 2 || s.symbol.Kind == object.Data {
			continue
		}
		possible, err := p.module.mayAccess(s, p.outnumbered(s))
		if err != nil {
			return err
		}
		if len(possible) == 1 {
			owners[s] = possible[0]
			claims[possible[0].identity]++
		}
	}
	for s, owner := range owners {
		if claims[owner.identity] == 1 {
			s.candidates = []candidate{owner}
		}
	}
	for _, s := range p.slots {
		if len(s.candidates) > 1 && slices.ContainsFunc(s.candidates, func(c candidate) bool { return claims[c.identity] != 1 }) {
			s.keep(func(c candidate) bool { return claims[c.identity] != 1 })
		}
	}
	return nil
}

// outnumbered reports whether a slot has more candidates than there are symbols for them.
func (p *pairing) outnumbered(s *slot) bool {
	symbols := 0
	for _, other := range p.slots {
		if slices.ContainsFunc(other.candidates, func(c candidate) bool {
			return slices.ContainsFunc(s.candidates, func(own candidate) bool { return own.identity == c.identity })
		}) {
			symbols++
		}
	}
	return len(s.candidates) > symbols
}

// mayAccess returns the candidates that all the code which uses a slot's symbol could name.
// If some are dead, one of those could be credited with an access through an address that an
// inlined function has handed out, so that function's static is not ruled out then.
func (m *Module) mayAccess(s *slot, someDead bool) ([]candidate, error) {
	possible := slices.Clone(s.candidates)
	witnesses := m.witnesses(s.symbol.Symbol, m.File.Arch().TLS.SectionAnchors && !s.candidates[0].fromClang())
	for _, pc := range witnesses[:min(len(witnesses), maxWitnesses)] {
		scopes, err := m.ScopesAt(pc)
		if err != nil {
			return nil, err
		}
		// The address may have been passed to other code, so an access that none of them is
		// behind says nothing.
		behind := func(c candidate) bool { return slices.ContainsFunc(scopes, c.visibleIn) }
		if !slices.ContainsFunc(s.candidates, behind) {
			continue
		}
		possible = slices.DeleteFunc(possible, func(c candidate) bool { return !behind(c) && (!someDead || !m.mayBeHandedOut(c.description)) })
	}
	return possible, nil
}

// mayBeHandedOut reports whether a static is in an inlined function that returns a pointer. A call
// that only takes an address may leave no trace in DWARF.
func (m *Module) mayBeHandedOut(d *description) bool {
	if d.function == nil || !d.function.Has(dwarf.AttrInline) {
		return false
	}
	result, err := m.TypeOf(d.function)
	return err != nil || result.Underlying().Kind == ctype.Pointer || result.Underlying().Kind == ctype.Reference
}

// witnesses returns the instructions that read or write a thread-local, or else those that take
// its address. Where gcc reaches several variables from one anchor, an address proves nothing.
func (m *Module) witnesses(symbol object.Symbol, anchored bool) (pcs []uint64) {
	if m.uses == nil && m.scanner() != nil {
		m.uses = m.scanner().Uses(0, ^uint64(0))
	}
	for _, use := range m.uses {
		if use.Reaches(symbol) && (use.Exact || use.Offset == symbol.Value) && use.Effect <= access.Writes {
			pcs = append(pcs, use.PC)
		}
	}
	if len(pcs) > 0 || anchored {
		return pcs
	}
	for _, a := range m.Accesses() {
		if a.Reaches(symbol) && a.Offset == symbol.Value {
			pcs = append(pcs, a.PC)
		}
	}
	return pcs
}

// visibleIn reports whether a function, inlined or not, can name the variable.
func (d *description) visibleIn(scope *die.Entry) bool {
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
