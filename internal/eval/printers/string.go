package printers

import "github.com/tlv/tlv/internal/eval/value"

// text presents the n characters that start with first.
func text(first object, n int64) value.View {
	if !value.IsInteger(first.Type) {
		first.unknownLayout()
	}
	first.requireReadable(n)
	return value.TextFrom(first.Value, n)
}

// terminatedText is text for a string that has room for at most capacity characters, and a NUL.
func terminatedText(first object, n int64, capacity uint64) value.View {
	first.require(uint64(n) <= capacity, "its length %d exceeds its capacity %d", n, capacity)
	first.requireReadable(n + 1)
	first.require(first.as(first.Type, uint64(n)*first.size()).number() == 0, "no NUL follows its %d characters", n)
	return value.TextFrom(first.Value, n)
}

// inlineText presents a short string, which lies in the object itself.
func inlineText(buffer object, n int64) value.View {
	characters, err := buffer.Deref()
	if err != nil {
		buffer.unknownLayout()
		return nil
	}
	first := object{characters, buffer.checker}
	return terminatedText(first, n, buffer.size()/first.stride()-1)
}

func stringView(o object) value.View {
	return text(o.field("_M_str", "__data_", "__data").target(), o.field("_M_len", "__size_", "__size").length())
}

func basicString(o object) value.View {
	holder, ok := o.find("_M_dataplus")
	if !ok {
		return libcxxString(o.field("__rep_", "__r_"))
	}
	first := holder.field("_M_p").target()
	if first.address() == 0 {
		o.require(o.unconstructed(), "its pointer is null, as it is before construction")
		return text(first, 0)
	}
	buffer, ok := o.find("_M_local_buf")
	if !ok {
		return cowString(first)
	}
	n := o.field("_M_string_length").length()
	if address, _ := buffer.Address(); o.same(address, first.address()) {
		return inlineText(buffer, n)
	}
	return terminatedText(first, n, o.field("_M_allocated_capacity").number())
}

// cowString presents a string of libstdc++'s old ABI. Three words come before its
// characters: length, capacity and reference count. Compilers seldom describe them.
func cowString(first object) value.View {
	word := first.Env().SizeType()
	header := first.at(word, first.address()-3*word.Size)
	return terminatedText(first, header.length(), header.as(word, word.Size).number())
}

func libcxxString(rep object) value.View {
	short, long := rep.field("__s"), rep.field("__l")
	charactersFirst := long.at(long.Type, 0).offsetOf("__data_") == 0 // the alternate layout
	if !short.has("__is_long_") {
		return maskedString(short, long, charactersFirst)
	}
	if short.field("__is_long_").number() == 0 {
		return inlineText(short.field("__data_"), short.field("__size_").length())
	}
	// The capacity is stored halved, unless the flag takes its top bit.
	capacity := long.field("__cap_").number()
	if !charactersFirst {
		capacity *= 2
	}
	return terminatedText(long.field("__data_").target(), long.field("__size_").length(), capacity)
}

// maskedString presents a string of libc++ before version 15. Its flag is no bitfield, but the lowest bit
// of the short size and of the capacity, or the highest in the alternate layout.
func maskedString(short, long object, charactersFirst bool) value.View {
	size, capacity := short.field("__size_").length(), long.field("__cap_")
	isLong, shortSize, flag := size&1 != 0, size>>1, uint64(1)
	if charactersFirst {
		isLong, shortSize, flag = size&0x80 != 0, size, 1<<(8*capacity.stride()-1)
	}
	if !isLong {
		return inlineText(short.field("__data_"), shortSize)
	}
	return terminatedText(long.field("__data_").target(), long.field("__size_").length(), capacity.number()&^flag)
}
