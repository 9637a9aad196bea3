package die

import (
	"debug/dwarf"
	"encoding/binary"
	"iter"

	"github.com/tlv/tlv/internal/base/cursor"
)

// maxDepth bounds the nesting of entries. Heavy inlining reaches a few hundred levels.
const maxDepth = 10000

// Children yields the entries directly below this one. An error ends the sequence.
func (e *Entry) Children() iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		err := e.eachChild(func(child Entry) bool { return yield(&child, nil) })
		if err != nil {
			yield(nil, err)
		}
	}
}

// IsTemplate reports whether the entry has template parameters among its children.
func (e *Entry) IsTemplate() (found bool, err error) {
	err = e.eachChild(func(child Entry) bool {
		found = child.Tag == dwarf.TagTemplateTypeParameter || child.Tag == dwarf.TagTemplateValueParameter ||
			child.Tag == TagGNUTemplateParameterPack || child.Tag == TagGNUTemplateTemplateParameter
		return !found
	})
	return found, err
}

func (e *Entry) eachChild(visit func(Entry) bool) error {
	u := e.Unit
	for pos := e.end; e.abbrev.children && pos < int(u.size()); {
		if ends, err := u.endsScope(pos); ends || err != nil {
			return err
		}
		child, err := u.entryAt(uint64(pos))
		if err != nil || !visit(child) {
			return err
		}
		pos, err = child.subtreeEnd()
		if err != nil {
			return err
		}
	}
	return nil
}

// endsScope reports whether the null entry that ends a list of children is at pos.
func (u *Unit) endsScope(pos int) (bool, error) {
	data, err := u.piece(pos, 1)
	return err == nil && data[0] == 0, err
}

// maxPiecewise is how far a walk goes in pieces before it reads the whole unit.
const maxPiecewise = 64 << 10

// step returns where the next entry is, and how many levels deeper.
func (u *Unit) step(pos int) (next, change int, err error) {
	if ends, err := u.endsScope(pos); ends || err != nil {
		return pos + 1, -1, err
	}
	e, err := u.entryAt(uint64(pos))
	if err == nil && e.abbrev.children {
		change = 1
	}
	return e.end, change, err
}

// subtreeEnd returns the offset after the entry and all below it.
func (e *Entry) subtreeEnd() (int, error) {
	if !e.abbrev.children {
		return e.end, nil
	}
	u, pos := e.Unit, e.end
	if next, ok := u.sibling(e.abbrev, e.attrs, e.end); ok {
		return next, nil
	}
	depth := 1
	for depth > 0 && u.content.Load() == nil && pos < min(e.end+maxPiecewise, int(u.size())) {
		next, change, err := u.step(pos)
		if err != nil {
			return 0, err
		}
		pos, depth = next, depth+change
	}
	if depth == 0 {
		return pos, nil
	}
	data, err := u.whole()
	if err != nil {
		return 0, err
	}
	for depth > 0 && pos < len(data) {
		if data[pos] == 0 {
			pos++
			depth--
			continue
		}
		index, attrs := u.abbrevAt(data, pos)
		if index < 0 {
			return 0, u.unknownAbbrev(pos)
		}
		abbrev := &u.abbrevs.list[index]
		pos = u.skip(data, abbrev, attrs)
		if abbrev.children {
			depth++
		}
	}
	if pos > len(data) {
		return 0, u.cutShort(e.start)
	}
	return pos, nil
}

// sibling follows the link to the next entry at the level of one whose attributes
// stop at end, if the compiler gave a link.
func (u *Unit) sibling(abbrev *Abbrev, attrs []byte, end int) (offset int, ok bool) {
	var next uint64
	if abbrev.linked {
		next = uint64(binary.LittleEndian.Uint32(attrs[len(attrs)-4:]))
	} else if v, _ := u.attribute(abbrev, attrs, dwarf.AttrSibling); v.class == classUnitRef {
		next = v.number
	}
	return int(next), next > uint64(end) && next <= u.size()
}

// abbrevAt decodes the abbreviation code at pos. The index is -1 if no abbreviation has that code.
func (u *Unit) abbrevAt(data []byte, pos int) (index, attrs int) {
	code := uint64(data[pos])
	if code < 0x80 {
		return u.abbrevs.find(code), pos + 1
	}
	c := cursor.Cursor{Data: data, Pos: pos}
	return u.abbrevs.find(c.ULEB()), c.Pos
}

func (u *Unit) unknownAbbrev(pos int) error {
	return u.errorf(pos, "an entry has an unknown abbreviation code")
}

// Action tells [Unit.Scan] what to do with the entries of one abbreviation.
type Action uint8

// Actions combine. The zero Action skips an entry and all below it.
const (
	Visit   Action = 1 << iota // call the visitor
	Descend                    // go on to the entry's children
	decided
)

// Ancestor is an entry above the one being visited.
type Ancestor struct {
	Tag    dwarf.Tag
	Offset int // in the unit
}

// Scan walks the unit in order without allocating for each entry. It asks choose once for
// each abbreviation. The visitor gets the entry and its ancestors, root first, and must keep neither.
func (u *Unit) Scan(choose func(*Abbrev) Action, visit func(*Entry, []Ancestor) error) error {
	var e Entry
	data, err := u.whole()
	if err != nil {
		return err
	}
	abbrevs := u.abbrevs.list
	actions := make([]Action, len(abbrevs))
	path := make([]Ancestor, 0, 32)
	var marks marks
	nextMark := len(data)
	if u.sweep != nil {
		nextMark = markSpacing
		defer func() { u.section.marks.add(u, marks) }()
	}
	for pos := u.rootOffset; pos < len(data); {
		if pos >= nextMark {
			marks, nextMark = marks.with(pos, path), pos+markSpacing
		}
		start, index, attrs := pos, int(data[pos])-1, pos+1
		if index < 0 {
			pos, path = pos+1, path[:max(len(path)-1, 0)]
			continue
		}
		if index >= 0x7f && attrs < len(data) && data[attrs]-1 < 0x7f { // a code of two bytes
			index, attrs = index-0x80+int(data[attrs])<<7, attrs+1
		} else if index >= 0x7f {
			index = len(abbrevs)
		}
		if uint64(index) >= u.abbrevs.dense {
			index, attrs = u.abbrevAt(data, pos)
			if index < 0 {
				return u.unknownAbbrev(pos)
			}
		}
		abbrev := &abbrevs[index]
		pos = attrs + int(abbrev.tail)
		if len(abbrev.steps) > 0 {
			pos = u.skip(data, abbrev, attrs)
		}
		if pos > len(data) {
			return u.cutShort(start)
		}
		if actions[index] == 0 {
			actions[index] = choose(abbrev) | decided
		}
		var err error
		if actions[index]&Visit != 0 {
			e.set(u, abbrev, start, pos, data[attrs:pos])
			err = visit(&e, path)
		}
		switch {
		case err != nil || !abbrev.children:
		case actions[index]&Descend == 0:
			e.set(u, abbrev, start, pos, data[attrs:pos])
			pos, err = e.subtreeEnd()
		case len(path) == maxDepth:
			err = u.errorf(start, "entries are nested more than %d deep", maxDepth)
		default:
			path = append(path, Ancestor{abbrev.Tag, start})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Load puts the ancestor's entry in e, without allocating.
func (a Ancestor) Load(u *Unit, e *Entry) (err error) {
	*e, err = u.entryAt(uint64(a.Offset))
	return err
}
