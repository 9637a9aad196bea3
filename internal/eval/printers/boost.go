package printers

import (
	"regexp"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// intrusiveList presents boost::intrusive::list and slist.
func intrusiveList(o object) value.View {
	impl := o.base(0)
	root := impl.path("data_", "root_plus_size_")
	n := int64(ctype.UnknownLen)
	if size, ok := root.find("size_"); ok {
		n = size.length()
	}
	element := hookPayload(impl.at(impl.argument(0).Type, 0))
	head := root.field("m_header", "header_holder_")
	if head.has("prev_") {
		return circularChain(head, "next_").linkedBack(head.offsetOf("prev_")).sequence(element, n)
	}
	const linear = 1 // among slist_impl's flags: the last node points to nothing
	if impl.argument(2).Value&linear != 0 {
		return linearChain(head, "next_").sequence(element, n)
	}
	return circularChain(head, "next_").sequence(element, n)
}

// intrusiveSet presents boost::intrusive::set and multiset. The parent of the tree's header is its root.
func intrusiveSet(o object) value.View {
	impl := o.base(0)
	n := int64(ctype.UnknownLen)
	if holder, ok := impl.ancestor("boost::intrusive::detail::size_holder"); ok && holder.has("size_") {
		n = holder.field("size_").length()
	}
	head := impl.path("holder", "root")
	t := binaryTree{
		checker: o.checker, head: head.address(), size: n,
		left: head.offsetOf("left_"), right: head.offsetOf("right_"), parent: head.offsetOf("parent_"),
		element: hookPayload(impl.at(impl.argument(0).Type, 0)),
	}
	if !head.has("color_") {
		t.colorBit = 1 // optimize_size<true>
	}
	t.root = head.field("parent_").number() &^ t.colorBit
	return t.sequence()
}

// boostVector presents boost::container::vector, and small_vector, which derives from it.
func boostVector(o object) value.View {
	holder := o.field("m_holder")
	n, capacity := holder.field("m_size").length(), holder.field("m_capacity").length()
	o.require(n <= capacity, "its length %d exceeds its capacity %d", n, capacity)
	return elements(holder.field("m_start").target(), n)
}

// hookPayload returns the element's type and its offset from the hook, from a container's value traits.
func hookPayload(traits object) payload {
	element := traits.at(traits.argument(0).Type, 0)
	switch templateOf(traits.Type) {
	case "boost::intrusive::bhtraits":
		return payload{element.Type, -baseHook(element, traits.argument(1).Type, traits.argument(3).Type)}
	case "boost::intrusive::mhtraits":
		return payload{element.Type, -memberHook(element, traits)}
	default:
		return payload{typ: traits.unknownLayout().Type}
	}
}

// baseHook returns the offset of the base that has a container's kind of node, and its tag.
func baseHook(element object, nodeTraits, tag *ctype.Type) uint64 {
	hooks := slices.DeleteFunc(element.ancestors(), func(base object) bool {
		return templateOf(base.Type) != "boost::intrusive::generic_hook" ||
			!value.SameType(base.argument(1).Type, nodeTraits) || !value.SameType(base.argument(2).Type, tag)
	})
	if len(hooks) != 1 {
		return element.unknownLayout().size()
	}
	return hooks[0].address()
}

// memberPointer matches the last argument of mhtraits<Task, Hook, &Task::hook>.
var memberPointer = regexp.MustCompile(`&.*::(\w+)\)? ?>$`)

// memberHook returns the offset of a member hook. It takes the member's name from the traits'
// name, since gcc gives no value for an argument that points to a member.
func memberHook(element, traits object) uint64 {
	if match := memberPointer.FindStringSubmatch(traits.Type.Underlying().Name); match != nil {
		return element.offsetOf(match[1])
	}
	if argument := traits.argument(2); argument.Value > 0 {
		return uint64(argument.Value)
	}
	return element.unknownLayout().size()
}
