package printers

import (
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

func tuple(o object) value.View {
	var record value.Record
	for i, item := range tupleItems(o) {
		record.Fields = append(record.Fields, value.Member{Name: strconv.Itoa(i), Value: item.Value})
	}
	if len(record.Fields) == 0 {
		return nil
	}
	return record
}

// tupleItems collects the elements, each of which lies in a base class that has its index as a template argument.
func tupleItems(o object) []object {
	if impl, ok := o.find("__base_"); ok {
		o = impl
	}
	var leaves []object
	holders := []object{o}
	for next := 0; next < min(len(holders), maxParts); next++ {
		for i := range holders[next].definition().Bases {
			switch base := holders[next].base(i); templateOf(base.Type) {
			case "std::_Tuple_impl":
				holders = append(holders, base)
			case "std::_Head_base", "std::__tuple_leaf":
				leaves = append(leaves, base)
			}
		}
	}
	slices.SortFunc(leaves, func(a, b object) int { return int(a.argument(0).Value - b.argument(0).Value) })
	items := make([]object, len(leaves))
	for i, leaf := range leaves {
		if fields := leaf.definition().Fields; len(fields) == 1 {
			items[i] = object{leaf.FieldOf(fields[0]), o.checker}
		} else {
			items[i] = leaf.base(0) // an empty class is a base, so that it takes no room
		}
	}
	return items
}

func optional(o object) value.View {
	var held object
	if outer, ok := o.find("_M_payload"); ok {
		o, held = outer, outer.field("_M_payload")
		// Since gcc 9 the value lies in a union of a named type.
		if !outer.has("_M_empty") {
			held = held.field("_M_value")
		}
	} else {
		held = o.field("__val_")
	}
	engaged := o.field("_M_engaged", "__engaged_").number()
	o.require(engaged <= 1, "its flag is %d", engaged)
	if engaged == 0 {
		return value.Wrapper{Empty: "nullopt"}
	}
	return value.Wrapper{Held: held.Value, PointerLike: true, Case: value.Case{Name: "optional"}}
}

func atomic(o object) value.View {
	if inner, ok := o.find("_M_base", "_M_b", "__a_"); ok {
		o = inner
	}
	return value.Wrapper{Held: o.field("_M_i", "_M_p", "_M_fp", "__a_value").Value}
}

func referenceWrapper(o object) value.View {
	target := o.field("_M_data", "__f_").target()
	if target.address() == 0 && o.unconstructed() {
		return value.Wrapper{Empty: "unbound"}
	}
	return value.Wrapper{Held: target.Value}
}

// smartPointer does not handle the class-like pointers that a deleter or allocator can choose.
func smartPointer(pointer object) value.View {
	pointer.pointee()
	return value.SmartPointer{Pointer: pointer.Value}
}

func uniquePointer(o object) value.View {
	impl, ok := o.find("_M_t")
	if !ok {
		return smartPointer(o.field("__ptr_"))
	}
	if items := tupleItems(impl.field("_M_t")); len(items) > 0 {
		return smartPointer(items[0])
	}
	return nil
}

func sharedPointer(o object) value.View { return smartPointer(o.field("_M_ptr", "__ptr_")) }

// weakPointer hides a pointer whose object is gone.
func weakPointer(o object) value.View {
	if count, counted := owners(o); counted && count == 0 {
		return value.Wrapper{Empty: "expired"}
	}
	return sharedPointer(o)
}

// owners reads the count of a shared_ptr or weak_ptr, if it has a control block. The count follows the
// block's vtable pointer; that is ABI, and clang leaves the class to the library to describe.
func owners(o object) (count int64, counted bool) {
	env := o.Env()
	word := uint64(env.Arch.PointerSize)
	var block, bias uint64
	size := uint64(4) // of the count
	if holder, ok := o.find("_M_refcount"); ok {
		block = holder.field("_M_pi").number()
	} else {
		block, size, bias = o.field("__cntrl_").number(), word, 1 // libc++ counts from -1
	}
	if block == 0 {
		return 0, false
	}
	count = int64(o.at(env.IntType(size, true), block+word).number() + bias)
	o.require(count >= 0, "its object has %d owners", count)
	return count, true
}

// UseCount returns what use_count() gives for a std::shared_ptr or weak_ptr.
func UseCount(v value.Value) (int64, error) {
	o := newObject(v)
	count, _ := owners(o)
	if o.unknown {
		return 0, fault.Unsupported.Errorf("tlv answers use_count() for std::shared_ptr and weak_ptr, not for %s", v.Type)
	}
	return count, o.damage
}

func filesystemPath(o object) value.View { return basicString(o.field("_M_pathname", "__pn_")) }
