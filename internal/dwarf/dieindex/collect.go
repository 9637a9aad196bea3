package dieindex

import (
	"bytes"
	"debug/dwarf"
	"math/bits"
	"strings"

	"github.com/tlv/tlv/internal/dwarf/die"
)

// identity is a hash of a qualified name. Entries with the same one describe the same thing.
type identity uint64

// unique is the identity of what may differ from unit to unit under one name.
const unique identity = 0

func (id identity) with(n uint64) identity {
	if id == unique {
		return unique
	}
	mixed := (uint64(id) ^ n) * 0x9e3779b97f4a7c15
	return identity(mixed^mixed>>29) | 1
}

// candidate is an entry that is listed unless an earlier one has its identity.
type candidate struct {
	record
	identity identity
}

// collector gathers the candidates of one unit after another, in their order.
type collector struct {
	kinds      kinds
	names      nameReader
	unit       *die.Unit
	candidates []candidate
	// listed has some identities that this collector has given already, each in the slot that it hashes to.
	listed []identity
	// scopes remembers the identities of the last entry's ancestors.
	scopes  []scope
	scratch die.Entry
}

type scope struct {
	offset   int
	identity identity
}

// newCollector returns one for about size bytes of units.
func newCollector(ks kinds, strings *abridged, size uint64) *collector {
	const bytesPerSlot, maxSlots = 1 << 10, 1 << 16
	slots := 1 << bits.Len64(min(size/bytesPerSlot, maxSlots-1))
	return &collector{kinds: ks, names: newNameReader(strings, min(slots, 1<<14)), listed: make([]identity, slots)}
}

// collect appends to candidates.
func (c *collector) collect(unit *die.Unit, candidates []candidate) ([]candidate, error) {
	c.unit, c.candidates, c.scopes = unit, candidates, c.scopes[:0]
	err := unit.Scan(c.kinds.choose, c.visit)
	return c.candidates, err
}

func (c *collector) visit(e *die.Entry, path []die.Ancestor) error {
	kind := kindOf(e)
	if kind == Variables && e.Tag == dwarf.TagVariable && !mayBeStatic(e, path) {
		return nil
	}
	name, err := c.names.of(e)
	if err != nil || !name.named && (kind != Variables || !mayBeUnnamedStatic(e, path)) {
		return err
	}
	found := candidate{record: record{key: keyOf(kind, name.base), full: name.full(), ref: e.Ref}}
	if c.isRepeated(kind, e, path) {
		parent, err := c.scopeIdentity(path)
		if err != nil {
			return err
		}
		found.identity, err = identify(parent, e, name)
		if err != nil || c.wasListed(found.identity) {
			return err
		}
	}
	c.candidates = append(c.candidates, found)
	if kind != Variables || !e.Has(dwarf.AttrLinkageName) && !e.Has(dwarf.AttrSpecification) || c.names.isMangled(e) {
		return nil
	}
	label, err := labelOf(e)
	if labeled := digestOf(label); labeled.named && labeled != name {
		c.candidates = append(c.candidates, candidate{record: record{key: keyOf(kind, hash(label)), full: labeled.full(), ref: e.Ref}})
	}
	return err
}

// wasListed drops most repeats here, on all cores, before the table drops the rest.
func (c *collector) wasListed(id identity) bool {
	if id == unique {
		return false
	}
	slot := &c.listed[int(id>>32)&(len(c.listed)-1)]
	repeated := *slot == id
	*slot = id
	return repeated
}

// labelOf returns the name that an asm label gives to a variable's symbol, if it has one.
func labelOf(e *die.Entry) ([]byte, error) {
	if !e.Has(dwarf.AttrLinkageName) {
		var err error
		e, err = e.Merged()
		if err != nil {
			return nil, err
		}
	}
	linkage := e.LinkageName()
	if strings.HasPrefix(linkage, "_Z") || strings.HasPrefix(linkage, "_R") {
		return nil, nil
	}
	return []byte(linkage), e.Err()
}

// isRepeated reports whether the language makes this the same entity as one of that name in another unit.
func (c *collector) isRepeated(kind Kind, e *die.Entry, path []die.Ancestor) bool {
	oneDefinition := c.unit.Language.IsCPlusPlus() || c.unit.Language.IsRust()
	switch kind {
	case Types:
		return oneDefinition || e.Tag == dwarf.TagBaseType
	case Enumerators:
		return oneDefinition
	case Declarations:
		return oneDefinition && len(path) > 0 && isClass(path[len(path)-1].Tag)
	default:
		return false
	}
}

func (c *collector) scopeIdentity(path []die.Ancestor) (identity, error) {
	id := identity(1) // of the root
	for depth, ancestor := range path[min(1, len(path)):] {
		if depth < len(c.scopes) && c.scopes[depth].offset == ancestor.Offset {
			id = c.scopes[depth].identity
			continue
		}
		if ancestor.Tag != dwarf.TagNamespace && ancestor.Tag != dwarf.TagEnumerationType && !isClass(ancestor.Tag) {
			return unique, nil
		}
		if err := ancestor.Load(c.unit, &c.scratch); err != nil {
			return unique, err
		}
		name, err := c.names.of(&c.scratch)
		if err == nil {
			id, err = identify(id, &c.scratch, name)
		}
		if err != nil {
			return unique, err
		}
		c.scopes = append(c.scopes[:depth], scope{ancestor.Offset, id})
	}
	return id, nil
}

// identify also hashes the size and value, so that two different things of one name are both kept.
func identify(parent identity, e *die.Entry, name digest) (identity, error) {
	anonymous := !name.named && e.Tag != dwarf.TagEnumerationType
	scopeIsElsewhere := e.Has(dwarf.AttrSpecification) || e.Has(dwarf.AttrSignature)
	if parent == unique || anonymous || scopeIsElsewhere || name.local {
		return unique, nil
	}
	tag := e.Tag
	if isClass(tag) {
		tag = dwarf.TagStructType
		// With -gsimple-template-names, all instances of a template have one name.
		if !name.templated && !e.Unit.Language.IsRust() {
			if isTemplate, err := e.IsTemplate(); isTemplate || err != nil {
				return unique, err
			}
		}
	}
	var size, value int64
	if e.Has(dwarf.AttrByteSize) {
		size, _ = e.Int(dwarf.AttrByteSize)
	}
	if e.Has(dwarf.AttrConstValue) {
		value, _ = e.Int(dwarf.AttrConstValue)
	}
	return parent.with(name.hash).with(uint64(tag)).with(uint64(size)).with(uint64(value)), nil
}

// mentionsLocalType looks for a template argument from a function or an anonymous namespace.
func mentionsLocalType(name []byte) bool {
	if bytes.IndexByte(name, '(') < 0 {
		return bytes.Contains(name, []byte("{anonymous}"))
	}
	return bytes.Contains(name, []byte(")::")) || bytes.Contains(name, []byte("lambda")) || bytes.Contains(name, []byte("{anonymous}"))
}
