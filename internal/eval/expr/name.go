package expr

import (
	"errors"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/fault"
)

// maxTemplateNesting bounds the search for the end of a list of template arguments.
const maxTemplateNesting = 64

// nameContext is where a name stands, which decides what a "<" after it can mean.
type nameContext uint8

const (
	inExpression nameContext = iota // template arguments, or a comparison
	inType                          // always template arguments
	inMember                        // template arguments only if "::" follows
)

// atCharacter tells 'a' from the quoted names 'a::v1' and 'a'::v1.
func (p *parser) atCharacter() bool {
	t := p.peek()
	return t.kind == quotedToken && !p.at(p.next+1).is("::") && (t.text[1] == '\\' || utf8.RuneCountInString(t.text) == len("'a'"))
}

func (p *parser) atName() bool {
	t := p.peek()
	return t.kind == wordToken || t.kind == quotedToken && !p.atCharacter() || t.is("::")
}

func (p *parser) memberName() string {
	if p.peek().kind == numberToken {
		return p.take().text
	}
	return p.qualifiedName(inMember)
}

// qualifiedName reads a name such as ::a::Pool<int>::get(int) const::calls, as typed.
func (p *parser) qualifiedName(context nameContext) string {
	start := p.next
	p.accept("::")
	for more := true; more; more = p.accept("::") {
		if kind := p.peek().kind; kind != wordToken && kind != quotedToken {
			p.expected("a name")
		}
		p.next++
		if end, ok := p.templateArguments(start, context); ok {
			p.next = end
		}
		if end, ok := p.parameters(p.next); ok {
			p.next = end
		}
	}
	return p.source(start)
}

// parameters finds the end of a function's parameters, if "::" comes after them.
func (p *parser) parameters(start int) (int, bool) {
	i := start
	for p.at(i).is("(") { // operator() has two pairs
		i = p.afterParentheses(i)
		if i < 0 {
			return 0, false
		}
	}
	for i > start && p.at(i).is("const", "volatile") {
		i++
	}
	return i, p.at(i).is("::")
}

// afterParentheses returns the index after the ")" that matches the "(" at i, or -1.
func (p *parser) afterParentheses(i int) int {
	for depth := 0; p.at(i).kind != endToken && depth <= maxNesting; i++ {
		if p.at(i).is("(") {
			depth++
		} else if p.at(i).is(")") {
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// templateArguments finds the end of the arguments that come next, if "<" starts any here.
func (p *parser) templateArguments(nameStart int, context nameContext) (int, bool) {
	end, list := p.scanArguments()
	if end < 0 {
		return 0, false
	}
	_, qualifies := p.parameters(end)
	switch next := p.at(end); {
	case qualifies || context == inType:
		return end, true
	case context == inMember:
		return end, false
	case list.namesType:
		return end, true
	case next.is(">", "=") && next.offset == p.at(end-1).end(): // a<b>>c, a<b>=c
		return end, false
	case !next.isUnaryOrBinary() && !next.is("("):
		return end, !next.startsOnlyOperand()
	case list.hasComma && p.peek().offset > p.at(p.next-1).end(): // a < b, c > -1
		return end, false
	case p.scope == nil:
		p.guessed = true
		return end, true
	default:
		instance := p.text[p.at(nameStart).offset:p.at(end-1).end()]
		return end, isVariable(p.scope, instance) || !isVariable(p.scope, p.source(nameStart))
	}
}

// notInArguments are tokens that the name of a template instance never holds.
var notInArguments = []string{")", "&&", "||", "==", "!=", "<=", "?", ":", "=", ".", "->", "static_cast", "reinterpret_cast"}

// argumentList is what the tokens between "<" and ">" show about the list.
type argumentList struct{ namesType, hasComma bool }

// scanArguments returns the index after the ">" that closes the next token, or -1 if that is
// no "<", or if what follows cannot be template arguments.
func (p *parser) scanArguments() (end int, list argumentList) {
	if !p.peek().is("<") {
		return -1, list
	}
	depth, inBrackets, unbalanced := 0, false, false
	for i := p.next; i >= 0 && !unbalanced && depth <= maxTemplateNesting; {
		t, next := p.at(i), p.at(i+1)
		i++
		switch {
		case t.is("("):
			i = p.afterParentheses(i - 1)
		case t.is("[", "]"):
			inBrackets, unbalanced = t.is("["), t.is("]") && !inBrackets
		case t.is("<"):
			depth++
		case t.is(">"):
			depth--
			if depth == 0 {
				return i, list
			}
		case t.is(","):
			list.hasComma = true
		case isTypeWord(t.text), t.is("*", "&", "&&") && next.is(">", ","):
			list.namesType = true
		case t.kind == endToken || t.kind == dollarToken || t.is(notInArguments...):
			return -1, list
		}
	}
	return -1, list
}

// isVariable reports whether the scope has a value of that name, readable or not.
func isVariable(scope Scope, name string) bool {
	_, err := scope.Name(name)
	return !errors.Is(err, fault.NoSymbol)
}
