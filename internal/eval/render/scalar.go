package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

func word(text string) *Node { return &Node{Kind: Word, Literal: text, label: Escape(text)} }

func integer(n *big.Int) *Node {
	digits := n.String()
	return &Node{Kind: Number, Literal: digits, label: digits, number: new(big.Float).SetInt(n)}
}

func (r *reader) scalar(v value.Value) *Node {
	switch v.Kind() {
	case ctype.Void:
		return failed(fault.Syntax.Errorf("void has no value; cast the pointer to another type"))
	case ctype.Float:
		return float(v)
	case ctype.Pointer, ctype.Function:
		return r.pointer(v)
	default:
		return r.integer(v)
	}
}

// numeric reports whether the user asked for integers in some notation.
func (r *reader) numeric() bool { return r.Format != 0 && r.Format != 's' }

func (r *reader) integer(v value.Value) *Node {
	number, err := v.Big()
	if err != nil {
		return failed(err)
	}
	if r.numeric() {
		return r.formatted(v, number)
	}
	n := integer(number)
	switch u := v.Type.Underlying(); {
	case u.Kind == ctype.Bool && number.Sign() >= 0 && number.BitLen() <= 1:
		n.Kind, n.Literal = Bool, strconv.FormatBool(number.Sign() != 0)
		n.label = n.Literal
	case u.Kind == ctype.Char && (u.Rust || value.IsText(ctype.ArrayOf(u, 1))):
		n.label += character(number, u.Size)
	case u.Guessed:
		n.label = cmp.Or(r.pointerLabel(v, uint64(number.Int64())), n.label)
	case u.Kind == ctype.Enum:
		if name := enumerator(v, number); name != "" {
			n.Kind, n.Literal, n.label = Word, name, Escape(name)
		}
	}
	return n
}

// formatted shows an integer in the notation asked for. In JSON it stays a number.
func (r *reader) formatted(v value.Value, number *big.Int) *Node {
	size, _ := v.Type.Sizeof() // the number was read, so it has a size
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
	unsigned := new(big.Int).Mod(number, modulus)
	n := integer(number)
	switch r.Format {
	case 'u':
		return integer(unsigned)
	case 'd':
		if unsigned.BitLen() == int(8*size) {
			return integer(unsigned.Sub(unsigned, modulus))
		}
	case 'x':
		n.label = fmt.Sprintf("%#x", unsigned)
	case 'o':
		n.label = "0" + strings.TrimPrefix(unsigned.Text(8), "0")
	case 't':
		n.label = unsigned.Text(2)
	case 'c':
		n.label += character(number, size)
	case 'a':
		n.label = fmt.Sprintf("%#x", unsigned) + symbol(v.Env(), unsigned.Uint64())
	}
	return n
}

// character returns a code unit as a quoted suffix, or "" if it is none.
func character(number *big.Int, size uint64) string {
	code := number.Int64()
	switch {
	case size == 1 && byte(code) >= utf8.RuneSelf:
		return fmt.Sprintf(` '\x%02x'`, byte(code))
	case number.BitLen() < 32 && utf8.ValidRune(rune(code)):
		return " " + strconv.QuoteRune(rune(code))
	default:
		return ""
	}
}

func symbol(env *value.Env, addr uint64) string {
	if env.Symbolize == nil || addr == 0 {
		return ""
	}
	return bracketed(env.Symbolize(addr))
}

func bracketed(name string) string {
	if name == "" {
		return ""
	}
	return " <" + Escape(name) + ">"
}

