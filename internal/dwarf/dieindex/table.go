package dieindex

import (
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/dwarf/die"
)

// table is the index of one or more kinds: what an earlier run stored, then the units scanned since.
// Units are numbered in the order of die.Data.Units.
type table struct {
	kinds   kinds
	data    *die.Data
	monitor *monitor.Monitor
	index   *Index

	mu       sync.Mutex
	searches int
	scratch  []record
	scan     *scan // between searches, it is stopped or waits a few units ahead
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

func (t *table) storeName() string { return "names-v2." + t.kinds.String() }

func openTable(ks kinds, x *Index) *table {
	t := &table{kinds: ks, data: x.data, monitor: x.monitor, index: x}
	if s, ok := openStored(x.store.Load(t.storeName())); ok && (!s.split || s.packaged == x.data.Packaged()) {
		t.contents = contents{stored: s, complete: s.complete, split: s.split, goodUnits: s.units, saved: s.progress, position: s.position}
	}
	return t
}

// covered counts the units so far, and one more if that is known to be all.
func (t *table) covered() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.complete {
		return int(t.units()) + 1
	}
	return int(t.units())
}

func (t *table) enter() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches++
}

func (t *table) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches--
	switch {
	case t.searches > 0 || t.scan == nil:
	case t.data.Streamed(): // what it has inflated ahead would be lost
		t.monitor.EndProgress()
	default:
		t.stopScan()
	}
}

func (t *table) pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopScan()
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
		t.index.strings().pause()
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
	low, high := q.keys()
	if first < t.stored.units {
		records, err = t.stored.find(low, high)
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
	for _, unit := range t.added[min(first, t.units())-t.stored.units:] {
		unit = unit[sort.Search(len(unit), func(i int) bool { return unit[i].key >= low }):]
		unit = unit[:sort.Search(len(unit), func(i int) bool { return unit[i].key > high })]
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
		t.start()
	}
	result, more := t.scan.next()
	if !more {
		t.finish()
		return nil
	}
	err = result.err
	if interrupted(err) && t.data.Streamed() && t.monitor.Context().Err() == nil {
		t.stopScan() // it ran ahead while an earlier command was interrupted
		return nil
	}
	if !interrupted(err) {
		t.add(result)
		t.scan.reuse(result)
		err = t.monitor.Progress("indexing "+t.kinds.String(), t.position, t.data.Size())
	}
	if err != nil {
		t.stopScan()
	}
	return err
}

func (t *table) start() {
	if t.data.Streamed() {
		// One stream's buffers are enough. A table that is locked is still using its own.
		if other := t.index.scanning.Swap(t); other != nil && other.mu.TryLock() {
			other.stopScan()
			other.mu.Unlock()
		}
		t.monitor.AddBackground(t.pause)
	}
	t.scan = startScan(t, t.units(), t.resumeAt())
}

func (t *table) finish() {
	t.complete, t.seen, t.scratch = true, nil, nil
	t.stopScan()
	if t.data.Streamed() {
		t.index.strings().forget()
		runtime.GC() // half of the heap has just become free, and the collector would not look for a long time
	}
	t.save()
}

func (t *table) isComplete() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.complete
}

// resumeAt returns where the units so far end, or 0 if that may not tell where to go on.
func (t *table) resumeAt() uint64 {
	if t.split || t.failures != nil {
		return 0
	}
	return t.position
}

func (t *table) add(result scanned) {
	unit := t.units()
	records := t.scratch[:0]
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
	t.added, t.scratch = append(t.added, slices.Clone(records)), records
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
	records, err := t.stored.find(0, math.MaxUint32)
	if err != nil {
		return
	}
	groups := append([][]record{records}, t.added[:t.goodUnits-t.stored.units]...)
	header := stored{progress: now, position: t.resumeAt(), split: t.split, packaged: t.split && t.data.Packaged()}
	t.index.store.Save(t.storeName(), header.encode(groups, t.seen))
	t.saved = now
	t.data.Save()
}
