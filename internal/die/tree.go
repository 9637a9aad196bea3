package die

import (
	"debug/dwarf"
	"iter"
	"sort"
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
	for pos := e.end; e.shape.children && pos < len(u.data) && u.data[pos] != 0; {
		child, err := u.entryAt(uint64(pos))
		if err != nil || !visit(child) {
			return err
		}
		if pos, err = child.subtreeEnd(); err != nil {
			return err
		}
	}
	return nil
}

// subtreeEnd returns the offset after the entry and all below it.
func (e *Entry) subtreeEnd() (int, error) {
	if !e.shape.children {
		return e.end, nil
	}
	u := e.Unit
	if v, _ := e.ownValue(dwarf.AttrSibling); v.class == classUnitRef && v.number > uint64(e.end) && v.number <= uint64(len(u.data)) {
		return int(v.number), nil
	}
	pos := e.end
	for depth := 1; depth > 0 && pos < len(u.data); {
		if u.data[pos] == 0 {
			pos++
			depth--
			continue
		}
		index, attrs := u.shapeAt(pos)
		if index < 0 {
			return 0, u.unknownShape(pos)
		}
		shape := &u.abbrevs.shapes[index]
		if pos = u.skip(shape, attrs); shape.children {
			depth++
		}
	}
	if pos > len(u.data) {
		return 0, u.cutShort(e.start)
	}
	return pos, nil
}

// shapeAt decodes the abbreviation code at pos. The index is -1 if no shape has that code.
func (u *Unit) shapeAt(pos int) (index, attrs int) {
	code := uint64(u.data[pos])
	if code < 0x80 {
		return u.abbrevs.find(code), pos + 1
	}
	c := cursor{data: u.data, pos: pos}
	return u.abbrevs.find(c.uleb()), c.pos
}

func (u *Unit) unknownShape(pos int) error {
	return u.errorf(pos, "an entry has an unknown abbreviation code")
}

// Action tells [Unit.Scan] what to do with the entries of one shape.
type Action uint8

// Actions combine. The zero Action passes over an entry and all below it.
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
// each shape. The visitor gets the entry and its ancestors, root first, and must keep neither.
func (u *Unit) Scan(choose func(*Shape) Action, visit func(*Entry, []Ancestor) error) error {
	var e Entry
	data, shapes := u.data, u.abbrevs.shapes
	actions := make([]Action, len(shapes))
	path := make([]Ancestor, 0, 32)
	for pos := u.rootOffset; pos < len(data); {
		start, index, attrs := pos, int(data[pos])-1, pos+1
		if index < 0 {
			pos, path = pos+1, path[:max(len(path)-1, 0)]
			continue
		}
		if index >= 0x7f || uint64(index) >= u.abbrevs.dense {
			if index, attrs = u.shapeAt(pos); index < 0 {
				return u.unknownShape(pos)
			}
		}
		shape := &shapes[index]
		if pos = attrs + int(shape.tail); len(shape.steps) > 0 {
			pos = u.skip(shape, attrs)
		}
		if pos > len(data) {
			return u.cutShort(start)
		}
		if actions[index] == 0 {
			actions[index] = choose(shape) | decided
		}
		var err error
		if actions[index]&Visit != 0 {
			e = u.entry(shape, start, attrs, pos)
			err = visit(&e, path)
		}
		switch {
		case err != nil || !shape.children:
		case actions[index]&Descend == 0:
			e = u.entry(shape, start, attrs, pos)
			pos, err = e.subtreeEnd()
		case len(path) == maxDepth:
			err = u.errorf(start, "entries are nested more than %d deep", maxDepth)
		default:
			path = append(path, Ancestor{shape.Tag, start})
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

// scopeSpan is the extent of an entry that has children. parent is the index of another.
type scopeSpan struct{ start, end, parent int }

// Parent returns the entry above this one, or nil at the root.
func (e *Entry) Parent() (*Entry, error) {
	u := e.Unit
	if e.start == u.rootOffset {
		return nil, nil
	}
	spans, err := u.scopes.get(u.findScopes)
	if err != nil {
		return nil, err
	}
	// The last scope to start before the entry is its parent, or lies below its parent.
	i := sort.Search(len(spans), func(i int) bool { return spans[i].start >= e.start }) - 1
	for i > 0 && spans[i].end <= e.start {
		i = spans[i].parent
	}
	if i <= 0 {
		root := *u.Root
		return &root, nil
	}
	return u.EntryAt(uint64(spans[i].start))
}

// findScopes lists the entries that have children, in order. It reads the whole unit once.
func (u *Unit) findScopes() ([]scopeSpan, error) {
	var spans []scopeSpan
	open := -1
	for pos := u.rootOffset; pos < len(u.data); {
		if u.data[pos] == 0 {
			if pos++; open >= 0 {
				spans[open].end, open = pos, spans[open].parent
			}
			continue
		}
		index, attrs := u.shapeAt(pos)
		if index < 0 {
			return nil, u.unknownShape(pos)
		}
		shape := &u.abbrevs.shapes[index]
		if shape.children {
			spans = append(spans, scopeSpan{start: pos, end: len(u.data), parent: open})
			open = len(spans) - 1
		}
		pos = u.skip(shape, attrs)
	}
	return spans, nil
}
