package printers

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

func rustPrinter(t *ctype.Type) printer {
	if t.Kind == ctype.Pointer && strings.HasPrefix(t.Name, "&") {
		return func(o object) value.View { return value.Wrapper{Held: o.target().Value, PointerLike: true} }
	}
	if !value.IsRecord(t) {
		return nil
	}
	switch template := templateOf(t); template {
	case "core::option::Option":
		return option
	case "core::cell::Cell", "core::cell::RefCell", "core::cell::UnsafeCell", "core::mem::manually_drop::ManuallyDrop":
		return wrapperOf("value")
	case "core::cell::once::OnceCell":
		return wrapperOf("inner")
	case "core::mem::maybe_dangling::MaybeDangling", "core::pin::Pin", "core::ptr::non_null::NonNull":
		return wrapperOf("__0", "pointer", "__pointer")
	case "std::sync::poison::mutex::Mutex", "std::sync::poison::rwlock::RwLock", "std::sync::mutex::Mutex", "std::sync::rwlock::RwLock":
		return wrapperOf("data")
	case "alloc::rc::Rc", "alloc::sync::Arc":
		return refCounted
	case "alloc::string::String":
		return func(o object) value.View { return text(vecItems(o.field("vec"))) }
	case "alloc::vec::Vec":
		return func(o object) value.View { return elements(vecItems(o)) }
	case "alloc::collections::vec_deque::VecDeque":
		return vecDeque
	case "std::collections::hash::map::HashMap":
		return func(o object) value.View { return pairs(swissTable(o.path("base", "table")), "__0", "__1") }
	case "std::collections::hash::set::HashSet":
		return hashSet
	case "alloc::collections::btree::map::BTreeMap":
		return keepingMembers(func(o object) value.View { return bTreeMap(o) })
	case "alloc::collections::btree::set::BTreeSet":
		return keepingMembers(func(o object) value.View { return keysOf(bTreeMap(o.field("map"))) })
	case "std::path::PathBuf":
		return keepingMembers(func(o object) value.View { return text(vecItems(o.path("inner", "inner", "inner"))) })
	case "std::ffi::os_str::OsString":
		return keepingMembers(func(o object) value.View { return text(vecItems(o.path("inner", "inner"))) })
	case "&std::path::Path", "&std::ffi::os_str::OsStr":
		return keepingMembers(func(o object) value.View {
			return text(o.at(o.Env().IntType(1, false), o.field("data_ptr").number()), o.field("length").length())
		})
	default:
		if strings.HasPrefix(template, "core::sync::atomic::Atomic") {
			return rustAtomic
		}
		return rustStruct
	}
}

// rustStruct presents what the language itself defines: enums, tuples and slices.
func rustStruct(o object) value.View {
	def, name := o.definition(), o.Type.Underlying().Name
	switch {
	case def.Variants != nil:
		name, fields := o.variant()
		return record(name, fields)
	case len(def.Fields) > 0 && def.Fields[0].Name == "__0":
		return record("", o)
	case len(def.Fields) == 2 && def.Fields[0].Name == "data_ptr" && isFatPointer(name):
		return slice(name, o.field("data_ptr").target(), o.field("length").length())
	case len(def.Fields) == 2 && def.Fields[0].Name == "pointer" && def.Fields[1].Name == "vtable":
		return keepingMembers(traitObject)(o)
	default:
		return nil
	}
}

func isFatPointer(name string) bool {
	return strings.HasPrefix(name, "&") || strings.HasPrefix(name, "alloc::boxed::Box<")
}

// slice presents what a pointer of the named type holds, if that is a str or a slice. A struct
// that ends in one has a length too, but is only one object.
func slice(pointer string, first object, n int64) value.View {
	target, borrowed := strings.CutPrefix(pointer, "&")
	if !borrowed {
		_, target, _ = strings.Cut(pointer, "<")
	}
	target = strings.TrimPrefix(target, "mut ")
	switch {
	case target == "str" || strings.HasPrefix(target, "str,"):
		return text(first, n)
	case strings.HasPrefix(target, "["):
		return elements(first, n)
	default:
		return nil
	}
}

