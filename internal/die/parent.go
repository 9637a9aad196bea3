package die

import (
	"sort"
)

// An outline lists, in order, a scope and the scopes below it: the entries that have children.
// Where a sibling link lets it jump over one, what is inside is left to an outline of its own.
type outline = lazy[[]scopeSpan]

type scopeSpan struct {
	start, end int
	parent     int      // the index of another span
	inside     *outline // nil unless the scope was jumped over
}

// minJump is the size of the smallest scope that is worth an outline of its own.
const minJump = 128

// Parent returns the entry above this one, or nil at the root.
func (e *Entry) Parent() (*Entry, error) {
	u := e.Unit
	if e.start == u.rootOffset {
		return nil, nil
	}
	around := scopeSpan{start: u.rootOffset, end: len(u.data), inside: &u.scopes}
	for around.inside != nil {
		spans, err := around.inside.get(func() ([]scopeSpan, error) { return u.findScopes(around.start, around.end) })
		if err != nil {
			return nil, err
		}
		// The last scope to start before the entry is its parent, or lies below its parent.
		i := sort.Search(len(spans), func(i int) bool { return spans[i].start >= e.start }) - 1
		for i > 0 && spans[i].end <= e.start {
			i = spans[i].parent
		}
		if i <= 0 {
			break
		}
		around = spans[i]
	}
	if around.start == u.rootOffset {
		root := *u.Root
		return &root, nil
	}
	return u.EntryAt(uint64(around.start))
}

// findScopes makes the outline of the scope from start to end.
func (u *Unit) findScopes(start, end int) ([]scopeSpan, error) {
	var spans []scopeSpan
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
		span := scopeSpan{start: at, end: end, parent: open}
		e := u.entry(shape, at, attrs, pos)
		if next, ok := e.sibling(); ok && at > start && next-at >= minJump && next <= end {
			span.end, span.inside, pos = next, new(outline), next
		} else {
			open = len(spans)
		}
		spans = append(spans, span)
	}
	return spans, nil
}
