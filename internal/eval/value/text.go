package value

import (
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
)

// IsText reports whether t is an array of characters, or a pointer to one.
func IsText(t *ctype.Type) bool {
	u := t.Underlying()
	if u.Kind != ctype.Array && u.Kind != ctype.Pointer {
		return false
	}
	// Bytes that are declared signed or unsigned, like uint8_t, are numbers more often than text.
	char := u.Elem.Underlying()
	return char.Kind == ctype.Char && !char.Rust && char.Name != "unsigned char" && char.Name != "signed char"
}

// CString reads the characters in an array, or at a pointer, up to a NUL. It reads at most
// limit of them, and reports whether there are more.
func (v Value) CString(limit int64) (data []byte, more bool, err error) {
	first, err := v.Deref()
	if err != nil {
		return nil, false, err
	}
	width := max(first.Type.Underlying().Size, 1)
	most := uint64(min(limit, MaxBytes)) * width
	end := most + width
	if u := v.Type.Underlying(); u.Kind == ctype.Array && (u.Len > 0 || !v.inMemory) {
		end = min(end, uint64(max(u.Len, 0))*width)
	}
	for uint64(len(data)) < end {
		rest := first.Part(first.Type, uint64(len(data)))
		// A string can end just before an unmapped page, so no read crosses into the next.
		toBoundary := max((blockSize-rest.addr%blockSize)/width, 1) * width
		chunk, err := rest.read(min(toBoundary, end-uint64(len(data))))
		if err != nil {
			chunk, err = rest.read(width) // a truncated core can end anywhere
		}
		if err != nil {
			return data, false, err
		}
		for i := uint64(0); i < uint64(len(chunk)); i += width {
			if cursor.LittleEndian(chunk[i:i+width]) == 0 {
				return append(data, chunk[:i]...), false, nil
			}
		}
		data = append(data, chunk...)
	}
	return data[:min(end, most)], end > most, nil
}

// DecodeText turns UTF-16 or UTF-32 code units into UTF-8. Bytes stay as they are.
func DecodeText(data []byte, width int) string {
	if width <= 1 {
		return string(data)
	}
	var runes []rune
	for unit := range slices.Chunk(data, width) {
		r, last := rune(cursor.LittleEndian(unit)), len(runes)-1
		if last >= 0 && utf16.DecodeRune(runes[last], r) > 0xffff {
			runes[last] = utf16.DecodeRune(runes[last], r)
		} else {
			runes = append(runes, r)
		}
	}
	var text []byte
	for _, r := range runes {
		if utf8.ValidRune(r) {
			text = utf8.AppendRune(text, r)
			continue
		}
		// U+FFFD would make different strings equal. These bytes are no UTF-8 either, and keep the unit's bits.
		text = append(text, 0xff)
		for shift := 30; shift >= 0; shift -= 6 {
			if bits := uint32(r) >> shift; bits != 0 {
				text = append(text, 0x80|byte(bits)&0x3f)
			}
		}
	}
	return string(text)
}
