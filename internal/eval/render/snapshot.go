package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// Options say how much of a value to read, and how to show it. A zero limit is the default.
type Options struct {
	MaxDepth    int // levels of structs and containers
	MaxElements int // of each container
	MaxString   int // characters
	// Raw bypasses the printers and dynamic types, and shows vtable pointers.
	Raw bool
	// Part shows the value as its declared type, even if it is the base of a larger object.
	Part bool
	// Format is 0 or one of Formats. It applies to every integer and pointer in the value.
	Format byte
	// Pretty asks whoever shows the snapshot to spread it over several lines.
	Pretty bool
}

// Formats lists the letters that Options.Format accepts: hex, signed, unsigned, octal,
// binary, character, string and address.
const Formats = "xduotcsa"

// The default limits.
const (
	DefaultMaxDepth    = 8
	DefaultMaxElements = 100
	DefaultMaxString   = 1000
)

// Limits that hold whatever the options say.
const (
	maxDepth  = 256
	minBudget = 50_000 // nodes in a snapshot; a larger MaxElements raises it
	maxBudget = 4_000_000
)

// Snapshot reads v. It fails if nothing of v can be read; a part that cannot becomes an
// Error node.
func Snapshot(v value.Value, options Options) (*Node, error) {
	if options.Format != 0 && !strings.ContainsRune(Formats, rune(options.Format)) {
		return nil, fault.Syntax.Errorf("unknown format %q; the formats are %s", options.Format, strings.Join(strings.Split(Formats, ""), ", "))
	}
	options.MaxDepth = min(cmp.Or(max(options.MaxDepth, 0), DefaultMaxDepth), maxDepth)
	options.MaxElements = min(cmp.Or(max(options.MaxElements, 0), DefaultMaxElements), maxBudget)
	options.MaxString = min(cmp.Or(max(options.MaxString, 0), DefaultMaxString), value.MaxBytes/4)
	r := reader{Options: options, budget: min(max(minBudget, 4*options.MaxElements), maxBudget)}

	if !value.IsNumber(v.Type) {
		v = v.Cached()
	}
	if r.Raw {
		env := *v.Env()
		env.Printers, env.Classes = nil, nil
		v = v.In(&env)
	}
	read := r.object
	if r.Part {
		read = r.node
	}
	n := read(v, 0)
	if err := cmp.Or(r.interrupted, n.Err); err != nil {
		return nil, err
	}
	n.Note = r.note
	return n, nil
}

// reader is the state of one snapshot.
type reader struct {
	Options
	budget      int
	interrupted error
	note        string
	open        []value.Value // the structs and containers that are being read, the outermost first
}

func failed(err error) *Node { return &Node{Kind: Error, Err: err} }

// object reads a value that may be the base of a larger object.
func (r *reader) object(v value.Value, depth int) *Node {
	identity, err := v.Identify()
	r.note = cmp.Or(r.note, identity.Note)
	if err != nil || identity.Name == "" {
		return r.node(v, depth)
	}
	n := r.node(identity.Whole, depth)
	n.Type, n.DynamicType = v.Type, identity.Name
	return n
}

func (r *reader) node(v value.Value, depth int) *Node {
	n := r.shape(v, depth)
	n.Type = v.Type
	// One reason is easier to read than the same reason for every field.
	readable := func(child *Node) bool { return child.Kind != Error }
	if len(n.Children) > 0 && !slices.ContainsFunc(n.Children, readable) {
		return &Node{Kind: Error, Type: v.Type, Err: n.Children[0].Err}
	}
	return n
}

// spend charges nodes to the budget, all of which is gone once the user interrupts.
func (r *reader) spend(env *value.Env, nodes int) {
	r.budget -= nodes
	if err := env.Interrupted(); err != nil {
		r.interrupted, r.budget = err, 0
	}
}

func (r *reader) shape(v value.Value, depth int) *Node {
	r.spend(v.Env(), 1)
	var cases []value.Case
	v, view, err := v.UnwrapCases(func(c value.Case) { cases = append(cases, c) })
	if err != nil {
		return failed(err)
	}
	n := r.once(v, view, depth)
	for _, c := range cases {
		switch {
		case n.Kind == Error:
		case c.Erased && n.composite() && n.Variant == "" && !n.positional:
			n.DynamicType = c.Name
		case c.Erased:
			n.DynamicType, n.cases = cmp.Or(n.DynamicType, c.Name), append(n.cases, Escape(cxxname.Short(c.Name)))
		case c.Ambiguous || n.looksEmpty():
			n.cases = append(n.cases, Escape(c.Name))
		}
	}
	return n
}

