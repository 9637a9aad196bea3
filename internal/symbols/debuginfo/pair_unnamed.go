package debuginfo

import (
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/dwarf/dieindex"
	"github.com/tlv/tlv/internal/objfile/object"
)

// readUnnamed finds entries for the thread-locals that no named entry describes: structured bindings, whose symbols
// are named like "[a, b]", and gcc's anonymous unions, which are named after their first members.
func (p *pairing) readUnnamed() error {
	left := slices.DeleteFunc(slices.Clone(p.symbols), func(s *symbolMatches) bool {
		return !s.wanted || len(s.candidates) > 0 || s.symbol.Kind == object.Data || !s.symbol.mangled
	})
	if len(left) == 0 {
		return nil
	}
	for entry, err := range p.owner.dwarf.each(dieindex.Variables, dieindex.Unnamed) {
		if errors.Is(err, fault.MissingFile) {
			continue // the search for named entries has noted it
		}
		for i := 0; i < len(left) && err == nil; i++ {
			err = p.addUnnamed(entry, left[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pairing) addUnnamed(entry *die.Entry, s *symbolMatches) error {
	d, err := parseVariable(p.owner.file, entry)
	if err == nil {
		err = d.loadDetails(p.owner.types)
	}
	if err != nil || !d.sized || d.size != s.symbol.Size {
		return err
	}
	found := match{name: sameShape, origin: maybeSameUnit}
	switch {
	case d.linkage != "" && d.linkage != s.symbol.stem, d.location.kind != noLocation && d.location.value != s.symbol.Value:
		return nil
	case d.linkage != "":
		found.name = sameLinkage
	case s.symbol.Local:
		found.origin, err = p.owner.matcher.originOf(s.symbol, d.unit)
		if err != nil || found.origin == otherUnit {
			return err
		}
	}
	if member := firstOfAnonymousUnion(d.typ); member != nil {
		if member.Name != s.symbol.identifier {
			return nil
		}
		d.typ = member.Type
	} else if !strings.HasPrefix(s.symbol.identifier, "[") || !d.entry.Flag(dwarf.AttrArtificial) && !d.fromClang() ||
		d.location.kind == noLocation && bindsInFunction(s.symbol) {
		return nil
	}
	d.path = s.symbol.path
	s.candidates = append(s.candidates, candidate{d, found})
	return nil
}

// bindsInFunction reports whether a structured binding is a function's, and so is not in the index unless it has a
// location. gcc 12 mangles those with an empty scope.
func bindsInFunction(symbol *namedSymbol) bool {
	return symbol.inFunction() || strings.HasPrefix(symbol.Name, "_ZNDC")
}

func firstOfAnonymousUnion(t *ctype.Type) *ctype.Field {
	if t.Kind != ctype.Union || t.Define == nil {
		return nil
	}
	body, err := t.Define()
	if err != nil || len(body.Fields) == 0 {
		return nil
	}
	return &body.Fields[0]
}
