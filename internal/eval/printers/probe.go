package printers

import (
	"math/big"
	"regexp"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
)

// A probe is a key that is looked for, as the map's own type of key has it.
type probe struct {
	value.Key
	// standard means that a program cannot change how such keys are ordered and hashed, so that a search
	// that fails proves the key absent. It can for its own enums, and for pointers to its own classes.
	standard bool
}

// standardString matches the string types that are ordered by their bytes.
var standardString = regexp.MustCompile(
	`^(std::basic_string(_view)?<char(,std::char_traits<char>(,std::allocator<char>)?)?>|alloc::string::String|&str)$`)

// bare drops what compilers and libraries spell differently in a template's arguments.
var bare = strings.NewReplacer(" ", "", "::__1::", "::", "::__2::", "::", "::__ndk1::", "::").Replace

// probeFor converts a key to the type of a sample of the map's keys, which it does not read.
func probeFor(sample value.Value, key value.Key) (p probe, ok bool) {
	if sample.Type == nil {
		return p, false
	}
	t := sample.Type.Underlying()
	if key.Number == nil {
		return probe{key, true}, standardString.MatchString(bare(t.Name))
	}
	if !value.IsInteger(t) && (t.Kind != ctype.Pointer || t.Rust) {
		return p, false
	}
	number, err := value.FromBig(sample.Env(), t, key.Number).Big()
	if t.Kind == ctype.Pointer {
		t = t.Elem.Underlying()
	}
	return probe{value.Key{Number: number}, t.Kind == ctype.Void || value.IsNumber(t) && t.Kind != ctype.Enum}, err == nil
}

// read returns a key of the map in the probe's form, with at most limit bytes of a string.
func (p probe) read(stored value.Value, limit int) (key value.Key, ok bool) {
	var err error
	if p.Number != nil {
		key.Number, err = stored.Big()
		return key, err == nil
	}
	text, ok := stored.View().(value.Text)
	if !ok {
		return key, false
	}
	data, err := text.Read(min(text.Len, int64(limit)))
	return value.Key{Text: string(data)}, err == nil
}

// compare orders the probe against a key of the map.
func (p probe) compare(stored value.Value) (order int, ok bool) {
	key, ok := p.read(stored, len(p.Text)+1)
	if key.Number != nil && ok {
		return p.Number.Cmp(key.Number), true
	}
	return strings.Compare(p.Text, key.Text), ok
}

// wordOf returns the low bits of a number in two's complement.
func wordOf(n *big.Int, size int) uint64 {
	mask := new(big.Int).SetUint64(^uint64(0) >> (64 - 8*size))
	return mask.And(mask, n).Uint64()
}

// hasStandard reports whether an argument of a map's template is a standard functor, such as std::less, for its
// own key or for any. It goes by names, since compilers often only declare these classes.
func hasStandard(m *ctype.Type, index int, functor string) bool {
	name := m.Underlying().Name
	arguments := cxxname.Items(name[max(strings.IndexByte(name, '<'), 0):])
	if index >= len(arguments) {
		return false
	}
	got, key := bare(arguments[index]), bare(arguments[0])
	return got == functor+"<"+key+">" || got == functor+"<void>"
}
