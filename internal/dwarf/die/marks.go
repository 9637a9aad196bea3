package die

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/tlv/tlv/internal/base/cursor"
)

const markSpacing = 8 << 10

// marks say, every markSpacing bytes of a unit, which scopes are open. A sweep leaves them, so
// that an entry's parent can be found without reading its whole unit. Each is an offset, the
// length of a list, and that list of the scopes' offsets, all in LEB128.
type marks []byte

func (m marks) with(pos int, path []Ancestor) marks {
	list := make([]byte, 0, 64)
	for _, ancestor := range path {
		list = binary.AppendUvarint(list, uint64(ancestor.Offset))
	}
	return append(binary.AppendUvarint(binary.AppendUvarint(m, uint64(pos)), uint64(len(list))), list...)
}

// before returns the last mark at or before target. The first is the root's own place.
func (m marks) before(target, root int) (pos int, open []int) {
	pos = root
	var list cursor.Cursor
	for c := (cursor.Cursor{Data: m}); c.More(); {
		at := c.ULEB()
		if at > uint64(target) {
			break
		}
		pos, list.Data = int(at), c.Bytes(c.ULEB())
	}
	for list.More() {
		open = append(open, int(list.ULEB()))
	}
	return pos, open
}

// parentByMarks returns the offset of the parent of the entry at target. If the unit is in
// memory, or no mark is near, it returns the root's and false.
func (u *Unit) parentByMarks(target int) (parent int, ok bool, err error) {
	if u.content.Load() != nil {
		return u.rootOffset, false, nil
	}
	if known, ok := u.parents.Load(target); ok {
		return known.(int), true, nil
	}
	pos, open := u.section.marks.of(u).before(target, u.rootOffset)
	if target-pos > maxPiecewise {
		return u.rootOffset, false, nil
	}
	start := pos
	data, err := u.piece(start, uint64(target-start))
	if err != nil {
		return 0, false, err
	}
	for data = data[:target-start]; pos < target; {
		if data[pos-start] == 0 {
			pos, open = pos+1, open[:max(len(open)-1, 0)]
			continue
		}
		index, attrs := u.abbrevAt(data, pos-start)
		if index < 0 {
			return 0, false, u.unknownAbbrev(pos)
		}
		if u.abbrevs.list[index].children {
			open = append(open, pos)
		}
		pos = start + u.skip(data, &u.abbrevs.list[index], attrs)
	}
	if pos != target || len(open) == 0 {
		return u.rootOffset, false, nil
	}
	for i, scope := range open[1:] { // the caller is likely to go on upward
		u.parents.Store(scope, open[i])
	}
	u.parents.Store(target, open[len(open)-1])
	return open[len(open)-1], true, nil
}

// markStore holds the marks of a section's units, and keeps them between runs.
type markStore struct {
	mu      sync.Mutex
	byUnit  map[uint64]marks
	changed bool
}

func (s *unitSection) marksName() string { return "marks-v1" + s.name }

// restore is called with m.mu held.
func (m *markStore) restore(s *unitSection) {
	if m.byUnit != nil {
		return
	}
	m.byUnit = map[uint64]marks{}
	if s.store == nil {
		return
	}
	for c := loadAll(s.store, s.marksName()); c.More(); {
		unit := c.Fixed(8)
		m.byUnit[unit] = c.Bytes(c.Fixed(8))
	}
}

func (m *markStore) of(u *Unit) marks {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.restore(u.section)
	return m.byUnit[u.offset]
}

func (m *markStore) add(u *Unit, found marks) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.restore(u.section); len(found) > len(m.byUnit[u.offset]) {
		m.byUnit[u.offset], m.changed = found, true
	}
}

func (m *markStore) save(s *unitSection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.changed {
		return
	}
	var data []byte
	for _, unit := range slices.Sorted(maps.Keys(m.byUnit)) {
		data = append(appendWords(data, unit, uint64(len(m.byUnit[unit]))), m.byUnit[unit]...)
	}
	s.store.Save(s.marksName(), data)
	m.changed = false
}
