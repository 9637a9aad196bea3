package debuginfo

import (
	"debug/dwarf"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// OfFunction returns the class that declares the function at pc. It returns nil if there is none, or if
// several functions were folded there.
func (cs *Classes) OfFunction(pc uint64) (*ctype.Type, error) {
	folded, err := cs.functions.FoldedAt(pc)
	if len(folded) > 1 || err != nil {
		return nil, err
	}
	scopes, err := cs.functions.ScopesAt(pc)
	if len(scopes) == 0 {
		return nil, err
	}
	class, err := classOf(scopes[0])
	if class == nil {
		return nil, err
	}
	return cs.types.loader().Type(class)
}

// Implementer returns the Rust type that the vtable at an address was made for. It returns nil if none is
// described, or if the compiler merged the vtables of several types.
func (cs *Classes) Implementer(vtable uint64) (*ctype.Type, error) {
	if err := cs.findTraitVtables(); err != nil {
		return nil, err
	}
	var found *ctype.Type
	for _, ref := range cs.traits[vtable] {
		entry, err := cs.dwarf.data.Entry(ref)
		for _, attr := range []dwarf.Attr{dwarf.AttrType, dwarf.AttrContainingType} {
			if entry != nil {
				entry, err = entry.Follow(attr)
			}
		}
		if entry == nil {
			return nil, err
		}
		t, err := cs.types.loader().Type(entry)
		if err != nil || found != nil && found.String() != t.String() {
			return nil, err
		}
		found = t
	}
	return found, nil
}

// findTraitVtables scans the Rust units, once, since these vtables have no symbols.
func (cs *Classes) findTraitVtables() error {
	if ok, err := cs.dwarf.open(); !ok || cs.traits != nil {
		return err
	}
	traits := map[uint64][]die.Ref{}
	choose := func(a *die.Abbrev) die.Action {
		if a.Tag == dwarf.TagVariable && a.HasBlock(dwarf.AttrLocation) && !a.Has(dwarf.AttrDeclLine) {
			return die.Visit
		}
		if a.Tag == dwarf.TagCompileUnit || a.Tag == dwarf.TagNamespace {
			return die.Descend
		}
		return 0
	}
	visit := func(e *die.Entry, _ []die.Ancestor) error {
		if strings.HasSuffix(e.String(dwarf.AttrName), "::{vtable}") {
			if location := locationOf(cs.file, e); location.kind == atAddress {
				traits[location.value] = append(traits[location.value], e.Ref)
			}
		}
		return cs.dwarf.monitor.Context().Err()
	}
	for unit, err := range cs.dwarf.data.Units() {
		if err == nil && unit.Language.IsRust() {
			err = unit.Scan(choose, visit)
		}
		if err != nil {
			return err
		}
	}
	cs.traits = traits
	return nil
}
