package printers

import (
	"cmp"
	"iter"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// nodes yields the addresses of a container's nodes, and stops after an error.
type nodes = iter.Seq2[uint64, error]

// A chain is nodes that each point to the next.
type chain struct {
	*checker
	first uint64
	end   uint64 // what the last node points to: the list's own head, or null
	next  uint64 // the offset of the link in a node
	// back is the offset of the link to the previous node, if the chain is doubly linked.
	back   uint64
	doubly bool
}

// circularChain returns the chain that starts and ends at a head within the container.
func circularChain(head object, next ...string) chain {
	c := chain{checker: head.checker, first: head.field(next...).number(), end: head.address(), next: head.offsetOf(next...)}
	if c.first == 0 && head.unconstructed() {
		c.first = c.end
	}
	head.require(c.first != 0, "its first link is null, as it is before construction")
	return c
}

// linearChain returns the chain that starts at a head and ends in null.
func linearChain(head object, next ...string) chain {
	return chain{checker: head.checker, first: head.field(next...).number(), next: head.at(head.Type, 0).offsetOf(next...)}
}

// linkedBack makes the chain check that each node points to the one before.
func (c chain) linkedBack(offset uint64) chain {
	c.back, c.doubly = offset, true
	return c
}

func (c chain) nodes(yield func(uint64, error) bool) {
	// Remembering the first nodes stops a short loop before it shows an element twice.
	// Remembering every power of two after that finds any other in little memory.
	const remembered = 4096
	seen := map[uint64]bool{}
	for count, previous, node := 0, c.end, c.first; !c.same(node, c.end); count++ {
		if count == longWalk {
			c.checker = c.cached()
		}
		next, err := c.link(node + c.next)
		if err == nil && seen[node] {
			err = c.damaged("its links form a loop at %#x", node)
		}
		if err == nil && c.doubly {
			err = c.checkBackLink(node, c.back, previous, 0)
		}
		if !yield(node, err) || err != nil {
			return
		}
		if count < remembered || count&(count-1) == 0 {
			seen[node] = true
		}
		previous, node = node, next
	}
}

// longWalk is the number of nodes after which reading whole blocks of memory is faster.
const longWalk = 64

// cached returns a checker that caches memory. It is for one walk, during which the target is stopped.
func (p *checker) cached() *checker { return &checker{whole: p.whole.Cached()} }

// checkBackLink checks that a node links back to the one that led to it. Flags are bits that the link has for other uses.
func (p *checker) checkBackLink(node, offset, want, flags uint64) error {
	got, err := p.link(node + offset)
	if err == nil && !p.same(got&^flags, want) {
		return p.damaged("the node at %#x is reached from %#x, but links back to %#x", node, want, got)
	}
	return err
}

// sequence presents the chain's n elements, where n may be ctype.UnknownLen.
func (c chain) sequence(element payload, n int64) value.Sequence {
	c.require(n == ctype.UnknownLen || (n == 0) == c.same(c.first, c.end), "its size %d contradicts its first link", n)
	return c.counted(c.nodes, element, n)
}

// A payload is the type of a container's elements, and their offset from the links.
type payload struct {
	typ    *ctype.Type
	offset uint64
}

// entry returns the std::pair in a node. Its members have no types if it is no such pair.
func (p payload) entry(env *value.Env, node uint64) value.Entry {
	pair := value.At(env, p.typ, node+p.offset)
	key, _ := pair.Field("first") // a scan reports the error
	mapped, _ := pair.Field("second")
	return value.Entry{Key: key, Value: mapped}
}

// counted presents the elements of nodes, of which there must be n unless that is ctype.UnknownLen.
func (p *checker) counted(all nodes, element payload, n int64) value.Sequence {
	return value.Sequence{Len: n, All: func(yield func(value.Value, error) bool) {
		count := int64(0)
		for node, err := range all {
			if err == nil && count == n {
				err = p.damaged("it has more elements than its size, %d", n)
			}
			if !yield(value.At(p.whole.Env(), element.typ, node+element.offset), err) || err != nil {
				return
			}
			count++
		}
		if count < n {
			yield(value.Value{}, p.damaged("it has %d elements, but its size is %d", count, n))
		}
	}}
}

// pairs presents a sequence of records as a map from one of their members to another.
func pairs(sequence value.Sequence, key, mapped string) value.Map {
	return value.Map{Len: sequence.Len, All: func(yield func(value.Entry, error) bool) {
		for pair, err := range sequence.All {
			var entry value.Entry
			if err == nil {
				var keyErr error
				entry.Key, keyErr = pair.Field(key)
				entry.Value, err = pair.Field(mapped)
				err = cmp.Or(keyErr, err)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}}
}

// node returns a dummy object, at address 0, of a standard container's node type. The links point
// only to a base of that type, but the container holds an allocator that has it as an
// argument, which avoids a search of all the debug information.
func (o object) node(template string) object {
	pending := []*ctype.Type{o.Type}
	for i := 0; i < min(len(pending), maxParts) && o.ok(); i++ {
		t := pending[i].Underlying()
		if t.Define == nil || t.Declared && i > 0 {
			continue
		}
		def := o.at(t, 0).definition()
		for _, argument := range def.Arguments {
			if templateOf(argument.Type) == template {
				return o.at(argument.Type, 0)
			}
		}
		for _, base := range def.Bases {
			pending = append(pending, base.Type)
		}
		for _, field := range def.Fields {
			pending = append(pending, field.Type)
		}
	}
	return o.unknownLayout()
}

// payload finds the element in a dummy node.
func (o object) payload() payload {
	if storage, ok := o.find("_M_storage"); ok {
		return payload{storage.argument(0).Type, storage.address()}
	}
	held := o.field("__value_", "_M_data", "_M_value_field") // the last two are libstdc++'s before C++11
	// Before version 21, libc++ wraps a map's pairs.
	if template := templateOf(held.Type); template == "std::__value_type" || template == "std::__hash_value_type" {
		held = held.field("__cc_", "__cc")
	}
	return payload{held.Type, held.address()}
}