// variant returns the name and the fields of the case that an enum holds.
func (o object) variant() (string, object) {
	if o.definition().Variants == nil {
		return "", o.unknownLayout()
	}
	members, err := o.Members()
	if err != nil {
		o.fail(err)
		return "", o.unknownLayout()
	}
	return members[0].Name, object{members[0].Value, o.checker}
}

// record presents a struct's fields, without the underscores before those of a tuple.
func record(variant string, o object) value.View {
	view := value.Record{Variant: variant}
	for _, field := range o.definition().Fields {
		name := field.Name
		if number := strings.TrimPrefix(name, "__"); strings.Trim(number, "0123456789") == "" {
			name = number
		}
		view.Fields = append(view.Fields, value.Member{Name: name, Value: o.FieldOf(field)})
	}
	return view
}

func option(o object) value.View {
	name, fields := o.variant()
	if name == "None" {
		return value.Wrapper{Empty: name}
	}
	return value.Wrapper{Held: fields.field("__0").Value, Case: value.Case{Name: name}}
}

func rustAtomic(o object) value.View {
	held := o.field("v", "p").field("value")
	if aligned, ok := held.find("__0"); ok {
		held = aligned
	}
	if name := o.Type.Underlying().Name; strings.HasSuffix(name, "AtomicBool") || strings.HasSuffix(name, "Atomic<bool>") {
		held = held.as(value.BoolType(), 0) // it is stored as a u8
	}
	return value.Wrapper{Held: held.Value}
}

// refCounted presents an Rc or Arc as a pointer to the value behind its counts.
func refCounted(o object) value.View {
	pointer := o.path("ptr", "pointer")
	if data, fat := pointer.find("data_ptr"); fat {
		return slice(o.Type.Underlying().Name, data.target().field("value", "data"), pointer.field("length").length())
	}
	if pointer.has("vtable") {
		return keepingMembers(countedTraitObject)(pointer)
	}
	held := pointer.target().field("value", "data")
	return value.SmartPointer{Pointer: value.PointerTo(o.Env(), held.Type, held.address())}
}

// AsDeclared returns the variable that Rust's thread_local! declares, given the static in
// which the macro keeps it together with its state. Any other value is returned as it is.
func AsDeclared(storage value.Value) value.Value {
	template := templateOf(storage.Type)
	lazy := template == "std::sys::thread_local::native::lazy::Storage"
	if !lazy && template != "std::sys::thread_local::native::eager::Storage" {
		return storage
	}
	o := newObject(storage)
	declared := o.argument(0).Type
	state, held := storageState(o)
	switch {
	case o.unknown:
		return storage
	case o.damage != nil:
		return value.Unavailable(o.Env(), declared, o.damage)
	case o.Env().AssumeInitialized && held.Type != storage.Type:
		return held.Part(declared, 0)
	case state == "Destroyed":
		return value.Absent(o.Env(), declared, value.Destroyed, "dropped",
			fault.NotAllocated.Errorf("this thread is ending, and has destroyed its copy"))
	case lazy && state != "Alive":
		return value.Absent(o.Env(), declared, value.NotConstructed, "not initialised",
			fault.NotAllocated.Errorf("this thread has not initialised its copy; it does so on first use"))
	default:
		return held.Part(declared, 0)
	}
}

// storageState returns the name of a storage's state, and the place of its value.
func storageState(o object) (string, object) {
	state := o.path("state", "value")
	if inner, ok := state.find("value"); ok { // a Cell holds an UnsafeCell
		state = inner
	}
	def := state.definition()
	if def.Variants == nil {
		n := state.number()
		for _, enumerator := range def.Enumerators {
			if uint64(enumerator.Value) == n {
				return enumerator.Name, o.field("val", "value")
			}
		}
		o.require(false, "its state is %d", n)
		return "", o
	}
	name, fields := state.variant()
	if held, ok := o.find("value"); ok {
		return name, held
	}
	if name == "Alive" { // older versions keep the value in the state
		return name, fields.field("__0")
	}
	return name, o
}
