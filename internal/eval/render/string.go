package render

import (
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

const (
	// maxScan is how far a C string is searched for its end, to report its true length.
	maxScan = 64 << 10
	// bytesPerNode is how much text costs one node of the budget.
	bytesPerNode = 64
)

func (r *reader) isString(t *ctype.Type) bool {
	if r.Format == 's' && (t.Kind == ctype.Array || t.Kind == ctype.Pointer) && value.IsInteger(t.Elem) && t.Elem.Underlying().Size == 1 {
		return true
	}
	return value.IsText(t) && !r.numeric()
}

func (r *reader) text(env *value.Env, text value.Text) *Node {
	data, err := text.Read(min(max(text.Len, 0), int64(r.MaxString)))
	if err != nil {
		return failed(err)
	}
	r.spend(env, len(data)/bytesPerNode)
	return stringNode(data, max(text.Width, 1), text.Len)
}

func (r *reader) cString(v value.Value) *Node {
	u := v.Type.Underlying()
	if u.Kind != ctype.Array {
		if pointer := r.pointer(v); pointer.number == nil || pointer.number.Sign() == 0 {
			return pointer
		}
	}
	width := int(max(u.Elem.Underlying().Size, 1))
	data, more, err := v.CString(int64(max(r.MaxString, maxScan)))
	r.spend(v.Env(), len(data)/bytesPerNode)
	length := int64(len(data) / width)
	if more || err != nil {
		length = ctype.UnknownLen
	}
	n := stringNode(data[:min(len(data), r.MaxString*width)], width, length)
	if u.Kind == ctype.Array {
		if err != nil {
			return failed(err)
		}
		if width == 1 && u.Len <= int64(r.MaxString) {
			n.array, _ = v.Bytes() // only for Diff, which does without it
		}
		return n
	}
	// A pointer has a value even if there is no string where it points.
	pointer := r.pointer(v)
	if err == nil || len(data) > 0 {
		n.label, n.number = pointer.label+" ", pointer.number
		return n
	}
	pointer.label += " <unreadable>"
	return pointer
}

// stringNode holds the first code units of a string of the given length.
func stringNode(data []byte, width int, length int64) *Node {
	n := &Node{Kind: String, Len: length, Truncated: length != int64(len(data)/width)}
	if n.Truncated && width == 1 {
		data = wholeRunes(data)
	}
	n.Literal, n.units = value.DecodeText(data, width), int64(len(data)/width)
	return n
}

// wholeRunes drops a character that a cut has split.
func wholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}
