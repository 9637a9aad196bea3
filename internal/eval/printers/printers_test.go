package printers_test

import (
	"testing"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
)

// The layouts that printers know are tested on real programs, in internal/test/e2e/values.

// impostor returns an object that has a library type's name, and nothing else of it.
func impostor(name string, rust bool) value.Value {
	env := &value.Env{Arch: &machine.Arch{PointerSize: 8}, Printers: printers.Builtin()}
	def := &ctype.Definition{Size: 8, Fields: []ctype.Field{{Name: "other", Type: env.SizeType()}}}
	t := &ctype.Type{Kind: ctype.Struct, Name: name, Size: 8, Rust: rust, Define: func() (*ctype.Definition, error) { return def, nil }}
	return value.FromBytes(env, t, make([]byte, 8))
}

func TestUnknownLayoutsAreDeclined(t *testing.T) {
	for rust, templates := range map[bool][]string{
		false: {
			"std::basic_string", "std::basic_string_view", "std::array", "std::span", "std::vector", "std::bitset", "std::deque",
			"std::queue", "std::list", "std::forward_list", "std::set", "std::map", "std::unordered_set", "std::unordered_map",
			"std::tuple", "std::optional", "std::variant", "std::atomic", "std::chrono::duration", "std::reference_wrapper",
			"std::unique_ptr", "std::shared_ptr", "std::weak_ptr", "boost::intrusive::list",
		},
		true: {
			"core::option::Option", "core::cell::Cell", "alloc::rc::Rc", "alloc::vec::Vec", "core::sync::atomic::Atomic",
			"alloc::collections::vec_deque::VecDeque", "std::collections::hash::map::HashMap", "std::collections::hash::set::HashSet",
			"std::sys::thread_local::native::lazy::Storage",
		},
	} {
		for _, template := range templates {
			if view := printers.AsDeclared(impostor(template+"<T>", rust)).View(); view != nil {
				t.Errorf("%s of an unknown layout is presented as %#v", template, view)
			}
		}
	}
}

func BenchmarkOrdinaryStruct(b *testing.B) {
	v := impostor("seastar::sharded<replica::database>", false)
	b.ReportAllocs()
	for b.Loop() {
		v.View()
	}
}
