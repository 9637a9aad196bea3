package die

import (
	"bufio"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Streamed reports whether each Sweep has to inflate the entries again.
func (d *Data) Streamed() bool { return d.main.info.streamer() != nil }

func (s *section) streamer() object.Streamer {
	streamer, _ := s.open().(object.Streamer)
	return streamer
}

// Sweep is Units for a reader that visits each unit once. It leaves out the first skip of them,
// and is quicker about that if it is told the Position of the last.
//
// The caller releases each unit without waiting for the next, and then keeps nothing of it. A unit may be a copy in
// reused memory, without its Name, CompDir and Producer.
func (d *Data) Sweep(skip int, position uint64) iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		info, skip := d.main.info, skip
		units := info.unitsFrom(0)
		if d.Streamed() {
			start := uint64(0)
			// If the counts agree, no unit of another file was among those skipped.
			if extents := info.extend(nil); skip > 0 && skip <= len(extents) && extents[skip-1].End == position {
				start, skip = position, 0
			}
			w := &sweep{section: info}
			w.returned.L = &w.mu
			units = w.unitsFrom(start)
		}
		d.walk(units, func(unit *Unit, err error) bool {
			if skip == 0 || interrupted(err) {
				return yield(unit, err)
			}
			skip--
			if err == nil {
				unit.Release()
			}
			interruption := d.monitor.Context().Err()
			return interruption == nil || yield(nil, interruption)
		})
	}
}

// A sweep streams a section's units through one buffer.
type sweep struct {
	section *unitSection

	mu       sync.Mutex
	returned sync.Cond
	arena    []byte
	loans    []loan // by start
	tables   []*abbrevTable
}

func (w *sweep) unitsFrom(offset uint64) iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		s := w.section
		stream := s.streamer().Stream(offset)
		defer stream.Close()
		for content := bufio.NewReader(stream); offset < s.size(); {
			h := header{offset: offset}
			head, _ := content.Peek(maxHeaderSize) // the last unit may be shorter
			if c := (cursor.Cursor{Data: head}); h.parse(&c, s) != nil || c.Failed() {
				s.unitsFrom(offset)(yield) // for the error
				return
			}
			s.extend(new(h.extent()))
			data := w.lend(h)
			if _, err := io.ReadFull(content, data); err != nil {
				yield(nil, s.wrap(offset, err))
				return
			}
			unit, err := s.newUnit(h, data, w)
			if err != nil || unit.isSkeleton() { // a split part refers to its skeleton for good
				w.takeBack(offset)
				unit, err = s.unitAt(offset)
			}
			if !yield(unit, err) {
				return
			}
			offset = h.end
		}
	}
}

// arenaSize bounds the bytes of the units that are lent at once, unless one alone is larger.
const arenaSize = 16 << 20

// A loan is the part of the arena that holds the unit at an offset.
type loan struct {
	unit, start, end uint64
	table            *abbrevTable
}

// lend returns the first free part of the arena that is large enough, once there is one.
func (w *sweep) lend(h header) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	for size := h.size(); ; w.returned.Wait() {
		if len(w.loans) == 0 && size > uint64(len(w.arena)) {
			w.arena = make([]byte, max(size+size/8, min(arenaSize, w.section.size())))
		}
		start, i := uint64(0), 0
		for ; i < len(w.loans) && w.loans[i].start-start < size; i++ {
			start = w.loans[i].end
		}
		if end := start + size; end <= uint64(len(w.arena)) {
			w.loans = slices.Insert(w.loans, i, loan{unit: h.offset, start: start, end: end})
			return w.arena[start:end:end]
		}
	}
}

// lendTable returns the table with a key if it is still there, and otherwise one that no unit is using.
func (w *sweep) lendTable(unit uint64, key abbrevKey) *abbrevTable {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.tables, func(t *abbrevTable) bool { return t.key == key })
	if i < 0 {
		i = slices.IndexFunc(w.tables, func(t *abbrevTable) bool {
			return !slices.ContainsFunc(w.loans, func(l loan) bool { return l.table == t })
		})
	}
	if i < 0 {
		i, w.tables = len(w.tables), append(w.tables, new(abbrevTable))
	}
	w.loans[slices.IndexFunc(w.loans, func(l loan) bool { return l.unit == unit })].table = w.tables[i]
	return w.tables[i]
}

func (w *sweep) takeBack(unit uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.loans = slices.DeleteFunc(w.loans, func(l loan) bool { return l.unit == unit })
	w.returned.Signal()
}
