package printers

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// A bTree is Rust's BTreeMap. All its leaves are at one depth. An inner node is a leaf followed by links, one more than its keys.
type bTree struct {
	*checker
	root   uint64
	height int64

	key, mapped  *ctype.Type
	count        *ctype.Type
	capacity     uint64
	keys, values payloadArray

	parentAt, countAt, linksAt uint64 // offsets in a node
}

// A payloadArray is the place of an array in a node, and the size of an element.
type payloadArray struct{ offset, stride uint64 }

func bTreeMap(o object) value.Map {
	n := o.field("length").length()
	state, root := o.field("root").variant()
	if state != "Some" {
		o.require(n == 0, "its length is %d, but it has no root", n)
		return value.Map{All: func(func(value.Entry, error) bool) {}}
	}
	root = root.field("__0")
	pointer := root.path("node", "pointer")
	leaf := o.at(pointer.pointee(), 0)
	t := bTree{
		checker: o.checker, root: pointer.number(), height: root.field("height").length(),
		key: o.argument(0).Type, mapped: o.argument(1).Type, count: leaf.field("len").Type,
		capacity: uint64(leaf.field("keys").Type.Underlying().Len),
		parentAt: leaf.offsetOf("parent"), countAt: leaf.offsetOf("len"), linksAt: leaf.size(),
	}
	t.keys = payloadArray{leaf.offsetOf("keys"), o.at(t.key, 0).size()}
	t.values = payloadArray{leaf.offsetOf("vals"), o.at(t.mapped, 0).size()}
	o.require(t.height <= maxHeight, "it claims a height of %d", t.height)
	return value.Map{Len: n, Search: t.search, All: func(yield func(value.Entry, error) bool) {
		walk, seen := t, int64(0)
		if n > longWalk {
			walk.checker = t.cached()
		}
		whole := walk.visit(t.root, 0, t.height, func(node, i uint64, err error) bool {
			seen++
			if err == nil && seen > n {
				err = t.damaged("it has more elements than its size, %d", n)
			}
			return yield(t.entry(node, i), err) && err == nil
		})
		if whole && seen < n {
			yield(value.Entry{}, t.damaged("it has %d elements, but its size is %d", seen, n))
		}
	}}
}

func (t bTree) entry(node, i uint64) value.Entry {
	env := t.whole.Env()
	return value.Entry{
		Key:   value.At(env, t.key, node+t.keys.offset+i*t.keys.stride),
		Value: value.At(env, t.mapped, node+t.values.offset+i*t.values.stride),
	}
}

// keysIn checks a node, and returns the number of its keys.
func (t bTree) keysIn(node, parent uint64) (uint64, error) {
	if err := t.checkBackLink(node, t.parentAt, parent, 0); err != nil {
		return 0, err
	}
	n, err := value.At(t.whole.Env(), t.count, node+t.countAt).Uint()
	if err == nil && (n > t.capacity || n == 0 && parent != 0) {
		err = t.damaged("the node at %#x claims %d keys", node, n)
	}
	return n, err
}

func (t bTree) child(node, i uint64) (uint64, error) {
	return t.link(node + t.linksAt + i*uint64(t.whole.Env().Arch.PointerSize))
}

// visit yields the places of a subtree's entries in order, and reports whether the walk goes on.
func (t bTree) visit(node, parent uint64, height int64, yield func(node, i uint64, err error) bool) bool {
	n, err := t.keysIn(node, parent)
	for i := uint64(0); i <= n && err == nil; i++ {
		if height > 0 {
			var child uint64
			child, err = t.child(node, i)
			if err == nil && !t.visit(child, node, height-1, yield) {
				return false
			}
		}
		if i < n && err == nil && !yield(node, i, nil) {
			return false
		}
	}
	return err == nil || yield(0, 0, err)
}

func (t bTree) search(key value.Key) (*value.Entry, bool) {
	wanted, ok := probeFor(t.entry(0, 0).Key, key)
	for node, parent, height := t.root, uint64(0), t.height; ok; height-- {
		n, err := t.keysIn(node, parent)
		if err != nil {
			break
		}
		i := uint64(0)
		for ; i < n; i++ {
			entry := t.entry(node, i)
			order, ok := wanted.compare(entry.Key)
			if order == 0 || !ok {
				return &entry, ok
			}
			if order < 0 {
				break
			}
		}
		if height == 0 {
			return nil, wanted.standard
		}
		parent = node
		node, err = t.child(node, i)
		ok = err == nil
	}
	return nil, false
}
