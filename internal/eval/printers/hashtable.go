package printers

import (
	"encoding/binary"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/printers/stdhash"
	"github.com/tlv/tlv/internal/eval/value"
)

// A hashTable is a standard unordered container. Both libraries keep the nodes of all buckets in one chain,
// and a bucket points to the node before its first.
type hashTable struct {
	chain
	table, head, node object
	element           payload
	size              int64
	libcxx            bool
}

func unorderedSet(o object) value.View {
	t := hashTableOf(o)
	return t.sequence(t.element, t.size)
}

func unorderedMap(o object) value.View {
	t := hashTableOf(o)
	m := pairs(t.sequence(t.element, t.size), "first", "second")
	m.Search = func(key value.Key) (*value.Entry, bool) {
		const hash, equality = 2, 3
		if !hasStandard(o.Type, hash, "std::hash") || !hasStandard(o.Type, equality, "std::equal_to") {
			return nil, false
		}
		// A search has its own checker, so that its errors do not outlive it.
		return hashTableOf(newObject(o.Value)).search(key)
	}
	return m
}

func hashTableOf(o object) (t hashTable) {
	if table, ok := o.find("_M_h"); ok {
		t = hashTable{table: table, head: table.field("_M_before_begin"), node: table.node("std::__detail::_Hash_node")}
	} else {
		table := o.field("__table_")
		t = hashTable{table: table, head: table.field("__first_node_", "__p1_"), node: table.node("std::__hash_node"), libcxx: true}
	}
	t.element, t.size = t.node.payload(), t.table.field("_M_element_count", "__size_", "__p2_").length()
	t.chain = linearChain(t.head, "_M_nxt", "__next_")
	return t
}

// buckets returns the address and the length of the array of buckets.
func (t hashTable) buckets() (first, count uint64) {
	if !t.libcxx {
		return t.table.field("_M_buckets").number(), t.table.field("_M_bucket_count").number()
	}
	list := t.table.field("__bucket_list_")
	deleter, ok := list.find("__deleter_")
	if pair, err := list.Field("__ptr_"); !ok && err == nil { // before version 20
		deleter = object{pair, t.checker}.base(1).field("__value_")
	} else if !ok {
		deleter = t.unknownLayout()
	}
	return list.field("__ptr_").number(), deleter.field("__size_", "__data_").number()
}

// hashes lists what std::hash may give for a key, or nothing if that is not known.
func (t hashTable) hashes(key value.Key, keyType *ctype.Type) []uint64 {
	word := t.whole.Env().Arch.PointerSize
	switch {
	case key.Number != nil && keyType.Size > uint64(word):
		return nil
	case key.Number != nil && (!t.libcxx || keyType.Kind != ctype.Pointer):
		return []uint64{wordOf(key.Number, word)}
	case word != 8:
		return nil
	case key.Number != nil:
		return stdhash.Libcxx(binary.LittleEndian.AppendUint64(nil, wordOf(key.Number, word)))
	case t.libcxx:
		return stdhash.Libcxx([]byte(key.Text))
	default:
		return []uint64{stdhash.Libstdcxx([]byte(key.Text))}
	}
}

// hashOf returns the hash that a node holds, and otherwise that of its key.
func (t hashTable) hashOf(node uint64, wanted probe) uint64 {
	if stored, ok := t.node.find("_M_hash_code", "__hash_"); ok {
		return t.node.at(stored.Type, node+stored.address()).number()
	}
	if hashes := t.hashesOfKey(node, wanted); len(hashes) == 1 {
		return hashes[0]
	}
	return t.unknownLayout().number()
}

func (t hashTable) hashesOfKey(node uint64, wanted probe) []uint64 {
	stored := t.element.entry(t.whole.Env(), node).Key
	if key, ok := wanted.read(stored, value.MaxBytes); ok {
		return t.hashes(key, stored.Type.Underlying())
	}
	return nil
}

// search goes to a key's bucket, once the table's first node has shown that it hashes as expected.
func (t hashTable) search(key value.Key) (*value.Entry, bool) {
	env := t.whole.Env()
	sample := t.element.entry(env, 0).Key
	wanted, ok := probeFor(sample, key)
	buckets, count := t.buckets()
	if !ok || !t.ok() || count == 0 || t.first == 0 {
		return nil, false
	}
	before := func(hash uint64) uint64 {
		return t.node.at(env.SizeType(), buckets+hash%count*uint64(env.Arch.PointerSize)).number()
	}
	first := t.hashOf(t.first, wanted)
	if !slices.Contains(t.hashesOfKey(t.first, wanted), first) || !t.same(before(first), t.head.address()) {
		return nil, false
	}
	for _, hash := range t.hashes(wanted.Key, sample.Type.Underlying()) {
		previous := before(hash)
		if previous == 0 {
			continue
		}
		bucket := t.chain
		bucket.first = t.node.at(env.SizeType(), previous+t.next).number()
		if bucket.first == 0 || t.hashOf(bucket.first, wanted)%count != hash%count {
			return nil, false // the table is being changed
		}
		for node, err := range bucket.nodes {
			entry := t.element.entry(env, node)
			order, ok := wanted.compare(entry.Key)
			if err != nil || !ok || env.Interrupted() != nil {
				return nil, false
			}
			if order == 0 {
				return &entry, true
			}
			if t.hashOf(node, wanted)%count != hash%count {
				break
			}
		}
	}
	return nil, wanted.standard && t.ok()
}
