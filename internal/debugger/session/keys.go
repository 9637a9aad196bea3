package session

import (
	"fmt"
	"math"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
)

// callByReading answers the calls whose results are in the thread's own storage.
func (s *Scope) callByReading(name string, args []value.Value) (result value.Value, found bool, err error) {
	if s.Session.Target.CLibrary == nil {
		return result, false, nil
	}
	if name == "pthread_getspecific" {
		result, err = s.getSpecific(args)
		return result, true, err
	}
	if len(args) > 0 {
		return result, false, nil
	}
	function, err := s.static(name)
	if err != nil || function.Type == nil || function.Type.Kind != ctype.Function {
		return result, false, nil // the evaluator says what is wrong with the name
	}
	s.narrow(perTLS)
	result, err = s.Session.Accessed(s.env, function, s.Thread)
	if err != nil {
		err = fmt.Errorf("cannot call %s: %w", name, err)
	}
	return result, true, err
}

func (s *Scope) getSpecific(args []value.Value) (value.Value, error) {
	if len(args) != 1 {
		return value.Value{}, fault.Syntax.Errorf("pthread_getspecific takes one argument, the key")
	}
	argument, err := expr.Plain(args[0])
	if err != nil {
		return value.Value{}, err
	}
	if !value.IsInteger(argument.Type) {
		return value.Value{}, fault.Syntax.Errorf("a pthread key is an integer, not %s", argument.Type)
	}
	number, err := argument.Big()
	if err != nil {
		return value.Value{}, err
	}
	if !number.IsUint64() || number.Uint64() > math.MaxUint32 {
		return value.Value{}, fault.Failed.Errorf("%v is not a pthread key; `keys` lists them", number)
	}
	s.narrow(perTLS)
	key, err := s.Session.Target.CLibrary.Specific(s.Thread.ID, uint32(number.Uint64()))
	result := value.PointerTo(s.env, &ctype.Type{}, key.Value)
	result.Note = key.Note
	return result, err
}

// threadData is the value.Thread of a scope. What a printer finds through it is the thread's own.
type threadData struct{ *Scope }

func (t threadData) Specific(key uint32) (uint64, error) {
	t.narrow(perTLS)
	found, err := t.Session.Target.CLibrary.Specific(t.Thread.ID, key)
	return found.Value, err
}

func (t threadData) Self() (uint64, error) {
	t.narrow(perTLS)
	return t.Session.Target.CLibrary.Self(t.Thread.ID)
}

func (t threadData) KeysUsedBy(function string) ([]uint32, error) {
	return t.Session.Target.CLibrary.KeysUsedBy(function)
}
