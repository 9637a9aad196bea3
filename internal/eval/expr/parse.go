package expr

import (
	"fmt"
	"strings"
)

// parser reads tokens by recursive descent. After its first error it sees only the end of
// the text, so every rule returns without checking for errors.
type parser struct {
	text   string
	tokens []token
	next   int
	depth  int
	err    error

	scope   Scope // resolves ambiguous names; nil if the parser has to guess
	guessed bool
	mutates bool
}

func newParser(text string, scope Scope) (*parser, error) {
	if len(text) > maxLength {
		return nil, syntaxError(text, maxLength, fmt.Sprintf("an expression can be at most %d bytes long", maxLength))
	}
	return &parser{text: text, tokens: lex(text), scope: scope}, nil
}

func (p *parser) at(i int) token {
	if p.err != nil || i >= len(p.tokens) {
		return p.tokens[len(p.tokens)-1]
	}
	return p.tokens[i]
}

func (p *parser) peek() token { return p.at(p.next) }

func (p *parser) take() token {
	t := p.peek()
	p.next++
	return t
}

func (p *parser) accept(texts ...string) bool {
	found := p.peek().is(texts...)
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) fail(t token, message string) {
	if p.err == nil {
		p.err = syntaxError(p.text, t.offset, message)
	}
}

func (p *parser) expected(what string) {
	switch t := p.peek(); {
	case t.kind == endToken:
		p.fail(t, "expected "+what+", but the text ends")
	case t.is(`"`, "'"):
		p.fail(t, "this quote is not closed")
	case t.is("++", "--"):
		p.fail(t, fmt.Sprintf("%s is not supported; write %c= 1", t.text, t.text[0]))
	default:
		p.fail(t, fmt.Sprintf("expected %s, not %q", what, t.text))
	}
}

// nest counts one level of recursion, and returns the function that undoes it.
func (p *parser) nest() func() {
	p.depth++
	if p.depth > maxNesting {
		p.fail(p.peek(), "the expression is nested too deeply")
	}
	return func() { p.depth-- }
}

// source returns the text from token start up to the next one to be read.
func (p *parser) source(start int) string {
	if p.err != nil || p.next <= start {
		return ""
	}
	return p.text[p.at(start).offset:p.at(p.next-1).end()]
}

// item parses a whole expression or type, which in a list may end at a comma.
func (p *parser) item(inList bool) (*Expr, error) {
	ended := func() bool {
		return p.peek().kind == endToken || inList && p.peek().is(",") || p.peek().startsColumnName()
	}
	start := p.next
	e := &Expr{}
	if spec := p.tryType(); spec != nil && ended() {
		e.asType, e.Text = spec, p.source(start)
	}
	afterType := p.next

	p.next, p.guessed, p.mutates = start, false, false
	root := p.expression()
	if !ended() {
		p.expected("an operator")
	}
	switch {
	case p.err == nil:
		e.root, e.Text, e.guessed, e.mutates = root, p.source(start), p.guessed, p.mutates
	case e.asType != nil:
		e.rootErr, p.err, p.next = p.err, nil, afterType
	default:
		return nil, p.err
	}
	return e, nil
}

// precedence ranks the binary operators. The place of @ is the one it has in gdb.
var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, "<=": 7, ">": 7, ">=": 7,
	"<<": 8, ">>": 8, "@": 9, "+": 10, "-": 10, "*": 11, "/": 11, "%": 11,
}

// operator returns the operator that comes next, and the number of tokens in it.
func (p *parser) operator() (string, int) {
	op, count := p.peek().text, 1
	for op == ">" || op == ">>" {
		t := p.at(p.next + count)
		if t.offset != p.peek().offset+len(op) || !t.is("=") && op+t.text != ">>" {
			break
		}
		op, count = op+t.text, count+1
	}
	return op, count
}

func (p *parser) expression() node {
	defer p.nest()()
	left := p.binary(1)
	if p.accept("?") {
		then := p.expression()
		p.expect(":")
		return conditional{left, then, p.expression()}
	}
	op, count := p.operator()
	if combining, found := strings.CutSuffix(op, "="); found && (combining == "" || precedence[combining] > 0) {
		p.next += count
		p.mutates = true
		start := p.next
		source := p.expression()
		return assignment{combining, left, source, p.mentions(left, start)}
	}
	return left
}

