package dieindex

import (
	"slices"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// table is the index of one kind: what an earlier run stored, then the units scanned since.
// Units are numbered in the order of die.Data.Units.
type table struct {
	kind    Kind
	data    *die.Data
	store   object.Store
	monitor *monitor.Monitor

	mu       sync.Mutex
	opened   bool
	searches int
	scan     *scan // runs only during searches
	contents
}

type contents struct {
	stored    stored
	added     [][]record          // for each further unit, sorted by name
	seen      map[identity]uint32 // to the unit that had it first; nil until a scan needs it
	complete  bool
	split     bool
	position  uint64
	failures  []error
	goodUnits uint32 // the number of units before the first failure
	saved     progress
}

func (t *table) units() uint32 { return t.stored.units + uint32(len(t.added)) }

func (t *table) storeName() string { return "names-v1." + t.kind.String() }

func (t *table) enter() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches++
	if t.opened {
		return
	}
	t.opened = true
	if s, ok := openStored(t.store.Load(t.storeName())); ok && (!s.split || s.packaged == t.data.Packaged()) {
		t.contents = contents{stored: s, complete: s.complete, split: s.split, goodUnits: s.units, saved: s.progress}
	}
}

func (t *table) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches--
	if t.searches == 0 {
		t.stopScan()
	}
}

func (t *table) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopScan()
	t.save()
}

func (t *table) stopScan() {
	if t.scan != nil {
		t.scan.stop()
		t.scan = nil
		t.monitor.EndProgress()
	}
}

func (t *table) failed() []error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failures
}

// discardStored drops the stored index if a record from it led to err, and reports whether it did.
func (t *table) discardStored(unit uint32, err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if unit >= t.stored.units || interrupted(err) {
		return false
	}
	t.reset()
	return true
}

func (t *table) reset() {
	t.stopScan()
	t.contents = contents{}
}

// next returns the records that match q in the units from first up to end, in order. It scans
// more units if needed to get past first, so end equals first only when no unit is left.
func (t *table) next(q query, first uint32) (records []record, end uint32, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first < t.stored.units {
		records, err = t.stored.find(q)
		if err == nil {
			return inUnitOrder(records, first), t.stored.units, nil
		}
		t.reset()
	}
	for first >= t.units() && !t.complete {
		if err := t.advance(); err != nil {
			return nil, 0, err
		}
	}
	base := hash([]byte(q.base))
	for _, unit := range t.added[min(first, t.units())-t.stored.units:] {
		if !q.all {
			unit = unit[sort.Search(len(unit), func(i int) bool { return unit[i].base >= base }):]
			unit = unit[:sort.Search(len(unit), func(i int) bool { return unit[i].base > base })]
		}
		records = append(records, unit...)
	}
	return inUnitOrder(records, first), max(first, t.units()), nil
}

// advance adds one more unit to the index.
func (t *table) advance() (err error) {
	if t.seen == nil {
		t.seen, err = t.stored.identities()
		if err != nil {
			t.reset()
			t.seen = map[identity]uint32{}
		}
	}
	if t.scan == nil {
		t.scan = startScan(t.data, t.kind, t.units())
	}
	result, more := t.scan.next()
	if !more {
		t.complete = true
		t.stopScan()
		t.save()
		return nil
	}
	err = result.err
	if !interrupted(err) {
		t.add(result)
		err = t.monitor.Progress("indexing "+t.kind.String(), t.position, t.data.Size())
	}
	if err != nil {
		t.stopScan()
	}
	return err
}

func (t *table) add(result scanned) {
	unit := t.units()
	var records []record
	for _, c := range result.candidates {
		if c.identity != unique {
			if _, repeated := t.seen[c.identity]; repeated {
				continue
			}
			t.seen[c.identity] = unit
		}
		c.unit = unit
		records = append(records, c.record)
	}
	slices.SortFunc(records, compareByName) // only now, since most of a unit's types are repeats
	t.added = append(t.added, records)
	t.position, t.split = max(t.position, result.position), t.split || result.split
	if result.err != nil {
		t.failures = append(t.failures, result.err)
	} else if t.failures == nil {
		t.goodUnits++
	}
}

// save stores the units before the first failure: a missing file may be there next time.
func (t *table) save() {
	now := progress{units: t.goodUnits, complete: t.complete && t.failures == nil}
	if now == t.saved {
		return
	}
	records, err := t.stored.find(query{all: true})
	if err != nil {
		return
	}
	records = slices.Concat(append([][]record{records}, t.added[:t.goodUnits-t.stored.units]...)...)
	header := stored{progress: now, split: t.split, packaged: t.split && t.data.Packaged()}
	t.store.Save(t.storeName(), header.encode(records, t.seen))
	t.saved = now
	t.data.Save()
}
