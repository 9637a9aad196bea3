package session

import (
	"errors"
	"regexp"
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

var unqualified = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// Local is a parameter or variable of a frame. Reading its value may fail.
type Local struct {
	Name  string
	Value value.Value
	// Shadowed means that an inner block declares the same name.
	Shadowed bool
}

// StackFrame returns the scope's frame.
func (s *Scope) StackFrame() (*stack.Frame, error) {
	return s.Stacks().Frame(s.Thread.ID, s.Frame)
}

// Args returns the frame's parameters.
func (s *Scope) Args() ([]Local, error) {
	args, _, err := s.variables()
	return args, err
}

// Locals returns the variables that are in scope in the frame, the outermost block's first.
func (s *Scope) Locals() ([]Local, error) {
	_, locals, err := s.variables()
	return locals, err
}

func (s *Scope) variables() (args, locals []Local, err error) {
	frame, err := s.StackFrame()
	if err != nil {
		return nil, nil, err
	}
	return s.VariablesOf(frame)
}

// VariablesOf returns what Args and Locals would in another of the thread's frames.
func (s *Scope) VariablesOf(frame *stack.Frame) (args, locals []Local, err error) {
	declared, err := frame.Locals()
	for _, d := range declared {
		if local := (Local{d.Name, frame.Value(s.env, d), d.Shadowed}); d.Parameter {
			args = append(args, local)
		} else {
			locals = append(locals, local)
		}
	}
	return args, locals, err
}

// optionalFrame returns nil if the frame cannot be found, so that statics can still be looked up.
func (s *Scope) optionalFrame() (*stack.Frame, error) {
	frame, err := s.StackFrame()
	return frame, onlyInterruption(err)
}

func onlyInterruption(err error) error {
	if fault.CodeOf(err) == fault.Interrupted {
		return err
	}
	return nil
}

// inFrame finds a name among a frame's locals and the members of its `this`. It returns
// neither if the name is not there.
func (s *Scope) inFrame(frame *stack.Frame, name string) (resolvedName, error) {
	locals, err := frame.Declared()
	if err != nil {
		if onlyInterruption(err) == nil {
			s.Session.Monitor.Warnf("ignoring the locals of %s: %v", frame.Function, err)
		}
		return resolvedName{}, onlyInterruption(err)
	}
	find := func(name string) int {
		return slices.IndexFunc(locals, func(local debuginfo.Local) bool { return local.Name == name && !local.Shadowed })
	}
	if find(name) >= 0 {
		local, err := frame.Call.Choose(locals, name)
		if err != nil {
			return resolvedName{}, err
		}
		if static, err := frame.Static(local); static != nil || err != nil {
			return resolvedName{static: static}, err
		}
		return resolvedName{local: new(frame.Value(s.env, local))}, nil
	}
	if path, _ := frame.Call.Associated(name); path != nil { // otherwise the name is looked up everywhere
		static, err := s.static(cxxname.Quote(path.String()))
		if errors.Is(err, fault.NoSymbol) {
			err = fault.OptimizedOut.Errorf("%s is %s, which is not stored in this frame; select that procedure's", name, path)
		}
		return resolvedName{static: static}, err
	}
	if i := find("this"); i >= 0 {
		return s.memberOf(frame.Value(s.env, locals[i]), name)
	}
	return resolvedName{}, nil
}

// memberOf looks in the type, so that a member hides a static even if `this` is optimized out.
func (s *Scope) memberOf(this value.Value, name string) (resolvedName, error) {
	if this.Kind() != ctype.Pointer {
		return resolvedName{}, nil
	}
	class := this.Type.Underlying().Elem
	if !slices.Contains(value.MemberNames(class), name) || isStaticMember(class, name) {
		return resolvedName{}, nil
	}
	object, err := this.Deref()
	if err != nil {
		object = value.Unavailable(s.env, class, err)
	}
	member, err := object.Field(name)
	return resolvedName{local: &member}, err
}

// isStaticMember reports whether a member is static and has storage, as a thread-local does.
func isStaticMember(class *ctype.Type, name string) bool {
	body, err := class.Underlying().Definition()
	return err == nil && slices.ContainsFunc(body.Statics, func(s ctype.Static) bool { return s.Name == name && s.Const == nil })
}