func (r *reader) pointer(v value.Value) *Node {
	v, err := v.Decay()
	if err != nil {
		return failed(err)
	}
	addr, err := v.Uint()
	if err != nil {
		return failed(err)
	}
	target, err := v.Deref()
	if err != nil {
		return failed(err)
	}
	if r.numeric() && r.Format != 'x' && r.Format != 'a' {
		return r.integer(v)
	}
	n := word(fmt.Sprintf("%#x", addr))
	n.number = new(big.Float).SetUint64(addr)
	switch {
	case addr == 0 || r.Format == 'x':
	case target.Kind() == ctype.Function && v.Env().FunctionName != nil:
		n.label += bracketed(v.Env().FunctionName(addr, target.Type.Underlying()))
	case target.Kind() == ctype.Function || r.Format == 'a':
		n.label += symbol(v.Env(), addr)
	case target.Kind() == ctype.Struct:
		if identity, err := target.Identify(); err == nil && identity.Name != "" {
			n.DynamicType = identity.Name
			n.label += " (" + Escape(n.DynamicType) + ")"
		}
	}
	return n
}

func (r *reader) smartPointer(smart value.SmartPointer) *Node {
	n := r.pointer(smart.Pointer)
	if smart.Erased && n.Kind == Word {
		n.DynamicType = smart.Pointer.Type.Underlying().Elem.String()
		n.label += " (" + Escape(n.DynamicType) + ")"
	}
	return n
}

func float(v value.Value) *Node {
	x, err := v.BigFloat()
	var n *Node
	switch {
	case err != nil:
		return failed(err)
	case x == nil:
		n = word("NaN")
	case x.IsInf():
		n = word(x.String())
	default:
		digits := shortest(x)
		n = &Node{Kind: Number, Literal: digits, label: digits}
	}
	n.number = x
	return n
}

// shortest returns the fewest digits that identify a finite number at its precision.
func shortest(x *big.Float) string {
	const singlePrecision, doublePrecision = 24, 53
	f, _ := x.Float64()
	var digits []byte // JSON has an exponent only for very large and small numbers
	switch exponent := x.MantExp(nil); {
	case x.Prec() <= singlePrecision:
		digits, _ = json.Marshal(float32(f))
	case x.Prec() == doublePrecision:
		digits, _ = json.Marshal(f)
	case exponent > -20 && exponent < 70:
		digits = x.Append(nil, 'f', -1)
	default:
		digits = x.Append(nil, 'e', -1)
	}
	return string(digits)
}

// enumerator names an enum's value, as one enumerator or as flags, or returns "".
func enumerator(v value.Value, number *big.Int) string {
	def, err := v.Type.Definition()
	size, _ := v.Type.Sizeof() // the number was read, so it has a size
	if err != nil {
		return ""
	}
	if size > 8 && !number.IsInt64() {
		if i := slices.IndexFunc(def.Wide, func(e ctype.WideEnumerator) bool { return e.Value.Cmp(number) == 0 }); i >= 0 {
			return def.Wide[i].Name
		}
		return ""
	}
	mask := ^uint64(0) >> (64 - 8*min(size, 8))
	want := uint64(number.Int64()) & mask
	if i := slices.IndexFunc(def.Enumerators, func(e ctype.Enumerator) bool { return uint64(e.Value)&mask == want }); i >= 0 {
		return def.Enumerators[i].Name
	}
	var names []string
	for _, e := range def.Enumerators {
		if flag := uint64(e.Value) & mask; bits.OnesCount64(flag) == 1 && want&flag != 0 {
			names, want = append(names, e.Name), want&^flag
		}
	}
	if want != 0 || !areFlags(def.Enumerators, mask) {
		return ""
	}
	return strings.Join(names, " | ")
}

// areFlags reports whether enumerators are single bits and combinations of them, and not
// a mere count such as 0, 1, 2, 3, 4.
func areFlags(enumerators []ctype.Enumerator, mask uint64) bool {
	var single, combined, largest uint64
	for _, e := range enumerators {
		flags := uint64(e.Value) & mask
		largest = max(largest, flags)
		if bits.OnesCount64(flags) == 1 {
			single |= flags
		} else {
			combined |= flags
		}
	}
	return combined == 0 || combined&^single == 0 && largest > uint64(len(enumerators))
}
