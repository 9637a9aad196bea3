package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/eval/value"
)

const (
	// Linux maps nothing in the first page.
	lowestAddress = 4096
	// minGuessedText is the fewest characters that are taken for a string without being asked.
	minGuessedText = 3
)

// pointerLabel returns the text of a word without a type that points into mapped memory, or else "".
func (r *reader) pointerLabel(v value.Value, addr uint64) string {
	env := v.Env()
	if v.Type.Size != uint64(env.Arch.PointerSize) || addr < lowestAddress {
		return ""
	}
	label := fmt.Sprintf("%#x", addr)
	if env.Memory.ReadMemory(addr, make([]byte, 1)) != nil {
		if env.IsMapped == nil || !env.IsMapped(addr) {
			return ""
		}
		return label + symbol(env, addr)
	}
	label += symbol(env, addr)
	if text := r.cString(value.PointerTo(env, env.CharType(), addr)); text.Kind == String && (r.Format == 's' || looksLikeText(text.Literal)) {
		text.label = label + " "
		return text.Text()
	}
	return label
}

func looksLikeText(s string) bool {
	return utf8.ValidString(s) && utf8.RuneCountInString(s) >= minGuessedText &&
		!strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}
