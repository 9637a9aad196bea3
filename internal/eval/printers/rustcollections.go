package printers

import "github.com/tlv/tlv/internal/eval/value"

// scalar reads the number or pointer inside wrappers such as NonNull and Unique.
func (o object) scalar() uint64 {
	for range maxParts {
		inner, ok := o.find("pointer", "__0")
		if !ok {
			break
		}
		o = inner
	}
	return o.number()
}

// buffer returns the first element and the capacity of a Vec or VecDeque.
func buffer(o object) (first object, capacity uint64) {
	raw := o.field("buf")
	if inner, ok := raw.find("inner"); ok {
		raw = inner
	}
	first = o.at(o.argument(0).Type, raw.field("ptr").scalar())
	if first.size() == 0 {
		return first, maxLength // the stored capacity is 0
	}
	return first, raw.field("cap").scalar()
}

func vecItems(o object) (first object, n int64) {
	first, capacity := buffer(o)
	n = o.field("len").length()
	o.require(uint64(n) <= capacity, "its length %d exceeds its capacity %d", n, capacity)
	return first, n
}

func vecDeque(o object) value.View {
	first, capacity := buffer(o)
	head, n, size := o.field("head").scalar(), o.field("len").length(), first.size()
	o.require(uint64(n) <= capacity && (head <= capacity || size == 0) && capacity <= maxLength,
		"its head %d and length %d do not fit its capacity %d", head, n, capacity)
	first.requireReadable(int64(capacity))
	return value.Indexed(n, func(i int64) (value.Value, error) {
		return first.Part(first.Type, (head+uint64(i))%capacity*size), nil
	})
}

// swissTable presents hashbrown's RawTable. It has a control byte for each bucket, whose top
// bit is clear if the bucket is full. The buckets lie before those bytes, in reverse order.
func swissTable(o object) value.Sequence {
	table := o.field("table")
	control := o.at(o.Env().IntType(1, false), table.field("ctrl").scalar())
	buckets, n := table.field("bucket_mask").length()+1, table.field("items").length()
	o.require(buckets&(buckets-1) == 0 && n <= buckets, "it claims %d items in %d buckets", n, buckets)
	control.requireReadable(buckets)
	element := o.at(o.argument(0).Type, 0)
	end, size := control.address(), element.size()
	full := func(yield func(uint64, error) bool) {
		const batch = 4096
		flags := make([]byte, min(buckets, batch))
		for start := uint64(0); start < uint64(buckets); start += batch {
			err := o.Env().Interrupted()
			if err == nil {
				err = o.Env().Memory.ReadMemory(end+start, flags)
			}
			if err != nil {
				yield(0, err)
				return
			}
			for i, flag := range flags {
				if flag&0x80 == 0 && !yield(end-(start+uint64(i)+1)*size, nil) {
					return
				}
			}
		}
	}
	return o.counted(full, payload{typ: element.Type}, n)
}

func hashSet(o object) value.View {
	entries := pairs(swissTable(o.path("base", "map", "table")), "__0", "__1")
	return value.Sequence{Len: entries.Len, All: func(yield func(value.Value, error) bool) {
		for entry, err := range entries.All {
			if !yield(entry.Key, err) {
				return
			}
		}
	}}
}
