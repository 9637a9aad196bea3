package expr

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/value"
)

type (
	integerLiteral struct {
		number   *big.Int
		decimal  bool
		unsigned bool // has the suffix U
		longs    int  // the number of suffixes L
	}
	floatLiteral struct {
		number *big.Float
		size   uint64
	}
	characterLiteral string
	stringLiteral    string
	keywordLiteral   string
)

var (
	integerPattern = regexp.MustCompile(`^(0x[0-9a-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)(u?l{0,2}|l{1,2}u)$`)
	floatPattern   = regexp.MustCompile(`^(0x[0-9a-f.]+p[+-]?\d{1,5}|\d*\.\d*(?:e[+-]?\d{1,5})?|\d+e[+-]?\d{1,5})([fl]?)$`)
	escapePattern  = regexp.MustCompile(`^\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|['"?])`)
)

func parseLiteral(t token) (node, error) {
	if t.kind == numberToken {
		return parseNumber(t.text)
	}
	text, err := unescape(t.text[1 : len(t.text)-1])
	switch {
	case t.kind == stringToken || err != nil:
		return stringLiteral(text), err
	case utf8.RuneCountInString(text) != 1:
		return nil, errors.New("single quotes hold one character, or a name")
	default:
		return characterLiteral(text), nil
	}
}

func parseNumber(text string) (node, error) {
	plain := strings.ToLower(strings.NewReplacer("'", "", "_", "").Replace(text))
	if match := integerPattern.FindStringSubmatch(plain); match != nil {
		number, _ := new(big.Int).SetString(match[1], 0) // the pattern admits only what this takes
		if number.BitLen() > 128 {
			return nil, fmt.Errorf("%s does not fit in 128 bits", text)
		}
		return integerLiteral{number, plain[0] != '0', strings.Contains(match[2], "u"), strings.Count(match[2], "l")}, nil
	}
	if match := floatPattern.FindStringSubmatch(plain); match != nil {
		const precision = 512 // so far beyond any type's that rounding twice does no harm
		if number, _, err := big.ParseFloat(match[1], 0, precision, big.ToNearestEven); err == nil {
			return floatLiteral{number, map[string]uint64{"f": 4, "": 8, "l": 16}[match[2]]}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a number", text)
}

// unescape handles the escapes in which C differs from Go, and leaves the rest to strconv.
func unescape(s string) (string, error) {
	var out []byte
	for s != "" {
		if s[0] != '\\' {
			out, s = append(out, s[0]), s[1:]
			continue
		}
		match := escapePattern.FindStringSubmatch(s)
		if match == nil {
			r, _, rest, err := strconv.UnquoteChar(s, 0)
			if err != nil {
				return "", fmt.Errorf("unknown escape %.2s", s)
			}
			out, s = utf8.AppendRune(out, r), rest
			continue
		}
		code, err := uint64(s[1]), error(nil)
		if match[1] != "" {
			code, err = strconv.ParseUint(match[1], 8, 8)
		} else if match[2] != "" {
			code, err = strconv.ParseUint(match[2], 16, 8)
		}
		if err != nil {
			return "", fmt.Errorf("the escape %s does not fit in a byte", match[0])
		}
		out, s = append(out, byte(code)), s[len(match[0]):]
	}
	return string(out), nil
}

// eval gives the literal the first type that holds it. Without a suffix, a decimal number
// is never unsigned.
func (n integerLiteral) eval(e *evaluator) (value.Value, error) {
	bits := uint64(n.number.BitLen())
	for _, size := range []uint64{4, uint64(e.env.Arch.PointerSize), 8, 16}[n.longs:] {
		if !n.unsigned && bits < 8*size {
			return value.FromBig(e.env, e.env.IntType(size, true), n.number), nil
		}
		if (n.unsigned || !n.decimal) && bits <= 8*size {
			return value.FromBig(e.env, e.env.IntType(size, false), n.number), nil
		}
	}
	return value.FromBig(e.env, e.env.IntType(16, false), n.number), nil
}

func (n floatLiteral) eval(e *evaluator) (value.Value, error) {
	return value.FromBigFloat(e.env, value.FloatType(n.size), n.number), nil
}

func (n characterLiteral) eval(e *evaluator) (value.Value, error) {
	if len(n) == 1 {
		return value.FromBytes(e.env, e.env.CharType(), []byte(n)), nil
	}
	r, _ := utf8.DecodeRuneInString(string(n))
	return value.FromInt(e.env, builtinType(e.env, "char32_t"), int64(r)), nil
}

func (n stringLiteral) eval(e *evaluator) (value.Value, error) {
	return value.FromString(e.env, string(n)), nil
}

func (n keywordLiteral) eval(e *evaluator) (value.Value, error) {
	if n == "true" || n == "false" {
		return value.FromBool(e.env, n == "true"), nil
	}
	return value.PointerTo(e.env, &ctype.Type{Kind: ctype.Void}, 0), nil
}
