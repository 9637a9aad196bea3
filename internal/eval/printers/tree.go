package printers

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// A binaryTree is a balanced search tree whose nodes link to their parents.
type binaryTree struct {
	*checker
	root uint64
	head uint64 // what the root has for a parent
	size int64  // or ctype.UnknownLen

	left, right, parent uint64 // the offsets of the links in a node
	colorBit            uint64 // in the link to the parent, if the node's color is kept there
	element             payload
}

func orderedSet(o object) value.View { return treeOf(o).sequence() }

func orderedMap(o object) value.View {
	t := treeOf(o)
	m := pairs(t.sequence(), "first", "second")
	m.Search = func(key value.Key) (*value.Entry, bool) {
		const comparator = 2
		switch {
		case hasStandard(o.Type, comparator, "std::less"):
			return t.search(key, 1)
		case hasStandard(o.Type, comparator, "std::greater"):
			return t.search(key, -1)
		default:
			return nil, false
		}
	}
	return m
}

// treeOf returns the tree of a standard map or set.
func treeOf(o object) binaryTree {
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
	return binaryTree{
		checker: o.checker, root: root.number(), head: head.address(), size: size.length(), element: node.payload(),
		left: node.offsetOf("_M_left", "__left_"), right: node.offsetOf("_M_right", "__right_"), parent: node.offsetOf("_M_parent", "__parent_"),
	}
}

// sequence presents the elements in order.
func (t binaryTree) sequence() value.Sequence {
	t.require(t.size == ctype.UnknownLen || (t.size == 0) == (t.root == 0), "its size %d contradicts its root", t.size)
	inOrder := func(yield func(uint64, error) bool) {
		walk := t
		if t.size > longWalk || t.size == ctype.UnknownLen {
			walk.checker = t.cached()
		}
		walk.visit(t.root, t.head, 0, yield)
	}
	return t.counted(inOrder, t.element, t.size)
}

// search descends to the first entry with a key. The direction is 1 if keys ascend, and -1 if they descend.
func (t binaryTree) search(key value.Key, direction int) (found *value.Entry, ok bool) {
	wanted, ok := probeFor(t.element.entry(t.whole.Env(), 0).Key, key)
	if !ok {
		return nil, false
	}
	for node, parent, depth := t.root, t.head, 0; node != 0; depth++ {
		left, right, err := t.children(node, parent, depth)
		entry := t.element.entry(t.whole.Env(), node)
		order, ok := wanted.compare(entry.Key)
		if err != nil || !ok {
			return nil, false
		}
		if order == 0 {
			found = &entry
		}
		node, parent = left, node
		if order*direction > 0 {
			node = right
		}
	}
	return found, found != nil || wanted.standard
}

// maxHeight is that of a red-black tree with more nodes than there are addresses.
const maxHeight = 128

// visit yields a subtree's nodes in order, and reports whether the walk goes on.
func (t binaryTree) visit(node, parent uint64, depth int, yield func(uint64, error) bool) bool {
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

func (t binaryTree) children(node, parent uint64, depth int) (left, right uint64, err error) {
	if err := t.checkBackLink(node, t.parent, parent, t.colorBit); err != nil {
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
