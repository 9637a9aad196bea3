// Package printers presents the types of the C++ and Rust standard libraries, and containers
// of Boost and Abseil, by their contents in place of their fields.
//
// A printer finds members by name, so offsets and element types come from
// the debug information. It skips a layout that it does not know, and checks the
// invariants of one that it does, so that a corrupt object gives an error.
package printers

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// A printer returns an object's view. Its result is used only if the object's checker has no error.
type printer func(object) value.View

// Builtin returns the printers that every session starts with.
func Builtin() []value.Printer { return []value.Printer{present} }

func present(v value.Value) (value.View, bool) {
	t := v.Type.Underlying()
	var chosen printer
	switch {
	case t.Rust:
		chosen = rustPrinter(t)
	case strings.HasPrefix(t.Name, ctype.LambdaPrefix):
		chosen = closure
	case t.Kind == ctype.Struct:
		chosen = cxxPrinters[templateOf(t)]
	}
	if chosen == nil {
		return nil, false
	}
	o := newObject(v)
	view := chosen(o)
	if o.damage != nil {
		view = value.Damaged{Err: o.damage}
	} else if o.unknown || view == nil {
		return nil, false
	}
	if o.facade {
		view = facadeOf(v, view)
	}
	return view, true
}

// keepingMembers returns a printer that changes only how a type shows. Expressions and scripts still reach
// its raw members first, also if it is damaged. Any printer for a type that once showed raw must be one.
func keepingMembers(p printer) printer {
	return func(o object) value.View {
		o.facade = true
		return p(o)
	}
}

func facadeOf(v value.Value, view value.View) value.View {
	switch view := view.(type) {
	case value.Sequence, value.Map:
		return view // these hide no members
	case value.Wrapper:
		view.Facade = true
		return view
	default:
		return value.Wrapper{Held: value.FromView(v.Env(), v.Type, view), Facade: true}
	}
}

// templateOf returns a class's name without its template arguments, or "" for a class
// within a template, such as std::map<K, V>::value_compare.
func templateOf(t *ctype.Type) string {
	name, arguments, isTemplate := strings.Cut(t.Underlying().Name, "<")
	if isTemplate && !strings.HasSuffix(arguments, ">") {
		return ""
	}
	// Under _GLIBCXX_DEBUG, a container in __debug derives from the usual one, which moves to __cxx1998.
	for _, namespace := range []string{"std::__debug::", "std::__cxx1998::", "std::__exception_ptr::"} {
		if bare, found := strings.CutPrefix(name, namespace); found {
			return "std::" + bare
		}
	}
	return name
}

// cxxPrinters is indexed by the name of a template.
var cxxPrinters = map[string]printer{
	"boost::thread_specific_ptr":                  threadSpecificPointer,
	"tbb::detail::d1::enumerable_thread_specific": enumerableThreadSpecific,

	"std::basic_string":       basicString,
	"std::basic_string_view":  stringView,
	"std::array":              array,
	"std::span":               span,
	"std::vector":             vector,
	"std::bitset":             bitset,
	"std::deque":              deque,
	"std::queue":              wrapperOf("c"),
	"std::stack":              wrapperOf("c"),
	"std::priority_queue":     wrapperOf("c"),
	"std::list":               list,
	"std::forward_list":       forwardList,
	"std::set":                orderedSet,
	"std::multiset":           orderedSet,
	"std::map":                orderedMap,
	"std::multimap":           orderedMap,
	"std::unordered_set":      unorderedSet,
	"std::unordered_multiset": unorderedSet,
	"std::unordered_map":      unorderedMap,
	"std::unordered_multimap": unorderedMap,
	"std::tuple":              tuple,
	"std::optional":           optional,
	"std::variant":            variant,
	"std::atomic":             atomic,
	"std::chrono::duration":   wrapperOf("__r", "__rep_"),
	"std::exception_ptr":      exceptionPointer,
	"std::reference_wrapper":  referenceWrapper,
	"std::unique_ptr":         uniquePointer,
	"std::shared_ptr":         sharedPointer,
	"std::weak_ptr":           weakPointer,
	"boost::intrusive::list":  intrusiveList,
	"boost::intrusive::slist": intrusiveList,

	"std::any":                            keepingMembers(anyValue),
	"std::function":                       keepingMembers(function),
	"std::filesystem::path":               keepingMembers(filesystemPath),
	"std::__fs::filesystem::path":         keepingMembers(filesystemPath),
	"absl::flat_hash_map":                 keepingMembers(abseilMap),
	"absl::node_hash_map":                 keepingMembers(abseilMap),
	"absl::flat_hash_set":                 keepingMembers(abseilSet),
	"absl::node_hash_set":                 keepingMembers(abseilSet),
	"absl::InlinedVector":                 keepingMembers(inlinedVector),
	"std::chrono::time_point":             keepingMembers(wrapperOf("__d", "__d_")),
	"boost::container::vector":            keepingMembers(boostVector),
	"boost::container::small_vector":      keepingMembers(boostVector),
	"boost::container::small_vector_base": keepingMembers(boostVector),
	"boost::intrusive::set":               keepingMembers(intrusiveSet),
	"boost::intrusive::multiset":          keepingMembers(intrusiveSet),
}

// wrapperOf presents an object as the first of the named members that it has.
func wrapperOf(names ...string) printer {
	return func(o object) value.View { return value.Wrapper{Held: o.field(names...).Value} }
}
