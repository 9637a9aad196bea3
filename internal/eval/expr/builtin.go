package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

// fundamentalWords are the keywords that spell C's own types, in the order they are written.
var fundamentalWords = []string{
	"signed", "unsigned", "short", "long", "int", "char", "__int128", "float", "double", "bool", "_Bool", "void",
}

// builtin describes a type that needs no debug info.
type builtin struct {
	kind   ctype.Kind
	size   uint64 // or pointerSized
	signed bool
}

const pointerSized = 0

var cTypes = map[string]builtin{
	"bool": {ctype.Bool, 1, false}, "_Bool": {ctype.Bool, 1, false},
	"signed char": {ctype.Int, 1, true}, "unsigned char": {ctype.Int, 1, false},
	"short": {ctype.Int, 2, true}, "unsigned short": {ctype.Int, 2, false},
	"int": {ctype.Int, 4, true}, "unsigned int": {ctype.Int, 4, false},
	"long": {ctype.Int, pointerSized, true}, "unsigned long": {ctype.Int, pointerSized, false},
	"long long": {ctype.Int, 8, true}, "unsigned long long": {ctype.Int, 8, false},
	"__int128": {ctype.Int, 16, true}, "unsigned __int128": {ctype.Int, 16, false},
	"float": {ctype.Float, 4, false}, "double": {ctype.Float, 8, false}, "long double": {ctype.Float, 16, false},
	"char8_t": {ctype.Char, 1, false}, "char16_t": {ctype.Char, 2, false}, "char32_t": {ctype.Char, 4, false},

	"int8_t": {ctype.Int, 1, true}, "uint8_t": {ctype.Int, 1, false},
	"int16_t": {ctype.Int, 2, true}, "uint16_t": {ctype.Int, 2, false},
	"int32_t": {ctype.Int, 4, true}, "uint32_t": {ctype.Int, 4, false},
	"int64_t": {ctype.Int, 8, true}, "uint64_t": {ctype.Int, 8, false},
	"__int128_t": {ctype.Int, 16, true}, "__uint128_t": {ctype.Int, 16, false},
	"intptr_t": {ctype.Int, pointerSized, true}, "uintptr_t": {ctype.Int, pointerSized, false},
	"ssize_t": {ctype.Int, pointerSized, true}, "size_t": {ctype.Int, pointerSized, false},
	"ptrdiff_t": {ctype.Int, pointerSized, true},
}

// rustTypes have names that a C variable may have too.
var rustTypes = map[string]builtin{
	"i8": {ctype.Int, 1, true}, "u8": {ctype.Int, 1, false},
	"i16": {ctype.Int, 2, true}, "u16": {ctype.Int, 2, false},
	"i32": {ctype.Int, 4, true}, "u32": {ctype.Int, 4, false},
	"i64": {ctype.Int, 8, true}, "u64": {ctype.Int, 8, false},
	"i128": {ctype.Int, 16, true}, "u128": {ctype.Int, 16, false},
	"isize": {ctype.Int, pointerSized, true}, "usize": {ctype.Int, pointerSized, false},
	"f32": {ctype.Float, 4, false}, "f64": {ctype.Float, 8, false},
}

// isTypeWord reports whether a word can only be part of a type. The keywords class and
// typename are not among them, since C programs use them as names.
func isTypeWord(word string) bool {
	_, known := cTypes[word]
	return known || slices.Contains(fundamentalWords, word) ||
		slices.Contains([]string{"wchar_t", "const", "volatile", "struct", "union", "enum"}, word)
}

// fundamentalName spells keywords such as "long unsigned int" in the usual way, or returns
// "" if they make no type.
func fundamentalName(keywords []string) string {
	ordered := slices.SortedFunc(slices.Values(keywords), func(a, b string) int {
		return slices.Index(fundamentalWords, a) - slices.Index(fundamentalWords, b)
	})
	name := strings.NewReplacer("short int", "short", "long int", "long").Replace(strings.Join(ordered, " "))
	if name == "signed" || name == "unsigned" {
		name += " int"
	}
	if plain, found := strings.CutPrefix(name, "signed "); found && cTypes[plain].signed && plain != "signed char" {
		name = plain
	}
	if _, known := cTypes[name]; known || name == "char" || name == "void" {
		return name
	}
	return ""
}

// builtinType returns the type of that name, or nil if it is not built in.
func builtinType(env *value.Env, name string) *ctype.Type {
	switch name {
	case "void":
		return &ctype.Type{Kind: ctype.Void}
	case "char":
		return env.CharType()
	case "wchar_t":
		return &ctype.Type{Kind: ctype.Char, Name: name, Size: 4, Signed: env.Arch.SignedWideChar}
	}
	b := cmp.Or(cTypes[strings.TrimPrefix(name, "std::")], rustTypes[name])
	if b == (builtin{}) {
		return nil
	}
	return &ctype.Type{Kind: b.kind, Name: name, Size: cmp.Or(b.size, uint64(env.Arch.PointerSize)), Signed: b.signed}
}
