package die

import (
	"encoding/binary"
	"iter"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/objfile/object"
)

// unitSection is a section of units. Each header gives the offset of the next, so they are
// found in order, and only as far as a lookup needs.
type unitSection struct {
	section
	file     *file
	origin   Ref
	skeleton *Unit        // of the split unit in this section
	store    object.Store // nil unless this is the main file

	units  sync.Map             // offset to *Unit
	latest atomic.Pointer[Unit] // the last one asked for, which may lie beyond the extents

	marks markStore

	mu       sync.Mutex
	extents  []extent
	restored bool
	saved    int

	signatures map[uint64]uint64 // to offsets, for the first indexed extents
	indexed    int
}

// extent is where a unit starts and ends. Only a type unit has a signature.
type extent struct{ Start, End, Signature uint64 }

func (s *unitSection) unitAt(offset uint64) (*Unit, error) {
	unit, ok := s.units.Load(offset)
	if !ok {
		loaded, err := s.load(offset)
		if err != nil {
			return nil, err
		}
		unit, _ = s.units.LoadOrStore(offset, loaded)
	}
	s.latest.Store(unit.(*Unit))
	return unit.(*Unit), nil
}

// entryAt returns the entry at an offset from the start of the section.
func (s *unitSection) entryAt(offset uint64) (Entry, error) {
	if offset >= s.size() {
		return Entry{}, s.errorf(offset, "a reference leads outside the section")
	}
	if unit := s.latest.Load(); unit != nil && offset-unit.offset < unit.size() {
		return unit.entryAt(offset - unit.offset)
	}
	extents, err := s.extentsUpTo(offset)
	if err != nil {
		return Entry{}, err
	}
	i := sort.Search(len(extents), func(i int) bool { return extents[i].End > offset })
	unit, err := s.unitAt(extents[i].Start)
	if err != nil {
		return Entry{}, err
	}
	return unit.entryAt(offset - unit.offset)
}

// extentsUpTo returns the first extents, at least up to the one that holds offset. It holds no
// lock while it waits for the section, so that units already found can be used meanwhile.
func (s *unitSection) extentsUpTo(offset uint64) ([]extent, error) {
	for extents := s.extend(nil); ; {
		next := endOf(extents)
		if next > offset {
			return extents, nil
		}
		h, err := s.headerAt(next)
		if err != nil {
			return nil, err
		}
		extents = s.extend(new(h.extent()))
	}
}

func endOf(extents []extent) uint64 {
	if len(extents) == 0 {
		return 0
	}
	return extents[len(extents)-1].End
}

// extend adds an extent, unless it is nil or another goroutine came first, and returns them all.
func (s *unitSection) extend(found *extent) []extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.restored {
		s.restored = true
		s.restore()
	}
	if found != nil && found.Start == endOf(s.extents) {
		s.extents = append(s.extents, *found)
	}
	return s.extents
}

// all yields each extent in order. An error ends the sequence.
func (s *unitSection) all() iter.Seq2[extent, error] {
	return func(yield func(extent, error) bool) {
		for i, offset := 0, uint64(0); offset < s.size(); i++ {
			extents, err := s.extentsUpTo(offset)
			if err != nil {
				yield(extent{}, err)
				return
			}
			if !yield(extents[i], nil) {
				return
			}
			offset = extents[i].End
		}
	}
}

// typeUnit returns the unit with a signature, or nil.
func (s *unitSection) typeUnit(signature uint64) (*Unit, error) {
	for {
		offset, found, searched := s.findSignature(signature)
		if found {
			return s.unitAt(offset)
		}
		if searched >= s.size() {
			return nil, nil
		}
		if _, err := s.extentsUpTo(searched); err != nil {
			return nil, err
		}
	}
}

func (s *unitSection) findSignature(signature uint64) (offset uint64, found bool, searched uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signatures == nil {
		s.signatures = map[uint64]uint64{}
	}
	for _, p := range s.extents[s.indexed:] {
		if _, repeated := s.signatures[p.Signature]; p.Signature != 0 && !repeated {
			s.signatures[p.Signature] = p.Start
		}
	}
	s.indexed = len(s.extents)
	offset, found = s.signatures[signature]
	return offset, found, endOf(s.extents)
}

func (s *unitSection) storeName() string { return "units-v1" + s.name }

func (s *unitSection) restore() {
	if s.store == nil {
		return
	}
	var extents []extent
	for c := loadAll(s.store, s.storeName()); c.More(); {
		p := extent{Start: endOf(extents), End: c.Fixed(8), Signature: c.Fixed(8)}
		if c.Failed() || p.End <= p.Start || p.End > s.size() {
			return
		}
		extents = append(extents, p)
	}
	s.extents, s.saved = extents, len(extents)
}

func (s *unitSection) save() {
	s.marks.save(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil || len(s.extents) == s.saved {
		return
	}
	var data []byte
	for _, p := range s.extents {
		data = appendWords(data, p.End, p.Signature)
	}
	s.store.Save(s.storeName(), data)
	s.saved = len(s.extents)
}

// loadAll returns what is stored under name, or nothing if that is absent or damaged.
func loadAll(store object.Store, name string) cursor.Cursor {
	if stored := store.Load(name); stored != nil {
		if data, err := stored.Slice(0, stored.Size()); err == nil {
			return cursor.Cursor{Data: data}
		}
	}
	return cursor.Cursor{}
}

func appendWords(data []byte, words ...uint64) []byte {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}