// mentions reports whether n is a $variable that is among the tokens taken since start.
func (p *parser) mentions(n node, start int) bool {
	variable, isDollar := n.(dollar)
	for i := start; isDollar && i < p.next; i++ {
		if p.at(i).text == "$"+string(variable) {
			return true
		}
	}
	return false
}

func (p *parser) binary(lowest int) node {
	left := p.unary()
	for {
		op, count := p.operator()
		if precedence[op] < lowest {
			return left
		}
		p.next += count
		switch right := p.binary(precedence[op] + 1); op {
		case "&&", "||":
			left = logical{op, left, right}
		case "@":
			left = repeat{left, right}
		default:
			left = binary{op, left, right}
		}
	}
}

func (p *parser) unary() node {
	defer p.nest()()
	if p.peek().is("+", "-", "!", "~", "*", "&") {
		op := p.take().text
		return unary{op, p.unary()}
	}
	start := p.next
	if p.accept("sizeof") {
		if spec := p.typeInParentheses(); spec != nil && p.takeAsType(spec) {
			return sizeof{spec: spec}
		}
		p.next = start + 1
		return sizeof{operand: p.unary()}
	}
	if spec := p.typeInParentheses(); spec != nil {
		next := p.peek()
		ambiguous := next.isUnaryOrBinary() || next.isDotNumber()
		if spec.unambiguous || !ambiguous && next.startsOnlyOperand() || ambiguous && p.takeAsType(spec) {
			return cast{spec: spec, operand: p.unary()}
		}
	}
	p.next = start
	return p.postfix(p.primary())
}

func (p *parser) typeInParentheses() *typeSpec {
	if p.accept("(") {
		if spec := p.tryType(); spec != nil && p.accept(")") {
			return spec
		}
	}
	return nil
}

// takeAsType reports whether text that could be a type or an expression is a type.
func (p *parser) takeAsType(spec *typeSpec) bool {
	if p.scope == nil {
		p.guessed = p.guessed || !spec.unambiguous
		return spec.unambiguous
	}
	return isType(p.scope, spec)
}

func (p *parser) postfix(operand node) node {
	for {
		switch t := p.peek(); {
		case p.accept(".", "->"):
			if p.peek().kind != wordToken && p.peek().kind != numberToken {
				p.expected("a member's name")
			}
			operand = member{operand, p.memberName(), t.is("->")}
		case p.atComponent(operand):
			p.next++
			operand = member{operand: operand, name: p.take().text}
		case t.isDotNumber():
			operand = member{operand: operand, name: p.take().text[1:]}
		case p.accept("["):
			operand = p.subscript(operand)
		case p.accept("("):
			operand = call{operand, p.arguments()}
		default:
			return operand
		}
	}
}

func (p *parser) subscript(operand node) node {
	defer p.expect("]")
	var low, high node
	if !p.peek().is(":") {
		low = p.expression()
	}
	if !p.accept(":") {
		return index{operand, low}
	}
	if !p.peek().is("]") {
		high = p.expression()
	}
	return slice{operand, low, high}
}

func (p *parser) arguments() []node {
	var arguments []node
	for more := !p.peek().is(")"); more; more = p.accept(",") {
		arguments = append(arguments, p.argument())
	}
	p.expect(")")
	return arguments
}

func (p *parser) primary() node {
	switch t := p.peek(); {
	case p.accept("("):
		defer p.expect(")")
		return p.expression()
	case p.atCommonBlock():
		p.next++
		return p.commonBlock()
	case t.kind == dollarToken:
		return dollar(p.take().text[1:])
	case t.kind == numberToken || t.kind == stringToken || p.atCharacter():
		literal, err := parseLiteral(p.take())
		if err != nil {
			p.fail(t, err.Error())
		}
		return literal
	case p.accept("true", "false", "nullptr", "NULL"):
		return keywordLiteral(t.text)
	case p.accept("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"):
		p.expect("<")
		spec := p.typeName()
		p.expect(">")
		p.expect("(")
		defer p.expect(")")
		return cast{t.text, spec, p.expression()}
	case isTypeWord(t.text):
		p.fail(t, "expected a value, but "+t.text+" starts a type")
	case p.atName():
		return name(p.qualifiedName(inExpression))
	default:
		p.expected("a value")
	}
	return nil
}
