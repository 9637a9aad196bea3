package render

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
)

// MarshalJSON writes the value in the plain shapes that users' scripts rely on. What was
// cut is simply absent; Cuts lists it.
func (n *Node) MarshalJSON() ([]byte, error) {
	var w jsonWriter
	w.strings = json.NewEncoder(&w.Buffer)
	w.strings.SetEscapeHTML(false)
	w.node(n)
	return w.Bytes(), nil
}

// jsonWriter exists because encoding/json cannot keep a struct's fields in order.
type jsonWriter struct {
	bytes.Buffer
	strings *json.Encoder
}

// validText writes each byte that is not UTF-8 as the four characters \xNN.
func validText(s string) string { return escape(s, func(rune) bool { return true }) }

func (w *jsonWriter) string(s string) {
	_ = w.strings.Encode(validText(s)) // a buffer takes any string
	w.Truncate(w.Len() - len("\n"))
}

func (w *jsonWriter) node(n *Node) {
	switch {
	case n == nil || n.Kind == Null:
		w.WriteString("null")
	case n.Kind == Number || n.Kind == Bool:
		w.WriteString(n.Literal)
	case n.Kind == Word || n.Kind == String:
		w.string(n.Literal)
	case n.Kind == Error:
		w.WriteString(`{"error":{"code":`)
		w.string(string(fault.CodeOf(n.Err)))
		w.WriteString(`,"message":`)
		w.string(n.Err.Error())
		w.WriteString("}}")
	case n.Variant != "":
		w.variant(n)
	default:
		w.children(n)
	}
}

// variant writes a case of a Rust enum: "Idle", {"Busy":3} or {"Move":{"x":1}}.
func (w *jsonWriter) variant(n *Node) {
	if n.Len == 0 {
		w.string(n.Variant)
		return
	}
	w.WriteByte('{')
	w.string(n.Variant)
	w.WriteByte(':')
	if n.positional && n.Len == 1 && !n.Truncated {
		w.node(n.Children[0])
	} else {
		w.children(n)
	}
	w.WriteByte('}')
}

func (w *jsonWriter) children(n *Node) {
	object, brackets := n.IsObject(), "[]"
	var keys []string
	if object {
		brackets, keys = "{}", n.Keys()
	}
	w.WriteByte(brackets[0])
	for i, child := range n.Children {
		if i > 0 {
			w.WriteByte(',')
		}
		switch {
		case object:
			w.string(keys[i])
			w.WriteByte(':')
			w.node(child)
		case n.Kind == Map:
			w.WriteByte('[')
			w.node(child.Key)
			w.WriteByte(',')
			w.node(child)
			w.WriteByte(']')
		default:
			w.node(child)
		}
	}
	w.WriteByte(brackets[1])
}

// IsObject reports whether JSON has the children in an object. That holds for a Struct other
// than a tuple, and for a Map whose keys are whole strings or numbers, all different.
func (n *Node) IsObject() bool {
	if n.Kind != Map {
		return n.Kind == Struct && !n.positional
	}
	seen := map[string]bool{}
	for _, child := range n.Children {
		key := child.Key
		if key == nil || key.Kind != Number && key.Kind != Word && key.Kind != String || key.Truncated || seen[validText(key.Literal)] {
			return false
		}
		seen[validText(key.Literal)] = true
	}
	return true
}

// Keys returns a different key for each child of an object. Of children with one name the last keeps it, as a member
// hides a base class, and the others get "#2", "#3" and so on.
func (n *Node) Keys() []string {
	keys := make([]string, len(n.Children))
	keeper := make(map[string]int, len(keys))
	for i, child := range n.Children {
		keys[i] = validText(child.Name)
		if child.Key != nil {
			keys[i] = validText(child.Key.Literal)
		}
		keeper[keys[i]] = i
	}
	if len(keeper) == len(keys) {
		return keys
	}
	repeats := map[string]int{}
	for i, name := range keys {
		for keeper[keys[i]] != i {
			repeats[name]++
			keys[i] = fmt.Sprintf("%s#%d", name, repeats[name]+1)
			if _, taken := keeper[keys[i]]; !taken {
				keeper[keys[i]] = i
			}
		}
	}
	return keys
}
