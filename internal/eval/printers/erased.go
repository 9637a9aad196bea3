package printers

import (
	"errors"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// The types here hide the type of what they hold. The code that they point to tells it. If that has no debug
// information, or was folded with other code, they show their raw fields.

// erased presents a value under the name of its type.
func erased(held object) value.Wrapper {
	return value.Wrapper{Held: held.Value, Case: value.Case{Name: held.Type.String(), Erased: true}}
}

// typeBehind returns a dummy object of the type that a function finds for a pointer's target.
func typeBehind(pointer object, find func(uint64) (*ctype.Type, error)) object {
	address := pointer.number()
	if find == nil || !pointer.ok() {
		return pointer.unknownLayout()
	}
	t, err := find(address)
	if errors.Is(err, fault.Interrupted) {
		pointer.fail(err)
	}
	if t == nil {
		return pointer.unknownLayout()
	}
	return pointer.at(t, 0)
}

// stored returns an object that lies either in some storage, or where the storage's first word points.
func stored(storage object, t *ctype.Type, inline bool) object {
	if inline {
		return storage.as(t, 0)
	}
	return storage.at(t, storage.as(storage.Env().SizeType(), 0).number())
}

func anyValue(o object) value.View {
	function := o.field("_M_manager", "__h_", "__h")
	if function.number() == 0 {
		return value.Wrapper{Empty: "empty"}
	}
	manager, storage := typeBehind(function, o.Env().ClassOfFunction), o.field("_M_storage", "__s_", "__s")
	switch templateOf(manager.Type) {
	case "std::any::_Manager_internal", "std::__any_imp::_SmallHandler":
		return erased(stored(storage, manager.argument(0).Type, true))
	case "std::any::_Manager_external", "std::__any_imp::_LargeHandler":
		return erased(stored(storage, manager.argument(0).Type, false))
	default:
		return nil
	}
}

// function presents a std::function as what it calls.
func function(o object) value.View {
	pointer, isLibstdcxx := o.find("_M_manager")
	read := libstdcxxCallable
	if !isLibstdcxx {
		pointer, read = o.path("__f_", "__f_"), libcxxCallable
	}
	if pointer.number() == 0 {
		return value.Wrapper{Empty: "empty"}
	}
	callable := read(o)
	if callable.Kind() == ctype.Pointer {
		return value.Wrapper{Held: callable.Value} // it shows its function's name
	}
	return erased(callable)
}

func libstdcxxCallable(o object) object {
	manager := typeBehind(o.field("_M_manager"), o.Env().ClassOfFunction)
	base, ok := manager.ancestor("std::_Function_base::_Base_manager")
	if !ok {
		return o.unknownLayout()
	}
	storage, t := o.field("_M_functor"), base.argument(0).Type
	return stored(storage, t, storedLocally(base, t, storage))
}

// storedLocally depends on whether a callable is trivially copyable, which only its manager's class tells.
func storedLocally(manager object, callable *ctype.Type, storage object) bool {
	if flag, ok := manager.find("__stored_locally"); ok {
		return flag.number() != 0
	}
	if choice, ok := manager.nested("_Local_storage"); ok {
		return choice.argument(1).Value != 0
	}
	if !value.IsRecord(callable) || manager.at(callable, 0).size() > storage.size() {
		return !value.IsRecord(callable)
	}
	manager.unknownLayout()
	return false
}

func libcxxCallable(o object) object {
	whole, err := o.path("__f_", "__f_").target().Dynamic()
	if errors.Is(err, fault.Interrupted) {
		o.fail(err)
	}
	if err != nil || templateOf(whole.Type) != "std::__function::__func" {
		return o.unknownLayout()
	}
	// Older versions wrap the callable, together with an allocator.
	holder := object{whole, o.checker}
	return holder.field("__func_", "__f_").as(holder.argument(0).Type, 0)
}

// traitObject presents a reference, Box or raw pointer to a dyn Trait.
func traitObject(o object) value.View {
	pointer := o.field("pointer")
	if !isDyn(pointer.pointee()) {
		return nil // a struct that ends in one
	}
	t, _ := implementer(o.field("vtable"))
	if strings.HasPrefix(o.Type.Underlying().Name, "&") {
		view := erased(o.at(t, pointer.number()))
		view.PointerLike = true
		return view
	}
	return value.SmartPointer{Pointer: value.PointerTo(o.Env(), t, pointer.number()), Erased: true}
}

// countedTraitObject presents the pointer in an Rc or Arc of a dyn Trait. The value follows two counts.
func countedTraitObject(fat object) value.View {
	inner := fat.field("pointer").target()
	if !isDyn(inner.field("value", "data").Type) {
		return nil
	}
	t, align := implementer(fat.field("vtable"))
	offset := max(2*uint64(fat.Env().Arch.PointerSize), align)
	return value.SmartPointer{Pointer: value.PointerTo(fat.Env(), t, inner.address()+offset), Erased: true}
}

func isDyn(t *ctype.Type) bool {
	return strings.HasPrefix(strings.TrimPrefix(t.Underlying().Name, "("), "dyn ")
}

// implementer returns the type that a vtable is for. The vtable's second and third words are its size and alignment.
func implementer(vtable object) (t *ctype.Type, align uint64) {
	found, word := typeBehind(vtable, vtable.Env().Implementer), vtable.Env().SizeType()
	if vtable.at(word, vtable.number()+word.Size).number() != found.size() {
		vtable.unknownLayout()
	}
	return found.Type, vtable.at(word, vtable.number()+2*word.Size).number()
}
