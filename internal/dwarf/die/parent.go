package die

import "sort"

// An outline lists in order the scopes in a stretch of a unit: the entries that have children.
// Where sibling links let it jump over some, it leaves those to an outline of their own.
type outline []scopeSpan

// scopeSpan is one scope or, if jumped is set, a stretch of siblings.
type scopeSpan struct {
	start, end int
	parent     int // the index of another span, or -1
	jumped     bool
}

// smallStretch is how many bytes are quick to outline in full.
const smallStretch = 8 << 10

// Parent returns the entry above this one, or nil at the root.
func (e *Entry) Parent() (*Entry, error) {
	u := e.Unit
	if e.start == u.rootOffset {
		return nil, nil
	}
	parent := u.rootOffset
	for stretch := (scopeSpan{start: u.rootOffset, end: len(u.data), jumped: true}); stretch.jumped; {
		spans, err := u.outlineOf(stretch)
		if err != nil {
			return nil, err
		}
		i := spans.around(e.start)
		if i < 0 {
			break
		}
		if stretch = spans[i]; stretch.jumped {
			i = stretch.parent
		}
		if i >= 0 {
			parent = spans[i].start
		}
	}
	if parent == u.rootOffset {
		root := *u.Root
		return &root, nil
	}
	return u.EntryAt(uint64(parent))
}

// around returns the index of the innermost span that starts before pos and holds it, or -1.
func (o outline) around(pos int) int {
	i := sort.Search(len(o), func(i int) bool { return o[i].start >= pos }) - 1
	for i >= 0 && o[i].end <= pos {
		i = o[i].parent
	}
	return i
}

func (u *Unit) outlineOf(stretch scopeSpan) (outline, error) {
	if known, ok := u.outlines.Load(stretch.start); ok {
		return known.(outline), nil
	}
	spans, err := u.findScopes(stretch.start, stretch.end)
	if err == nil {
		u.outlines.Store(stretch.start, spans)
	}
	return spans, err
}

func (u *Unit) findScopes(start, end int) (outline, error) {
	var spans outline
	open := -1
	for pos := start; pos < end; {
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
		shape, at := &u.abbrevs.shapes[index], pos
		if pos = u.skip(shape, attrs); !shape.children || pos > end {
			continue
		}
		next, linked := u.sibling(shape, attrs, pos)
		switch last := len(spans) - 1; {
		case !linked || next > end || at == start || end-start <= smallStretch:
			spans, open = append(spans, scopeSpan{start: at, end: end, parent: open}), last+1
		case last >= 0 && spans[last].jumped && spans[last].parent == open && next-spans[last].start <= smallStretch:
			spans[last].end, pos = next, next
		default:
			spans, pos = append(spans, scopeSpan{start: at, end: next, parent: open, jumped: true}), next
		}
	}
	return spans, nil
}
