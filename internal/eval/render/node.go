// Package render turns values into text and JSON. Snapshot reads the target once, into a
// tree of nodes; everything else works on that tree, after the target has moved on.
package render

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// Kind is the shape of a Node.
type Kind uint8

// The kinds of node.
const (
	Number Kind = iota
	Bool
	Word   // an enumerator, a pointer, NaN or an infinity: a string in JSON, unquoted in text
	String // text from the target
	Null   // an empty wrapper
	List
	Struct
	Map
	Error
)

// Node is a value as it was when Snapshot read it.
type Node struct {
	Kind Kind
	Type *ctype.Type
	// DynamicType names the class that a polymorphic object, or a pointer's target, really
	// has. It is empty if that is the declared one, or unknown.
	DynamicType string
	// Note says, in the root, why the real class of an object in the value is not shown.
	Note string

	Name string // of a child of a Struct
	Key  *Node  // of a child of a Map

	// Literal is a scalar as JSON has it, without quotes, or the bytes of a String.
	Literal  string
	Children []*Node
	Variant  string // the case of a Rust enum
	Err      error

	// Len is the true length of a String, List, Struct or Map, or ctype.UnknownLen.
	Len int64
	// Truncated means that the node holds less than Len.
	Truncated bool

	label      string     // a scalar's text, or the address before a String
	array      []byte     // all the bytes of a String that is an array, also those after its NUL
	units      int64      // the number of code units that a String holds
	number     *big.Float // exact; nil if the node is no number
	cases      []string   // of the wrappers around the value that text must name, the outermost first
	positional bool       // a tuple: a Struct that is written without its names

	sequence *value.Sequence // of a List whose elements have their own subscripts
}

// Number returns the exact value of an integer, bool, enum, pointer or finite float.
func (n *Node) Number() (*big.Rat, bool) {
	if n.number == nil || n.number.IsInf() {
		return nil, false
	}
	exact, _ := n.number.Rat(nil)
	return exact, true
}

// looksEmpty reports whether the text reads as that of an empty wrapper, as an enum's own None does.
func (n *Node) looksEmpty() bool {
	return n.Kind == Null || n.Kind == Word && n.Literal == "None" || n.Variant == "None" && n.Len == 0
}

// CompareNumbers orders two numbers by value, infinities included. It returns 0 unless both are numbers.
func CompareNumbers(a, b *Node) int {
	if !a.IsNumber() || !b.IsNumber() {
		return 0
	}
	return a.number.Cmp(b.number)
}

// IsNumber reports whether the node is an integer, bool, enum, pointer, or any float but NaN.
func (n *Node) IsNumber() bool { return n.number != nil }

// Cut describes a part of a value that a limit truncated.
type Cut struct {
	Path   string `json:"path"`             // such as ".queues[2].name"; empty for the value itself
	Shown  int64  `json:"shown"`            // elements, fields or characters
	Length int64  `json:"length,omitempty"` // the true length, or 0 if it is unknown
}

// Cuts lists everything that was cut short, outermost first.
func (n *Node) Cuts() []Cut { return n.appendCuts(nil, "") }

func (n *Node) appendCuts(cuts []Cut, path string) []Cut {
	if n.Truncated {
		cuts = append(cuts, Cut{Path: path, Shown: n.shown(), Length: max(n.Len, 0)})
	}
	for i, child := range n.Children {
		if child.Key != nil {
			cuts = child.Key.appendCuts(cuts, fmt.Sprintf("%s.keys[%d]", path, i))
		}
		if child.Truncated || len(child.Children) > 0 {
			cuts = child.appendCuts(cuts, path+n.step(i))
		}
	}
	return cuts
}

func (n *Node) shown() int64 { return n.units + int64(len(n.Children)) }

// step returns the expression suffix that leads from n to a child.
func (n *Node) step(i int) string {
	switch child := n.Children[i]; {
	case n.Kind == Struct:
		return "." + Escape(child.Name)
	case child.Key != nil:
		return "[" + child.Key.Text() + "]"
	case n.sequence != nil:
		return n.sequence.Step(int64(i))
	default:
		return fmt.Sprintf("[%d]", i)
	}
}

func (n *Node) composite() bool { return n.Kind == List || n.Kind == Struct || n.Kind == Map }

// Difference is one place where two values differ. A or B is nil if that value lacks it.
type Difference struct {
	Path string
	A, B *Node
}

// Diff lists the innermost parts in which two values differ. What was cut from both is
// compared only by its length.
func Diff(a, b *Node) []Difference { return appendDiff(nil, "", a, b) }

func appendDiff(diffs []Difference, path string, a, b *Node) []Difference {
	if !a.composite() || a.Kind != b.Kind || a.Variant != b.Variant || a.DynamicType != b.DynamicType || !slices.Equal(a.cases, b.cases) {
		if a.TextWithClass() != b.TextWithClass() {
			return append(diffs, Difference{path, a, b})
		}
		// An array of char can hold more than its text.
		for i := range min(len(a.array), len(b.array)) {
			if a.array[i] != b.array[i] {
				return append(diffs, Difference{fmt.Sprintf("%s[%d]", path, i), byteNode(a.array[i]), byteNode(b.array[i])})
			}
		}
		return diffs
	}
	// A multimap repeats its keys, so each step has a queue of children.
	unmatched := map[string][]*Node{}
	for i, child := range b.Children {
		unmatched[b.step(i)] = append(unmatched[b.step(i)], child)
	}
	for i, child := range a.Children {
		step := a.step(i)
		if others := unmatched[step]; len(others) > 0 {
			diffs, unmatched[step] = appendDiff(diffs, path+step, child, others[0]), others[1:]
		} else if !b.Truncated {
			diffs = append(diffs, Difference{path + step, child, nil})
		}
	}
	for i, child := range b.Children {
		step := b.step(i)
		if others := unmatched[step]; len(others) > 0 && others[0] == child && !a.Truncated {
			diffs, unmatched[step] = append(diffs, Difference{path + step, nil, child}), others[1:]
		}
	}
	if (a.Truncated || b.Truncated) && a.Len != b.Len {
		diffs = append(diffs, Difference{path + ".size()", a.length(), b.length()})
	}
	return diffs
}

func byteNode(b byte) *Node { return integer(big.NewInt(int64(b))) }

func (n *Node) length() *Node {
	if n.Len == ctype.UnknownLen {
		return word(fmt.Sprintf("over %d", n.shown()))
	}
	return integer(big.NewInt(n.Len))
}
