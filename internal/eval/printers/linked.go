package printers

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

func list(o object) value.View {
	impl, ok := o.find("_M_impl")
	if !ok {
		head := o.field("__end_")
		links := circularChain(head, "__next_").linkedBack(head.offsetOf("__prev_"))
		return links.sequence(o.node("std::__list_node").payload(), o.field("__size_", "__size_alloc_").length())
	}
	head, n := impl.field("_M_node"), int64(ctype.UnknownLen)
	if size, ok := head.find("_M_size"); ok { // the old ABI has none
		n = size.length()
	}
	return circularChain(head, "_M_next").linkedBack(head.offsetOf("_M_prev")).sequence(impl.node("std::_List_node").payload(), n)
}

func forwardList(o object) value.View {
	if impl, ok := o.find("_M_impl"); ok {
		return linearChain(impl.field("_M_head"), "_M_next").sequence(impl.node("std::_Fwd_list_node").payload(), ctype.UnknownLen)
	}
	return linearChain(o.field("__before_begin_"), "__next_").sequence(o.node("std::__forward_list_node").payload(), ctype.UnknownLen)
}

func orderedSet(o object) value.View   { return tree(o) }
func orderedMap(o object) value.View   { return pairs(tree(o), "first", "second") }
func unorderedSet(o object) value.View { return hashTable(o) }
func unorderedMap(o object) value.View { return pairs(hashTable(o), "first", "second") }

// hashTable walks the one chain in which both libraries keep the nodes of all buckets.
func hashTable(o object) value.Sequence {
	if table, ok := o.find("_M_h"); ok {
		element := table.node("std::__detail::_Hash_node").payload()
		return linearChain(table.field("_M_before_begin"), "_M_nxt").sequence(element, table.field("_M_element_count").length())
	}
	table := o.field("__table_")
	element := table.node("std::__hash_node").payload()
	return linearChain(table.field("__first_node_", "__p1_"), "__next_").sequence(element, table.field("__size_", "__p2_").length())
}

func tree(o object) value.Sequence {
	var head, root, size, node object
	if t, ok := o.find("_M_t"); ok {
		impl := t.field("_M_impl")
		head, size, node = impl.field("_M_header"), impl.field("_M_node_count"), impl.node("std::_Rb_tree_node")
		root = head.field("_M_parent")
	} else {
		t := o.field("__tree_")
		head, size, node = t.field("__end_node_", "__pair1_"), t.field("__size_", "__pair3_"), t.node("std::__tree_node")
		root = head.field("__left_")
	}
	links := treeLinks{
		checker: o.checker,
		left:    node.offsetOf("_M_left", "__left_"), right: node.offsetOf("_M_right", "__right_"), parent: node.offsetOf("_M_parent", "__parent_"),
	}
	top, above, n := root.number(), head.address(), size.length()
	o.require((n == 0) == (top == 0), "its size %d contradicts its root", n)
	inOrder := func(yield func(uint64, error) bool) {
		walk := links
		if n > longWalk {
			walk.checker = o.cached()
		}
		walk.visit(top, above, 0, yield)
	}
	return o.counted(inOrder, node.payload(), n)
}

// treeLinks holds the offsets of the links in a binary tree's node.
type treeLinks struct {
	*checker
	left, right, parent uint64
}

// maxHeight is that of a red-black tree with more nodes than there are addresses.
const maxHeight = 128

// visit yields a subtree's nodes in order, and reports whether the walk goes on.
func (t treeLinks) visit(node, parent uint64, depth int, yield func(uint64, error) bool) bool {
	if node == 0 {
		return true
	}
	left, right, err := t.children(node, parent, depth)
	if err != nil {
		yield(0, err)
		return false
	}
	return t.visit(left, node, depth+1, yield) && yield(node, nil) && t.visit(right, node, depth+1, yield)
}

func (t treeLinks) children(node, parent uint64, depth int) (left, right uint64, err error) {
	if err := t.checkBackLink(node, t.parent, parent); err != nil {
		return 0, 0, err
	}
	left, err = t.link(node + t.left)
	if err != nil {
		return 0, 0, err
	}
	right, err = t.link(node + t.right)
	if err == nil && (depth > maxHeight || left == right && left != 0) {
		err = t.damaged("its links do not form a balanced tree at %#x", node)
	}
	return left, right, err
}
