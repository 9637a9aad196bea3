package printers

import (
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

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
