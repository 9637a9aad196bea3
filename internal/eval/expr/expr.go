// Package expr parses and evaluates C and C++ expressions, with a little Rust. It never
// runs code in the target.
//
// C cannot be parsed without knowing which names are types, and finding a type can take a
// scan of gigabytes. So Parse needs no scope: it takes the more likely parse of ambiguous
// text. Evaluation parses such a text again, and asks the scope only about those names.
package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// Limits on an expression. Names of C++ template instances run to thousands of bytes.
const (
	maxLength  = 16 << 10
	maxNesting = 200
)

// Scope resolves names. It gets them as they were typed, with any quotes, and fails with
// fault.NoSymbol if nothing has the name.
type Scope interface {
	Env() *value.Env
	// Name finds a variable, enumerator or function.
	Name(name string) (value.Value, error)
	// Type finds a type that is not built in.
	Type(name string) (*ctype.Type, error)
	// Dollar finds a register, an earlier result or a user's variable, named without its $.
	Dollar(name string) (value.Value, error)
	// SetDollar sets a user's variable. It accumulates if the new value is made from the old one.
	SetDollar(name string, v value.Value, accumulates bool) error
	// Repeats reports whether another thread has made the assignment being evaluated, on the same thread-locals.
	Repeats() bool
	// Call answers a call of a named function without running the target's code, if tlv knows how.
	Call(name string, args []value.Value) (result value.Value, found bool, err error)
}

// SyntaxError is a fault.Syntax with a position.
type SyntaxError struct {
	Text    string // what was parsed
	Column  int    // in characters, from 1
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Message) }
func (e *SyntaxError) Unwrap() error { return fault.Syntax }

// Caret returns the text with a second line that points at the column.
func (e *SyntaxError) Caret() string { return e.Text + "\n" + strings.Repeat(" ", e.Column-1) + "^" }

func syntaxError(text string, offset int, message string) error {
	return &SyntaxError{Text: text, Column: utf8.RuneCountInString(text[:offset]) + 1, Message: message}
}

// Expr is a parsed expression or type. It never changes, so threads can share it.
type Expr struct {
	Text string // as typed, without the space around it
	Name string // what follows "as", in ParseColumns

	root    node
	rootErr error     // why the text is not an expression, if it is only a type
	asType  *typeSpec // the text read as a type, if it can be
	guessed bool      // root depends on what some name is
	mutates bool
}

// Parse parses one expression, or a type for EvalType.
func Parse(text string) (*Expr, error) {
	p, err := newParser(text, nil)
	if err != nil {
		return nil, err
	}
	return p.item(false)
}

// ParseList parses expressions that are separated by commas.
func ParseList(text string) ([]*Expr, error) {
	p, err := newParser(text, nil)
	if err != nil {
		return nil, err
	}
	return p.list()
}

func (p *parser) list() ([]*Expr, error) {
	var list []*Expr
	for more := true; more; more = p.accept(",") {
		e, err := p.item(true)
		if err != nil {
			return nil, err
		}
		e.Name = p.columnName()
		if p.err != nil {
			return nil, p.err
		}
		list = append(list, e)
	}
	return list, nil
}

// tree returns the syntax tree, parsing the text again if it was ambiguous without a scope.
func (e *Expr) tree(scope Scope) (node, error) {
	if !e.guessed {
		return e.root, e.rootErr
	}
	p, err := newParser(e.Text, scope)
	if err != nil {
		return nil, err
	}
	exact, err := p.item(false)
	if err != nil {
		return nil, err
	}
	return exact.root, exact.rootErr
}

// Eval evaluates the expression. The result is as lazy as any value: an unreadable one
// may fail only when it is read.
func (e *Expr) Eval(scope Scope) (value.Value, error) {
	root, err := e.tree(scope)
	if err != nil {
		return value.Value{}, err
	}
	return newEvaluator(scope).eval(root)
}

// Holds evaluates the expression as a condition.
func (e *Expr) Holds(scope Scope) (bool, error) {
	root, err := e.tree(scope)
	if err != nil {
		return false, err
	}
	truth, _, err := newEvaluator(scope).truth(root)
	return truth, err
}

// EvalType returns the type that the text names, or that the expression has. It changes
// nothing, and reads memory only to look into a container or a dynamic type.
func (e *Expr) EvalType(scope Scope) (*ctype.Type, error) {
	if e.asType != nil && (e.root == nil || isType(scope, e.asType)) {
		return e.asType.resolve(scope)
	}
	root, err := e.tree(scope)
	if err != nil {
		return nil, err
	}
	v, err := newEvaluator(scope).unevaluated(root)
	return v.Type, err
}

// Root returns the name that a path of members, indexes and slices starts from.
func (e *Expr) Root() (string, bool) {
	for n := e.root; ; {
		switch step := n.(type) {
		case name:
			return string(step), true
		case member:
			n = step.operand
		case index:
			n = step.operand
		case slice:
			n = step.operand
		case call, binary:
			n = e.fortranOperand(step)
		default:
			return "", false
		}
	}
}

// Mutates reports whether the expression assigns, to the target or to a $variable.
func (e *Expr) Mutates() bool { return e.mutates }
