package session

import (
	"maps"

	"github.com/tlv/tlv/internal/eval/value"
)

// Function is a script's function that expressions can call.
type Function struct {
	// Shipped means that its script comes with tlv. It gives way to a user's function.
	Shipped bool
	Call    func(scope *Scope, args []value.Value) (value.Value, error)
}

// DefineFunction adds a function, in place of any of the same name.
func (s *Session) DefineFunction(name string, f Function) {
	if other, ok := s.functions[name]; ok && f.Shipped && !other.Shipped {
		return
	}
	functions := map[string]Function{}
	maps.Copy(functions, s.functions)
	functions[name] = f
	s.functions = functions
}

// Call implements expr.Scope.
func (s *Scope) Call(name string, args []value.Value) (result value.Value, found bool, err error) {
	if f, ok := s.Session.functions[name]; ok {
		result, err = f.Call(s, args)
		return result, true, err
	}
	return s.callByReading(name, args)
}
