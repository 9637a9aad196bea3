// Package printers presents the types of the C++ and Rust standard libraries, and Boost's
// intrusive lists, as people think of them.
//
// A presenter finds its way by the names of members, so offsets and element types come from
// the debug information. It declines a layout that it does not know, and checks the
// invariants of one that it does, so that damage ends in a message.
package printers

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// A presenter returns an object's view. Its result counts only if the object's probe met no trouble.
type presenter func(object) value.View

// Builtin returns the printers that every session starts with.
func Builtin() []value.Printer { return []value.Printer{present} }

func present(v value.Value) (value.View, bool) {
	t := v.Type.Underlying()
	var chosen presenter
	switch {
	case t.Rust:
		chosen = rustPresenter(t)
	case t.Kind == ctype.Struct:
		chosen = cxxPresenter(templateOf(t))
	}
	if chosen == nil {
		return nil, false
	}
	o := examine(v)
	view := chosen(o)
	if o.damage != nil {
		return value.Damaged{Err: o.damage}, true
	}
	return view, !o.unknown && view != nil
}

// templateOf returns a class's name without its template arguments, or "" for a class
// within a template, such as std::map<K, V>::value_compare.
func templateOf(t *ctype.Type) string {
	name, arguments, isTemplate := strings.Cut(t.Underlying().Name, "<")
	if isTemplate && !strings.HasSuffix(arguments, ">") {
		return ""
	}
	return name
}

func cxxPresenter(template string) presenter {
	switch template {
	case "std::basic_string":
		return basicString
	case "std::basic_string_view":
		return stringView
	case "std::array":
		return array
	case "std::span":
		return span
	case "std::vector":
		return vector
	case "std::bitset":
		return bitset
	case "std::deque":
		return deque
	case "std::queue", "std::stack", "std::priority_queue":
		return wrapping("c")
	case "std::list":
		return list
	case "std::forward_list":
		return forwardList
	case "std::set", "std::multiset":
		return func(o object) value.View { return tree(o) }
	case "std::map", "std::multimap":
		return func(o object) value.View { return pairs(tree(o), "first", "second") }
	case "std::unordered_set", "std::unordered_multiset":
		return func(o object) value.View { return hashTable(o) }
	case "std::unordered_map", "std::unordered_multimap":
		return func(o object) value.View { return pairs(hashTable(o), "first", "second") }
	case "std::tuple":
		return tuple
	case "std::optional":
		return optional
	case "std::variant":
		return variant
	case "std::atomic":
		return atomic
	case "std::chrono::duration":
		return wrapping("__r", "__rep_")
	case "std::reference_wrapper":
		return referenceWrapper
	case "std::unique_ptr":
		return uniquePointer
	case "std::shared_ptr":
		return sharedPointer
	case "std::weak_ptr":
		return weakPointer
	case "boost::intrusive::list", "boost::intrusive::slist":
		return intrusiveList
	default:
		return nil
	}
}

// wrapping presents an object as the first of the named members that it has.
func wrapping(names ...string) presenter {
	return func(o object) value.View { return value.Wrapper{Held: o.field(names...).Value} }
}
