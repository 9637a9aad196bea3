package cache

import (
	"encoding/binary"
	"slices"
	"sort"
	"strconv"
	"sync"
)

// Each run that reads something new adds an entry. When there would be more than maxBatches,
// or more than maxExcerptBytes in all, the older ones go.
const (
	maxBatches      = 16
	maxExcerptBytes = 96 << 20
)

// Excerpts holds the parts of a large section that this run and earlier ones have read.
// An entry has their bytes, then a place for each, then the number of places.
// It is safe for concurrent use, except that one goroutine at a time may append.
type Excerpts struct {
	store *Store
	name  string
	size  uint64

	mu        sync.RWMutex
	list      []excerpt // in order; none lies within another
	batches   int       // the entries of earlier runs
	earlier   uint64    // and their size
	buffers   []*Buffer // the last one is being filled
	added     []place   // in the last buffer
	discarded bool
}

// A place says that the section's bytes from start to end are at an offset in an entry.
type place struct{ start, end, at uint64 }

const placeSize = 24

type excerpt struct {
	place
	entry *Entry // nil if this run added it
	data  []byte // if so
	owner *Buffer
}

// Excerpts returns those of a section that has size bytes. The caller closes them.
func (s *Store) Excerpts(name string, size uint64) *Excerpts {
	x := &Excerpts{store: s, name: name, size: size}
	var all []excerpt
	for ; x.batches < maxBatches; x.batches++ {
		entry := s.Entry(x.batchName(x.batches))
		if entry == nil {
			break
		}
		all, x.earlier = x.appendListed(all, entry), x.earlier+entry.Size()
	}
	slices.SortFunc(all, func(a, b excerpt) int { return int(int64(a.start - b.start)) })
	for _, e := range all {
		x.insert(e)
	}
	return x
}

func (x *Excerpts) batchName(i int) string { return x.name + ".read" + strconv.Itoa(i) }

func (x *Excerpts) appendListed(all []excerpt, entry *Entry) []excerpt {
	le := binary.LittleEndian
	tail, err := entry.Slice(entry.Size()-8, 8)
	if err != nil || le.Uint64(tail) > entry.Size()/placeSize {
		return all
	}
	length := le.Uint64(tail) * placeSize
	table, _ := entry.Slice(entry.Size()-8-length, length) // a damaged one lists nothing
	for row := range slices.Chunk(table, placeSize) {
		if p := (place{le.Uint64(row), le.Uint64(row[8:]), le.Uint64(row[16:])}); p.start < p.end && p.end <= x.size {
			all = append(all, excerpt{place: p, entry: entry})
		}
	}
	return all
}

// after returns the index of the first excerpt that starts after off.
func (x *Excerpts) after(off uint64) int {
	return sort.Search(len(x.list), func(i int) bool { return x.list[i].start > off })
}

func (x *Excerpts) insert(e excerpt) {
	first := x.after(e.start)
	if first > 0 && x.list[first-1].end >= e.end {
		return
	} else if first > 0 && x.list[first-1].start == e.start {
		first--
	}
	end := first
	for end < len(x.list) && x.list[end].end <= e.end {
		end++
	}
	x.list = slices.Replace(x.list, first, end, e)
}

func (x *Excerpts) covering(off, n uint64) (excerpt, bool) {
	if i := x.after(off) - 1; i >= 0 && off+n <= x.list[i].end {
		return x.list[i], true
	}
	return excerpt{}, false
}

// Slice returns n bytes at off, valid until Close, if one intact excerpt has them all.
func (x *Excerpts) Slice(off, n uint64) ([]byte, bool) {
	x.mu.RLock()
	e, ok := x.covering(off, n)
	x.mu.RUnlock()
	if !ok {
		return nil, n == 0
	} else if e.entry == nil {
		return e.data[off-e.start:][:n:n], true
	}
	data, err := e.entry.Slice(e.at+off-e.start, n)
	if err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.list = slices.DeleteFunc(x.list, func(other excerpt) bool { return other.entry == e.entry })
		x.batches = maxBatches // the numbers have a gap now, so start again
	}
	return data, err == nil
}

// Append adds the part at an offset to the excerpt from start to end, which can be read once it is whole.
func (x *Excerpts) Append(start, at, end uint64, part []byte) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if n := len(x.buffers); at == start && (n == 0 || x.buffers[n-1].capacity-x.buffers[n-1].size < end-start) {
		x.buffers, x.added = append(x.buffers, x.store.NewBuffer(x.batchName(x.batches), x.size)), nil
	}
	buffer := x.buffers[len(x.buffers)-1]
	if _, err := buffer.Write(part); err != nil || at+uint64(len(part)) < end {
		return err
	}
	p := place{start, end, buffer.size - (end - start)}
	x.added = append(x.added, p)
	x.insert(excerpt{place: p, data: buffer.Bytes()[p.at:], owner: buffer})
	return nil
}

// Release hints that a range will not be read again soon.
func (x *Excerpts) Release(off, n uint64) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if e, ok := x.covering(off, n); ok && e.entry != nil {
		e.entry.Release(e.at+off-e.start, n)
	} else if ok {
		e.owner.Release(e.at+off-e.start, n)
	}
}

// Discard forgets all excerpts, in the cache too. Their slices stay valid.
func (x *Excerpts) Discard() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.list, x.discarded = nil, true
	x.removeBatches()
}

func (x *Excerpts) removeBatches() {
	for i := range maxBatches {
		x.store.Remove(x.batchName(i))
	}
	x.batches = 0
}

// Close saves what this run has added.
func (x *Excerpts) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.added) > 0 && !x.discarded {
		x.publish(x.buffers[len(x.buffers)-1])
	}
	for _, buffer := range x.buffers {
		buffer.Close()
	}
	x.list, x.buffers, x.added = nil, nil, nil
}

func (x *Excerpts) publish(buffer *Buffer) {
	if !buffer.OnDisk() || buffer.size > maxExcerptBytes {
		return
	}
	if x.batches == maxBatches || x.earlier+buffer.size > maxExcerptBytes {
		x.removeBatches()
	}
	le := binary.LittleEndian
	var table []byte
	for _, p := range x.added {
		table = le.AppendUint64(le.AppendUint64(le.AppendUint64(table, p.start), p.end), p.at)
	}
	table = le.AppendUint64(table, uint64(len(x.added)))
	if buffer.writeFile(table) {
		buffer.path, buffer.size = x.store.path(x.batchName(x.batches)), buffer.size+uint64(len(table))
		buffer.Publish()
	}
}