// once is contents, but gives only the address of an object that a reference within it leads back to.
func (r *reader) once(v value.Value, view value.View, depth int) *Node {
	address, inMemory := v.Address()
	if !inMemory || !value.IsRecord(v.Type) {
		return r.contents(v, view, depth)
	}
	for _, outer := range r.open {
		if at, _ := outer.Address(); at == address && value.SameType(outer.Type, v.Type) {
			n := word(fmt.Sprintf("%#x", address))
			n.label += " <cycle>"
			return n
		}
	}
	r.open = append(r.open, v)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.contents(v, view, depth)
}

// contents reads a value that is no wrapper, or an empty one.
func (r *reader) contents(v value.Value, view value.View, depth int) *Node {
	switch view := view.(type) {
	case value.Wrapper:
		return &Node{Kind: Null, label: Escape(view.Empty)}
	case value.SmartPointer:
		return r.smartPointer(view)
	case value.Text:
		return r.text(v.Env(), view)
	case value.Sequence:
		return r.list(view, depth)
	case value.Map:
		return r.entries(view, depth)
	case value.Record:
		n := r.fields(view.Fields, depth)
		n.Variant = view.Variant
		n.positional = len(view.Fields) > 0 && view.Fields[len(view.Fields)-1].Name == strconv.Itoa(len(view.Fields)-1)
		return n
	default:
		return r.plain(v, depth)
	}
}

// plain reads a value that no printer presents.
func (r *reader) plain(v value.Value, depth int) *Node {
	switch u := v.Type.Underlying(); {
	case r.isString(u):
		return r.cString(v)
	case u.Scalable != nil: // only its frame can give it a length
		_, err := v.Part(v.Env().SizeType(), 0).Bytes()
		return failed(cmp.Or(err, ctype.ErrScalable))
	case u.Kind == ctype.Array:
		if u.Len == ctype.UnknownLen { // no element will be read, so check for this here
			if _, err := v.AddressOf(); err != nil && fault.CodeOf(err) == fault.OptimizedOut {
				return failed(err)
			}
		}
		return r.list(value.SequenceFrom(v.Part(u.Elem, 0), u.Len), depth)
	case value.IsRecord(u):
		members, err := r.flatten(v, &flattening{})
		if err != nil {
			return failed(err)
		}
		return r.fields(members, depth)
	case u.Kind == ctype.Complex:
		half := &ctype.Type{Kind: ctype.Float, Name: u.Name, Size: u.Size / 2}
		return r.fields([]value.Member{{Name: "real", Value: v.Part(half, 0)}, {Name: "imag", Value: v.Part(half, half.Size)}}, depth)
	default:
		return r.scalar(v)
	}
}

// full marks n as cut if it may take no more children.
func (r *reader) full(n *Node, limit, depth int) bool {
	n.Truncated = len(n.Children) >= limit || depth >= r.MaxDepth || r.budget <= 0
	return n.Truncated
}

func (r *reader) child(v value.Value, err error, depth int) *Node {
	switch {
	case err != nil:
		return failed(err)
	case v.Kind() == ctype.Reference:
		return r.object(v, depth+1)
	default:
		return r.node(v, depth+1)
	}
}

func (r *reader) list(sequence value.Sequence, depth int) *Node {
	n := &Node{Kind: List, Len: sequence.Len}
	if sequence.Array != nil {
		n.sequence = &sequence
	}
	for element, err := range sequence.All {
		if r.full(n, r.MaxElements, depth) {
			return n
		}
		n.Children = append(n.Children, r.child(element, err, depth))
	}
	// An array without a bound has elements, but nothing tells how many.
	n.Truncated = n.Len == ctype.UnknownLen && sequence.At != nil
	if !n.Truncated {
		n.Len = max(n.Len, n.shown())
	}
	return n
}

func (r *reader) entries(m value.Map, depth int) *Node {
	n := &Node{Kind: Map, Len: m.Len}
	for entry, err := range m.All {
		if r.full(n, r.MaxElements, depth) {
			return n
		}
		child := r.child(entry.Value, err, depth)
		if err == nil {
			child.Key = r.child(entry.Key, nil, depth)
		}
		n.Children = append(n.Children, child)
	}
	n.Len = max(n.Len, n.shown())
	return n
}

func (r *reader) fields(members []value.Member, depth int) *Node {
	n := &Node{Kind: Struct, Len: int64(len(members))}
	for _, member := range members {
		if r.full(n, len(members), depth) {
			break
		}
		child := r.child(member.Value, nil, depth)
		child.Name = member.Name
		n.Children = append(n.Children, child)
	}
	return n
}
