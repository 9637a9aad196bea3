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
	slots := fullSlots(control, buckets, func(i uint64) (uint64, error) { return end - (i+1)*size, nil })
	return o.counted(slots, payload{typ: element.Type}, n)
}

// fullSlots yields the element's address for each of n control bytes whose top bit is clear.
func fullSlots(control object, n int64, element func(slot uint64) (uint64, error)) nodes {
	first := control.address()
	return func(yield func(uint64, error) bool) {
		const batch = 4096
		buffer := make([]byte, min(n, batch))
		for start := uint64(0); start < uint64(n); start += batch {
			flags := buffer[:min(uint64(n)-start, batch)]
			err := control.Env().Interrupted()
			if err == nil {
				err = control.Env().Memory.ReadMemory(first+start, flags)
			}
			if err != nil {
				yield(0, err)
				return
			}
			for i, flag := range flags {
				if flag&0x80 == 0 && !yield(element(start+uint64(i))) {
					return
				}
			}
		}
	}
}

func hashSet(o object) value.View {
	return keysOf(pairs(swissTable(o.path("base", "map", "table")), "__0", "__1"))
}

// keysOf presents a set that is kept as a map to nothing.
func keysOf(entries value.Map) value.Sequence {
	return value.Sequence{Len: entries.Len, All: func(yield func(value.Value, error) bool) {
		for entry, err := range entries.All {
			if !yield(entry.Key, err) {
				return
			}
		}
	}}
}
