package expr

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// typeSpec is a type as it was written.
type typeSpec struct {
	base string // a name, or a fundamental type in its usual spelling
	// derivations lead from the base to the type, innermost first.
	derivations []derivation
	// unambiguous means that the text cannot be an expression.
	unambiguous bool
}

// derivation makes a pointer, reference, array, function or qualified type of another.
type derivation struct {
	shape  ctype.Type
	params []*typeSpec
}

// tryType parses a type if one comes next, and otherwise consumes nothing.
func (p *parser) tryType() *typeSpec {
	if p.err != nil || !p.atName() {
		return nil
	}
	start := p.next
	spec := p.typeName()
	if p.err != nil {
		p.next, p.err = start, nil
		return nil
	}
	return spec
}

func (p *parser) typeName() *typeSpec {
	defer p.nest()()
	spec := &typeSpec{}
	first := p.peek()
	var keywords []string
	for more := true; more; {
		switch t := p.peek(); {
		case p.accept("const", "volatile"):
			spec.derivations = append(spec.derivations, qualifier(t.text))
		case spec.base == "" && slices.Contains(fundamentalWords, t.text):
			keywords = append(keywords, p.take().text)
		case spec.base != "" || len(keywords) > 0:
			more = false
		case p.accept("struct", "class", "union", "enum", "typename"):
			spec.unambiguous = true
		case p.atName() && !t.is("sizeof", "true", "false", "nullptr", "NULL"):
			spec.base = p.qualifiedName(inType)
			more = p.err == nil
		default:
			p.expected("a type")
			more = false
		}
	}
	if len(keywords) > 0 {
		spec.base = fundamentalName(keywords)
		if spec.base == "" {
			p.fail(first, strings.Join(keywords, " ")+" is not a type")
		}
	}
	spec.derivations = append(spec.derivations, p.declarator()...)
	// An expression can look like an array or function type, but like no other derived one.
	spec.unambiguous = spec.unambiguous || len(keywords) > 0 || isTypeWord(strings.TrimPrefix(spec.base, "std::")) ||
		slices.ContainsFunc(spec.derivations, func(d derivation) bool {
			return d.shape.Kind != ctype.Function && (d.shape.Kind != ctype.Array || d.shape.Len == ctype.UnknownLen)
		})
	return spec
}

func qualifier(name string) derivation {
	return derivation{shape: ctype.Type{Kind: ctype.Qualified, Name: name}}
}

// declarator parses what follows a base type, such as "*const *" or "(*)[3]".
func (p *parser) declarator() []derivation {
	defer p.nest()()
	var prefixes, inner, suffixes []derivation
	for t := p.peek(); p.accept("*", "&", "&&", "const", "volatile"); t = p.peek() {
		switch t.text {
		case "*":
			prefixes = append(prefixes, derivation{shape: ctype.Type{Kind: ctype.Pointer}})
		case "&", "&&":
			prefixes = append(prefixes, derivation{shape: ctype.Type{Kind: ctype.Reference, RValue: t.is("&&")}})
		default:
			prefixes = append(prefixes, qualifier(t.text))
		}
	}
	if p.at(p.next+1).is("*", "&") && p.accept("(") {
		inner = p.declarator()
		p.expect(")")
	}
	for p.peek().is("[", "(") {
		if p.take().is("[") {
			suffixes = append(suffixes, p.arrayBound())
		} else {
			suffixes = append(suffixes, p.parameterTypes())
		}
	}
	slices.Reverse(suffixes)
	all := slices.Concat(prefixes, suffixes, inner)
	if len(all) > maxNesting {
		p.fail(p.peek(), "the type is nested too deeply")
	}
	return all
}

func (p *parser) arrayBound() derivation {
	defer p.expect("]")
	array := derivation{shape: ctype.Type{Kind: ctype.Array, Len: ctype.UnknownLen}}
	if !p.peek().is("]") {
		length, err := strconv.ParseInt(p.peek().text, 0, 64)
		if err != nil {
			p.expected("the array's length")
		}
		p.next++
		array.shape.Len = length
	}
	return array
}

func (p *parser) parameterTypes() derivation {
	defer p.expect(")")
	function := derivation{shape: ctype.Type{Kind: ctype.Function}}
	for more := !p.peek().is(")"); more; more = p.accept(",") {
		function.shape.Variadic = p.accept("...")
		if !function.shape.Variadic {
			function.params = append(function.params, p.typeName())
		}
	}
	return function
}

// isType reports whether ambiguous text names a type. A variable wins.
func isType(scope Scope, spec *typeSpec) bool {
	if spec.unambiguous {
		return true
	}
	isCall := func(d derivation) bool { return d.shape.Kind == ctype.Function }
	if slices.ContainsFunc(spec.derivations, isCall) || isVariable(scope, spec.base) {
		return false
	}
	_, err := spec.resolve(scope)
	return !errors.Is(err, fault.NoSymbol)
}

func (spec *typeSpec) resolve(scope Scope) (*ctype.Type, error) {
	env := scope.Env()
	t := builtinType(env, spec.base)
	if t == nil {
		var err error
		t, err = scope.Type(spec.base)
		if err != nil {
			return nil, err
		}
	}
	for _, d := range spec.derivations {
		derived := d.shape
		derived.Elem = t
		if derived.Kind == ctype.Pointer || derived.Kind == ctype.Reference {
			derived.Size = uint64(env.Arch.PointerSize)
		}
		for _, param := range d.params {
			paramType, err := param.resolve(scope)
			if err != nil {
				return nil, err
			}
			derived.Params = append(derived.Params, paramType)
		}
		t = &derived
	}
	return t, nil
}

// TypeNamed finds a type by any spelling that a cast accepts.
func TypeNamed(env *value.Env, text string) (*ctype.Type, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return e.EvalType(typeScope{env})
}

// typeScope holds types and nothing else, since a printer belongs to no thread.
type typeScope struct{ env *value.Env }

func (s typeScope) Env() *value.Env { return s.env }

func (s typeScope) Type(name string) (*ctype.Type, error) { return s.env.LookupType(name) }

func (typeScope) Name(name string) (value.Value, error) {
	return value.Value{}, fault.NoSymbol.Errorf("there is no type %s", name)
}

func (s typeScope) Dollar(name string) (value.Value, error) { return s.Name("$" + name) }

func (typeScope) Call(string, []value.Value) (value.Value, bool, error) {
	return value.Value{}, false, nil
}

func (typeScope) Repeats() bool { return false }

func (typeScope) SetDollar(string, value.Value, bool) error {
	return fault.Syntax.Errorf("a type cannot assign")
}
