package expr

import (
	"fmt"
	"regexp"
	"strconv"
)

// ParseColumns is ParseList for expressions that may each end in "as NAME", with NAME a word or a string.
func ParseColumns(text string) ([]*Expr, error) {
	p, err := newParser(text, nil)
	if err != nil {
		return nil, err
	}
	// Elsewhere "as" is a name like any other.
	for i := 1; i < len(p.tokens); i++ {
		name, after := p.at(i+1), p.at(i+2)
		isName := name.kind == wordToken && !name.is("const", "volatile") || name.kind == stringToken
		if p.tokens[i].is("as") && isName && (after.kind == endToken || after.is(",")) {
			p.tokens[i].kind = punctuation
		}
	}
	return p.list()
}

func (t token) startsColumnName() bool { return t.kind == punctuation && t.text == "as" }

// columnName reads "as NAME", if that comes next.
func (p *parser) columnName() string {
	if !p.peek().startsColumnName() {
		return ""
	}
	p.take()
	t := p.take()
	if t.kind == wordToken {
		// A Rust programmer means a cast, and would take the value for its result.
		if rustNumber.MatchString(t.text) {
			p.fail(t, fmt.Sprintf("`as` names a column; for a cast, write (%s)x", t.text))
		}
		return t.text
	}
	name, err := strconv.Unquote(t.text)
	if err != nil || name == "" {
		p.fail(t, "this cannot be a column's name")
	}
	return name
}

var rustNumber = regexp.MustCompile(`^(?:[iu](?:8|16|32|64|128|size)|f32|f64|char|bool)$`)
