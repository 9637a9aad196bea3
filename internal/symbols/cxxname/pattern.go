package cxxname

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
)

// Pattern is a regular expression for source names. It rules out most symbols without demangling them.
type Pattern struct {
	*regexp.Regexp
	// Clues are texts of which the symbol of every matching name has one. With nothing to go by, that is the empty text.
	Clues []string
}

// NewPattern compiles a regular expression.
func NewPattern(text string) (*Pattern, error) {
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, fault.Syntax.Errorf("%w", err)
	}
	tree, _ := syntax.Parse(text, syntax.Perl) // as Compile has done
	return &Pattern{compiled, clues(tree)}, nil
}

// MayMatch is a quick test of a symbol or a name.
func (p *Pattern) MayMatch(text string) bool {
	return slices.ContainsFunc(p.Clues, func(clue string) bool { return strings.Contains(text, clue) })
}

// encodedWords are those that a name can have though its symbol does not spell them.
const encodedWords = `std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator new delete
	co_await void bool wchar_t char8_t char16_t char32_t unsigned short int long float double __int128 __float128 _Float16
	const volatile restrict _Complex __vector decltype nullptr auto true false sizeof alignof noexcept typename template
	static_cast reinterpret_cast const_cast dynamic_cast lambda unnamed type anonymous namespace parm this abi
	closure shim vtable impl as for dyn mut fn unsafe extern str usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64`

// A number may be encoded too, so a word starts with a letter.
var patternWord = regexp.MustCompile(`[A-Za-z_]\w*`)

func clues(tree *syntax.Regexp) []string {
	best := []string{""}
	consider := func(texts []string) {
		if shortest(texts) > shortest(best) {
			best = texts
		}
	}
	switch tree.Op {
	case syntax.OpLiteral:
		for _, word := range patternWord.FindAllString(string(tree.Rune), -1) {
			if tree.Flags&syntax.FoldCase == 0 && !strings.Contains(encodedWords, word) {
				consider([]string{word})
			}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			consider(clues(part))
		}
	case syntax.OpAlternate:
		var all []string
		for _, part := range tree.Sub {
			all = append(all, clues(part)...)
		}
		consider(all)
	default:
	}
	return best
}

func shortest(texts []string) int {
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}
