package session

import (
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// A resolvedName is what a name stands for. At most one field is set.
type resolvedName struct {
	local  *value.Value // or a member of `this`
	static *program.Variable
}

func (r resolvedName) isFortran() bool {
	if r.local != nil {
		return r.local.Type.Fortran
	}
	return r.static.Type != nil && r.static.Type.Fortran
}

// RememberNames makes the scope look up each name once. It must then be dropped before the target changes.
func (s *Scope) RememberNames() *Scope {
	s.names = map[string]value.Value{}
	return s
}

// Name implements expr.Scope.
func (s *Scope) Name(name string) (value.Value, error) {
	if v, ok := s.names[name]; ok {
		return v, nil
	}
	v, err := s.lookUp(name)
	if err == nil && s.names != nil {
		s.names[name] = v
	}
	return v, err
}

func (s *Scope) lookUp(name string) (value.Value, error) {
	found, err := s.resolve(name)
	switch {
	case err != nil:
		return value.Value{}, err
	case found.local != nil:
		s.narrow(perThread)
		return *found.local, nil
	case found.static.PerThread():
		s.narrow(perTLS)
	case found.static.Storage != debuginfo.Constant:
		s.narrow(processWide)
	}
	if s.initial {
		if _, err := s.Session.Address(found.static, s.Thread.ID, nil); errors.Is(err, fault.NotAllocated) {
			return s.Session.InitialValue(s.env, found.static)
		}
	}
	return s.Session.Value(s.env, found.static, s.Thread.ID), nil
}

// Variable returns the one variable with static or thread storage that a name stands for.
func (s *Scope) Variable(name string) (*program.Variable, error) {
	found, err := s.resolve(name)
	if err == nil && found.local != nil {
		err = fault.Unsupported.Errorf(
			"%s is a local variable or a member of `this` in frame %d; for a static or thread-local of that name, write ::%[1]s", name, s.Frame)
	}
	return found.static, err
}

// resolve looks at the stack only if it must, since that loads debug information that a thread-local does not
// need.
func (s *Scope) resolve(name string) (resolvedName, error) {
	if unqualified.MatchString(name) && !s.meansThreadLocal(name) {
		frame, err := s.optionalFrame()
		if err != nil {
			return resolvedName{}, err
		}
		if frame != nil {
			if found, err := s.inFrame(frame, name); found != (resolvedName{}) || err != nil {
				return found, err
			}
			name = s.qualified(name, frame.Call.Function)
		}
	}
	static, err := s.static(name)
	if s.Session.Target.Nonblocking && errors.Is(err, fault.NoSymbol) && unqualified.MatchString(name) {
		err = fault.NoSymbol.Errorf("%w (local variables need registers, which --nonblocking does not read)", err)
	}
	// Fortran ignores case, and the C library has many private names such as M and P.
	if lower := strings.ToLower(name); lower != name && (err == nil || errors.Is(err, fault.Ambiguous)) && s.Session.OnlyInRuntime(name) {
		if folded, err := s.resolve(lower); err == nil && folded.isFortran() {
			return folded, nil
		}
	}
	return resolvedName{static: static}, err
}

// meansThreadLocal reports whether a thread-local takes precedence over a local of the same name. In a table of
// threads, a column must show the same variable in every row.
func (s *Scope) meansThreadLocal(name string) bool {
	if name == "errno" {
		return true
	}
	if !s.MultiThread || !s.Session.AnySymbols(func(t *debuginfo.SymbolTable) bool { return t.HasThreadLocal(name) }) {
		return false
	}
	variables, err := s.Session.Lookup(name)
	return err != nil || slices.ContainsFunc(variables, func(v *program.Variable) bool { return v.PerThread() })
}

// qualified prefixes a name with the innermost class or namespace around a function that has such a variable.
func (s *Scope) qualified(name string, function cxxname.Path) string {
	for depth := len(function) - 1; depth > 0; depth-- {
		query := cxxname.Query{Rooted: true, Path: append(function[:depth:depth], cxxname.Part{Name: name})}
		exact := func(path cxxname.Path) bool { return query.Match(path) == cxxname.Exact }
		if s.Session.AnySymbols(func(t *debuginfo.SymbolTable) bool { return slices.ContainsFunc(t.QualifiedNames(name), exact) }) {
			return cxxname.Quote(query.Path.String())
		}
	}
	return name
}

func (s *Scope) static(name string) (*program.Variable, error) {
	variables, err := s.Session.Lookup(name)
	if err != nil {
		return nil, err
	}
	nearest := variables
	if len(variables) > 1 {
		frame, err := s.optionalFrame()
		if err != nil {
			return nil, err
		}
		if frame != nil && len(frame.Call.Scopes) > 0 {
			nearest = nearestTo(frame, name, variables)
		}
	}
	if len(nearest) != 1 || nearest[0].Ambiguous {
		return nil, program.Ambiguity(name, variables)
	}
	return nearest[0], nil
}

// nearestTo returns the variables of a frame's function, or else those of its unit.
func nearestTo(frame *stack.Frame, name string, variables []*program.Variable) []*program.Variable {
	declared := func(here func(debuginfo.Name) bool) []*program.Variable {
		return slices.DeleteFunc(slices.Clone(variables), func(v *program.Variable) bool {
			return v.Module != frame.Module && v.Interposed != frame.Module || !slices.ContainsFunc(v.Names, here)
		})
	}
	function := frame.Call.Scopes[0]
	ref := debuginfo.DeclarationRef(function)
	if own := declared(func(n debuginfo.Name) bool { return n.Function == ref }); len(own) > 0 {
		return own
	}
	// After link-time optimization, the code's unit is not the source file's.
	declaration, err := function.Declaration()
	queries, _ := cxxname.Parse(name) // Lookup has parsed it
	return declared(func(n debuginfo.Name) bool {
		inUnit := n.Unit == function.Unit || err == nil && n.Unit == declaration.Unit
		return inUnit && slices.ContainsFunc(queries, func(q cxxname.Query) bool { return n.Match(q) == cxxname.Exact })
	})
}
