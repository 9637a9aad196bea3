package expr

import (
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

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

func (typeScope) SetDollar(string, value.Value) error {
	return fault.Syntax.Errorf("a type cannot assign")
}
