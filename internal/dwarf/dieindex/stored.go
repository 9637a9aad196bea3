package dieindex

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/objfile/object"
)

// record is one indexed entry.
type record struct {
	ref  die.Ref
	key  uint32 // the kind, and a hash of the name without template arguments
	full uint32 // a hash of all of the name
	unit uint32
}

func compareByName(a, b record) int {
	return int(a.key) - int(b.key)
}

// inUnitOrder keeps the records from the first unit on, and sorts them.
func inUnitOrder(records []record, first uint32) []record {
	records = slices.DeleteFunc(records, func(r record) bool { return r.unit < first })
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.unit, b.unit), cmp.Compare(a.ref, b.ref)) })
	return records
}

// byUnit yields the runs of records that share a unit.
func byUnit(records []record) iter.Seq[[]record] {
	return func(yield func([]record) bool) {
		for start, i := 0, 1; i <= len(records); i++ {
			if i == len(records) || records[i].unit != records[start].unit {
				if !yield(records[start:i]) {
					return
				}
				start = i
			}
		}
	}
}

// progress says how much of the file an index covers.
type progress struct {
	units    uint32
	complete bool
}

// stored is an index in the Store, which checks its integrity. It is a header, the records
// by bucket and, unless it is complete, the identities that have been seen.
type stored struct {
	progress
	split, packaged bool
	section         object.Section
	records         uint64
	position        uint64 // where the last unit ends, or 0
}

const (
	magic        = "tlvn"
	headerSize   = 36 // magic, units, records, total size, three flags, padding, position
	recordSize   = 20
	identitySize = 8
)

func openStored(section object.Section) (stored, bool) {
	if section == nil {
		return stored{}, false
	}
	head, err := section.Slice(0, headerSize)
	if err != nil || string(head[:4]) != magic || binary.LittleEndian.Uint64(head[16:]) != section.Size() {
		return stored{}, false
	}
	s := stored{
		progress: progress{units: binary.LittleEndian.Uint32(head[4:]), complete: head[24] != 0},
		records:  binary.LittleEndian.Uint64(head[8:]),
		position: binary.LittleEndian.Uint64(head[28:]),
		split:    head[25] != 0, packaged: head[26] != 0, section: section,
	}
	return s, s.records <= (section.Size()-headerSize)/recordSize
}

// bucketShift drops the low bits of a key. Stored records are in order only by the rest, which takes no sorting.
const bucketShift = 15

// byBucket yields each of count records with its place in the order of buckets.
func byBucket(groups [][]record, count int) iter.Seq2[int, record] {
	const few = 2048 // sorting these costs less than a table of all buckets
	if count <= few {
		records := slices.Concat(groups...)
		slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.key>>bucketShift, b.key>>bucketShift) })
		return slices.All(records)
	}
	starts := make([]uint32, 1<<(32-bucketShift)+1)
	for _, group := range groups {
		for _, r := range group {
			starts[r.key>>bucketShift+1]++
		}
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	return func(yield func(int, record) bool) {
		for _, group := range groups {
			for _, r := range group {
				next := &starts[r.key>>bucketShift]
				if !yield(int(*next), r) {
					return
				}
				*next++
			}
		}
	}
}

func (s *stored) encode(groups [][]record, seen map[identity]uint32) []byte {
	le, count := binary.LittleEndian, 0
	for _, group := range groups {
		count += len(group)
	}
	data := make([]byte, headerSize+count*recordSize, headerSize+count*recordSize+len(seen)*identitySize)
	for at, r := range byBucket(groups, count) {
		row := data[headerSize+at*recordSize:][:0]
		le.AppendUint64(le.AppendUint32(le.AppendUint32(le.AppendUint32(row, r.key), r.full), r.unit), uint64(r.ref))
	}
	for id, unit := range seen {
		if !s.complete && unit < s.units {
			data = le.AppendUint64(data, uint64(id))
		}
	}
	copy(data, magic)
	le.PutUint32(data[4:], s.units)
	le.PutUint64(data[8:], uint64(count))
	le.PutUint64(data[16:], uint64(len(data)))
	le.PutUint64(data[28:], s.position)
	for i, flag := range []bool{s.complete, s.split, s.packaged} {
		if flag {
			data[24+i] = 1
		}
	}
	return data
}

// find returns the records with keys from low to high, reading only their buckets and what a binary search visits.
func (s *stored) find(low, high uint32) (records []record, err error) {
	if s.records == 0 {
		return nil, nil
	}
	start, err := s.lowerBound(low >> bucketShift)
	if err != nil {
		return nil, err
	}
	end, err := s.lowerBound(high>>bucketShift + 1)
	if err != nil {
		return nil, err
	}
	data, err := s.section.Slice(headerSize+start*recordSize, (max(start, end)-start)*recordSize)
	if err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	records = make([]record, 0, len(data)/recordSize)
	for r := range slices.Chunk(data, recordSize) {
		if key := le.Uint32(r); low <= key && key <= high {
			records = append(records, record{key: key, full: le.Uint32(r[4:]), unit: le.Uint32(r[8:]), ref: die.Ref(le.Uint64(r[12:]))})
		}
		if le.Uint32(r[8:]) >= s.units {
			return nil, fault.Unreadable.Errorf("the stored index names a unit that it does not cover")
		}
	}
	return records, nil
}

func (s *stored) lowerBound(bucket uint32) (index uint64, failure error) {
	index = uint64(sort.Search(int(s.records), func(i int) bool {
		data, err := s.section.Slice(headerSize+uint64(i)*recordSize, 4)
		if err != nil {
			failure = err
			return true
		}
		return binary.LittleEndian.Uint32(data)>>bucketShift >= bucket
	}))
	return index, failure
}

func (s *stored) identities() (map[identity]uint32, error) {
	seen := map[identity]uint32{}
	if s.section == nil {
		return seen, nil
	}
	start := headerSize + s.records*recordSize
	data, err := s.section.Slice(start, s.section.Size()-start)
	for ; len(data) >= identitySize; data = data[identitySize:] {
		seen[identity(binary.LittleEndian.Uint64(data))] = 0
	}
	return seen, err
}
