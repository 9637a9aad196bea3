package die

import (
	"encoding/binary"
	"iter"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/objfile/object"
)

// unitSection is a section of units. Each header gives the place of the next, so they are
// found in order, and only as far as a question needs.
type unitSection struct {
	section
	file     *file
	origin   Ref
	skeleton *Unit        // of the split unit in this section
	store    object.Store // nil unless this is the main file

	units sync.Map // offset to *Unit

	mu       sync.Mutex
	places   []place
	restored bool
	saved    int

	signatures map[uint64]uint64 // to offsets, for the first signed places
	signed     int
}

// place is where a unit lies. Only a type unit has a signature.
type place struct{ Start, End, Signature uint64 }

func (s *unitSection) unitAt(offset uint64) (*Unit, error) {
	unit, ok := s.units.Load(offset)
	if !ok {
		loaded, err := s.load(offset)
		if err != nil {
			return nil, err
		}
		unit, _ = s.units.LoadOrStore(offset, loaded)
	}
	return unit.(*Unit), nil
}

// entryAt returns the entry at an offset from the start of the section.
func (s *unitSection) entryAt(offset uint64) (Entry, error) {
	if offset >= s.size() {
		return Entry{}, s.errorf(offset, "a reference leads outside the section")
	}
	places, err := s.placesUpTo(offset)
	if err != nil {
		return Entry{}, err
	}
	i := sort.Search(len(places), func(i int) bool { return places[i].End > offset })
	unit, err := s.unitAt(places[i].Start)
	if err != nil {
		return Entry{}, err
	}
	return unit.entryAt(offset - unit.offset)
}

// placesUpTo returns the first places, at least up to the one that holds offset. It holds no
// lock while it waits for the section, so that units already found can be used meanwhile.
func (s *unitSection) placesUpTo(offset uint64) ([]place, error) {
	for places := s.extend(nil); ; {
		next := endOf(places)
		if next > offset {
			return places, nil
		}
		h, err := s.headerAt(next)
		if err != nil {
			return nil, err
		}
		found := place{Start: next, End: h.end}
		if h.isType() {
			found.Signature = h.id
		}
		places = s.extend(&found)
	}
}

func endOf(places []place) uint64 {
	if len(places) == 0 {
		return 0
	}
	return places[len(places)-1].End
}

// extend adds a place, unless it is nil or another goroutine came first, and returns them all.
func (s *unitSection) extend(found *place) []place {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.restored {
		s.restored = true
		s.restore()
	}
	if found != nil && found.Start == endOf(s.places) {
		s.places = append(s.places, *found)
	}
	return s.places
}

// all yields each place in order. An error ends the sequence.
func (s *unitSection) all() iter.Seq2[place, error] {
	return func(yield func(place, error) bool) {
		for i, offset := 0, uint64(0); offset < s.size(); i++ {
			places, err := s.placesUpTo(offset)
			if err != nil {
				yield(place{}, err)
				return
			}
			if !yield(places[i], nil) {
				return
			}
			offset = places[i].End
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
		if _, err := s.placesUpTo(searched); err != nil {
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
	for _, p := range s.places[s.signed:] {
		if _, repeated := s.signatures[p.Signature]; p.Signature != 0 && !repeated {
			s.signatures[p.Signature] = p.Start
		}
	}
	s.signed = len(s.places)
	offset, found = s.signatures[signature]
	return offset, found, endOf(s.places)
}

func (s *unitSection) storeName() string { return "units-v1" + s.name }

func (s *unitSection) restore() {
	if s.store == nil {
		return
	}
	var places []place
	for c := loadAll(s.store, s.storeName()); c.More(); {
		p := place{Start: endOf(places), End: c.Fixed(8), Signature: c.Fixed(8)}
		if c.Failed() || p.End <= p.Start || p.End > s.size() {
			return
		}
		places = append(places, p)
	}
	s.places, s.saved = places, len(places)
}

func (s *unitSection) save() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil || len(s.places) == s.saved {
		return
	}
	var data []byte
	for _, p := range s.places {
		data = appendWords(data, p.End, p.Signature)
	}
	s.store.Save(s.storeName(), data)
	s.saved = len(s.places)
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
