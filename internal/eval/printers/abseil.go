package printers

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

func inlinedVector(o object) value.View {
	storage := o.field("storage_")
	tagged := compressed(storage.field("metadata_"), value.IsInteger).length()
	n, heap := tagged>>1, storage.path("data_", "allocated")
	pointer := heap.field("allocated_data")
	if tagged&1 != 0 {
		capacity := heap.field("allocated_capacity").length()
		o.require(n <= capacity, "its length %d exceeds its capacity %d", n, capacity)
		return elements(pointer.target(), n)
	}
	buffer := storage.path("data_", "inlined")
	first := buffer.as(pointer.pointee(), 0)
	o.require(n == 0 || uint64(n) <= buffer.size()/first.stride(), "its %d elements do not fit in it", n)
	return value.SequenceFrom(first.Value, n)
}

// compressed returns the item of a CompressedTuple that has a wanted type. Each item lies in a base.
func compressed(tuple object, wanted func(*ctype.Type) bool) object {
	for _, base := range tuple.ancestors() {
		if def, err := base.Type.Definition(); err == nil && len(def.Fields) == 1 && wanted(def.Fields[0].Type) {
			return object{base.FieldOf(def.Fields[0]), tuple.checker}
		}
	}
	return tuple.unknownLayout()
}

func abseilMap(o object) value.View { return pairs(abseilTable(o), "first", "second") }
func abseilSet(o object) value.View { return abseilTable(o) }

// abseilTable presents a raw_hash_set. It has a control byte for each slot, whose top bit is clear if the slot is
// full. A slot holds an element, or in a node container a pointer to one.
func abseilTable(o object) value.Sequence {
	set, ok := o.ancestor("absl::container_internal::raw_hash_set")
	if !ok {
		set = o.unknownLayout()
	}
	common := set
	if !set.has("ctrl_") { // since the release of January 2023
		common = compressed(set.field("settings_"), func(t *ctype.Type) bool { return templateOf(t) == "absl::container_internal::CommonFields" })
	}
	n, capacity := tableSize(common)
	if n == 0 {
		return value.Indexed(0, nil) // the compiler may not have described its elements
	}
	o.require(capacity&(capacity+1) == 0 && n <= capacity, "it claims %d elements in %d slots", n, capacity)
	slot, ok := set.nested("slot_type")
	if !ok {
		slot = o.unknownLayout()
	}
	inNode := strings.HasPrefix(templateOf(o.Type), "absl::node_")
	element := payload{typ: slot.Type}
	if inNode {
		element.typ = slot.pointee()
	} else if templateOf(o.Type) == "absl::flat_hash_map" {
		element.typ = slot.field("value").Type
	}
	control, slots := tableArrays(common, slot, capacity)
	stride := slot.stride()
	elementAt := func(i uint64) (uint64, error) {
		if inNode {
			return o.link(slots + i*stride)
		}
		return slots + i*stride, nil
	}
	if capacity == 1 { // newer releases give such a table no control bytes
		return o.counted(func(yield func(uint64, error) bool) { yield(elementAt(0)) }, element, n)
	}
	const sentinel = 0xff
	first := o.at(o.Env().IntType(1, false), control)
	first.requireReadable(capacity + 1)
	o.require(first.as(first.Type, uint64(capacity)).number() == sentinel, "its control bytes do not end after %d slots", capacity)
	return o.counted(fullSlots(first, capacity, elementAt), element, n)
}

// tableSize reads the size and the capacity. Over the releases, ever more flags have moved into the size's low bits.
func tableSize(common object) (n, capacity int64) {
	var size object
	var shift uint64
	if packed, ok := common.find("inline_data_"); ok {
		stored := packed.field("capacity_internal_")
		size, capacity, shift = packed.field("data_"), stored.length(), 9
		if logarithmic := stored.BitSize() > 0 && stored.BitSize() <= 8; logarithmic {
			capacity = 1<<min(capacity, 62) - 1
		} else if common.path("heap_or_soo_", "heap").has("slot_array") {
			shift = 17
		}
		return shifted(size, packed, shift), capacity
	}
	size, ok := common.find("size_")
	owner := common
	switch {
	case !ok:
		size = compressed(common.field("compressed_tuple_"), value.IsInteger)
	case size.has("data_"):
		owner, size, shift = size, size.field("data_"), 17
	case !common.has("ctrl_") && !common.has("compressed_tuple_"):
		shift = 1
	}
	n = shifted(size, owner, shift)
	if n == 0 {
		return 0, 0 // one that was moved from has a mark for a capacity
	}
	return n, common.field("capacity_").length()
}

// shifted reads a size above some flags. It prefers the library's own constant, if the compiler has kept that.
func shifted(size, owner object, shift uint64) int64 {
	if constant, ok := owner.find("kSizeShift"); ok {
		shift = constant.number()
	}
	n := size.number() >> shift
	size.require(n <= maxLength, "it claims %d elements", n)
	return int64(min(n, maxLength))
}

// tableArrays returns the addresses of the control bytes and of the slots.
func tableArrays(common, slot object, capacity int64) (control, slots uint64) {
	union, ok := common.find("heap_or_soo_")
	if !ok {
		return common.field("ctrl_", "control_").number(), common.field("slots_").number()
	}
	// The small-object layout keeps a single element in place of the pointers.
	if capacity == 1 && slot.size() <= union.size() && !overAligned(slot.Type, uint64(common.Env().Arch.PointerSize), 0) {
		return 0, union.address()
	}
	address := func(pointer object) uint64 { return pointer.as(common.Env().SizeType(), 0).number() }
	heap := union.field("heap")
	control = address(heap.field("control"))
	if array, ok := heap.find("slot_array"); ok {
		return control, address(array)
	}
	// Since August 2026 the slots follow the control bytes, of which one group is there twice.
	switch {
	case capacity == 1:
		return control, control
	case common.Env().Arch.WideHashGroups:
		return control, control + uint64(capacity) + 16
	default:
		return control, control + uint64(capacity) + 8
	}
}

// overAligned reports whether a type needs more alignment than a word.
func overAligned(t *ctype.Type, word uint64, depth int) bool {
	t = t.Underlying()
	if t.Kind == ctype.Array {
		return overAligned(t.Elem, word, depth)
	}
	def, err := t.Definition()
	if !value.IsRecord(t) || err != nil || depth > maxHeight {
		return value.IsNumber(t) && t.Size > word
	}
	over := def.Align > word
	for _, base := range def.Bases {
		over = over || overAligned(base.Type, word, depth+1)
	}
	for _, field := range def.Fields {
		over = over || overAligned(field.Type, word, depth+1)
	}
	return over
}
