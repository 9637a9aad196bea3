package printers

import (
	"math/bits"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// requireReadable checks both ends of n adjacent objects, so that a garbage length is never reported.
func (o object) requireReadable(n int64) {
	start, inMemory := o.Address()
	overflow, size := bits.Mul64(o.size(), uint64(n))
	o.require(overflow == 0 && start+size >= start, "it claims %d elements", n)
	if !o.ok() || !inMemory || size == 0 {
		return
	}
	var b [1]byte
	for _, address := range []uint64{start, start + size - 1} {
		if err := o.Env().Memory.ReadMemory(address, b[:]); err != nil {
			o.require(false, "its %d elements at %#x are not all there (%w)", n, start, err)
		}
	}
}

// elements presents the n adjacent objects that start with first.
func elements(first object, n int64) value.Sequence {
	first.requireReadable(n)
	return value.SequenceFrom(first.Value, n)
}

// distance counts the elements from one pointer up to another.
func distance(begin, end object) int64 {
	arch := begin.Env().Arch
	from, to, stride := arch.Untagged(begin.number()), arch.Untagged(end.number()), begin.target().stride()
	begin.require(from <= to, "its end %#x lies before its beginning %#x", to, from)
	begin.require((to-from)%stride == 0, "its %d bytes are no whole number of elements", to-from)
	begin.require((to-from)/stride <= maxLength, "it claims %d elements", (to-from)/stride)
	return int64((to - from) / stride)
}

func array(o object) value.View {
	n := o.argument(1).Value
	if n == 0 {
		return value.Indexed(0, nil)
	}
	return value.SequenceFrom(o.field("_M_elems", "__elems_").as(o.argument(0).Type, 0).Value, n)
}

func span(o object) value.View {
	first := o.field("_M_ptr", "__data_", "__data").target()
	const dynamicExtent = -1
	extent := o.argument(1)
	if unused := 64 - 8*min(extent.Type.Underlying().Size, 8); extent.Value<<unused>>unused != dynamicExtent {
		if o.unconstructed() && first.address() == 0 {
			return elements(first, 0)
		}
		return elements(first, extent.Value)
	}
	if stored, ok := o.find("_M_extent"); ok {
		return elements(first, stored.field("_M_extent_value").length())
	}
	return elements(first, o.field("__size_", "__size").length())
}

func vector(o object) value.View {
	if _, arguments, _ := strings.Cut(o.Type.Underlying().Name, "<"); strings.HasPrefix(arguments, "bool,") {
		return bitVector(o)
	}
	if impl, ok := o.find("_M_impl"); ok {
		o = impl
	}
	begin := o.field("_M_start", "__begin_")
	n := distance(begin, o.field("_M_finish", "__end_"))
	o.require(n <= distance(begin, o.field("_M_end_of_storage", "__cap_", "__end_cap_")), "its %d elements exceed its capacity", n)
	return elements(begin.target(), n)
}

func bitVector(o object) value.View {
	impl, ok := o.find("_M_impl")
	if !ok {
		return bitSequence(o.field("__begin_").target(), o.field("__size_").length())
	}
	begin, end := impl.path("_M_start", "_M_p"), impl.field("_M_finish")
	wordBits, rest := 8*int64(begin.target().size()), end.field("_M_offset").length()
	o.require(rest < wordBits, "it ends at bit %d of a word", rest)
	return bitSequence(begin.target(), distance(begin, end.field("_M_p"))*wordBits+rest)
}

func bitset(o object) value.View { return bitSequence(o, o.argument(0).Value) }

// bitSequence presents n bits, from the least significant of the first little-endian word.
func bitSequence(words object, n int64) value.Sequence {
	first := words.as(words.Env().IntType(1, false), 0)
	first.requireReadable((n + 7) / 8)
	return value.Indexed(n, func(i int64) (value.Value, error) {
		b, err := first.Part(first.Type, uint64(i/8)).Uint()
		return value.FromBool(first.Env(), b>>(i%8)&1 != 0), err
	})
}

func deque(o object) value.View {
	if impl, ok := o.find("_M_impl"); ok {
		return libstdcxxDeque(impl.field("_M_start"), impl.field("_M_finish"))
	}
	table := o.field("__map_")
	begin := table.field("__begin_")
	// libc++ has the size of a block only as a constant that compilers seldom describe.
	perBlock := max(4096/int64(o.at(o.argument(0).Type, 0).stride()), 16)
	start, n := o.field("__start_").length(), o.field("__size_").length()
	o.require(start+n <= distance(begin, table.field("__end_"))*perBlock, "its %d elements exceed its blocks", n)
	return blocks(begin, perBlock, start, n)
}

func libstdcxxDeque(start, finish object) value.View {
	table := start.field("_M_node")
	if table.number() == 0 && start.unconstructed() {
		return value.Indexed(0, nil)
	}
	perBlock := distance(start.field("_M_first"), start.field("_M_last"))
	skipped := distance(start.field("_M_first"), start.field("_M_cur"))
	inLast := distance(finish.field("_M_first"), finish.field("_M_cur"))
	n := distance(table, finish.field("_M_node"))*perBlock + inLast - skipped
	start.require(skipped < perBlock && inLast < perBlock && n >= 0 && n <= maxLength, "its ends do not lie in order within its blocks")
	return blocks(table, perBlock, skipped, n)
}

// blocks presents the n elements from position start in a table of pointers to equal blocks.
func blocks(table object, perBlock, start, n int64) value.View {
	if !table.ok() {
		return nil
	}
	table.target().requireReadable((start + n + perBlock - 1) / perBlock)
	if table.target().Kind() != ctype.Pointer {
		table.unknownLayout()
	}
	return value.Indexed(n, func(i int64) (value.Value, error) {
		block, err := table.Index((start + i) / perBlock)
		if err != nil {
			return value.Value{}, err
		}
		return block.Index((start + i) % perBlock)
	})
}
