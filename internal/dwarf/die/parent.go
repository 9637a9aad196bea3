package die

import "sort"

// An outline lists in order the scopes in a region of a unit: the entries that have children.
// Where sibling links let it jump over some, it leaves those to an outline of their own.
type outline []scopeSpan

// scopeSpan is one scope or, if jumped is set, a region of siblings.
type scopeSpan struct {
	start, end int
	parent     int // the index of another span, or -1
	jumped     bool
}

// smallRegion is how many bytes are quick to outline in full.
const smallRegion = 8 << 10

// Parent returns the entry above this one, or nil at the root.
func (e *Entry) Parent() (*Entry, error) {
	u := e.Unit
	if e.start == u.rootOffset {
		return nil, nil
	}
	parent, marked, err := u.parentByMarks(e.start)
	if err != nil {
		return nil, err
	}
	for region := (scopeSpan{start: u.rootOffset, end: int(u.size()), jumped: !marked}); region.jumped; {
		spans, err := u.outlineOf(region)
		if err != nil {
			return nil, err
		}
		i := spans.around(e.start)
		if i < 0 {
			break
		}
		region = spans[i]
		if region.jumped {
			i = region.parent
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

func (u *Unit) outlineOf(region scopeSpan) (outline, error) {
	if known, ok := u.outlines.Load(region.start); ok {
		return known.(outline), nil
	}
	spans, err := u.findScopes(region.start, region.end)
	if err == nil {
		u.outlines.Store(region.start, spans)
	}
	return spans, err
}

func (u *Unit) findScopes(start, end int) (outline, error) {
	data, err := u.whole()
	if err != nil {
		return nil, err
	}
	var spans outline
	open := -1
	for pos := start; pos < end; {
		if data[pos] == 0 {
			pos++
			if open >= 0 {
				spans[open].end, open = pos, spans[open].parent
			}
			continue
		}
		index, attrs := u.abbrevAt(data, pos)
		if index < 0 {
			return nil, u.unknownAbbrev(pos)
		}
		abbrev, at := &u.abbrevs.list[index], pos
		pos = u.skip(data, abbrev, attrs)
		if !abbrev.children || pos > end {
			continue
		}
		next, linked := u.sibling(abbrev, data[attrs:pos], pos)
		switch last := len(spans) - 1; {
		case !linked || next > end || at == start || end-start <= smallRegion:
			spans, open = append(spans, scopeSpan{start: at, end: end, parent: open}), last+1
		case last >= 0 && spans[last].jumped && spans[last].parent == open && next-spans[last].start <= smallRegion:
			spans[last].end, pos = next, next
		default:
			spans, pos = append(spans, scopeSpan{start: at, end: next, parent: open, jumped: true}), next
		}
	}
	return spans, nil
}
