package expr

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	dollarToken
	numberToken
	stringToken
	quotedToken // a character, or a name in single quotes
	punctuation // or any character that is nothing else
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

func (t token) end() int { return t.offset + len(t.text) }

// tokenPattern has one group for each kind of token, in order. A ">" always stands alone,
// because it may close template arguments; the parser joins it to its neighbors. A number
// that starts with a dot takes no second one, because t.0.1 is two members.
var tokenPattern = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`([\pL_][\pL\pN_$]*(?:\[abi:\w+\])*|\(anonymous namespace\))`,
	`(\$[\w$]*)`,
	`(0[xX](?:[pP][+-]|'\w|[\w.])*|\d(?:[eE][+-]|'\w|[\w.])*|\.\d(?:[eE][+-]|\w)*)`,
	`("(?:\\.|[^"\\])*")`,
	`('(?:\\.|[^'\\])+')`,
	`(::|->|\+\+|--|&&|\|\||<<=?|\.\.\.|[-+*/%&|^<=!]=|(?s:.))`,
}, "|") + `)`)

// lex splits text into tokens, the last of which is an endToken.
func lex(text string) []token {
	var tokens []token
	for offset := 0; offset < len(text); {
		if r, size := utf8.DecodeRuneInString(text[offset:]); unicode.IsSpace(r) {
			offset += size
			continue
		}
		match := tokenPattern.FindStringSubmatch(text[offset:])
		kind := wordToken
		for match[kind] == "" {
			kind++
		}
		tokens = append(tokens, token{kind, match[0], offset})
		offset += len(match[0])
	}
	return append(tokens, token{offset: len(text)})
}

// startsOnlyOperand reports whether t can begin an operand, and cannot be a binary operator.
func (t token) startsOnlyOperand() bool {
	return t.kind != endToken && t.kind != punctuation || t.is("(", "!", "~", "::")
}

// isUnaryOrBinary reports whether t is an operator of both sorts.
func (t token) isUnaryOrBinary() bool { return t.is("+", "-", "*", "&") }

// isDotNumber reports whether t is like .5, which after an operand is a tuple's member.
func (t token) isDotNumber() bool { return t.kind == numberToken && t.text[0] == '.' }

func (t token) is(texts ...string) bool { return slices.Contains(texts, t.text) }
