package session

import (
	"errors"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/value"
)

// Coroutine returns the frame of the coroutine that a handle, a promise or an address stands for.
func (s *Scope) Coroutine(v value.Value) (*stack.Frame, error) {
	address, err := s.Session.Stacks.FrameOf(v)
	if err != nil {
		return nil, err
	}
	return s.Session.Stacks.Coroutine(s.Thread.ID, address)
}

// presentCoroutine is the printer of handles and promises. Without debug information for the coroutine, it leaves them raw.
func (s *Session) presentCoroutine(v value.Value) (value.View, bool) {
	address, isHandle, err := printers.HandleAddress(v)
	switch {
	case err != nil, !isHandle && !printers.IsPromise(v.Type):
		return nil, false
	case isHandle && address == 0:
		return value.Wrapper{Empty: "null"}, true
	case isHandle && s.Stacks.IsNoop(address):
		return value.Wrapper{Empty: "noop"}, true
	}
	scope := s.In(s.Selected())
	scope.env = v.Env()
	frame, err := scope.Coroutine(v)
	switch {
	case isHandle && errors.Is(err, stack.ErrNoCoroutine), fault.CodeOf(err) == fault.Interrupted:
		return value.Damaged{Err: err}, true
	case err != nil:
		return nil, false
	}
	if own, _ := v.Address(); !isHandle && !isPromiseOf(frame, v, own) {
		return nil, false // a base class, which is shown within the promise
	}
	record, err := scope.coroutineRecord(frame)
	if !isHandle && err == nil {
		var members []value.Member
		members, err = v.Members()
		record.Fields = append(record.Fields, scope.group("promise", members))
	}
	if err != nil {
		return value.Damaged{Err: err}, true
	}
	return record, true
}

func isPromiseOf(frame *stack.Frame, v value.Value, address uint64) bool {
	promise := frame.Coroutine.Promise(v.Env())
	own, _ := promise.Address()
	return own == address && value.SameType(promise.Type, v.Type)
}

func (s *Scope) coroutineRecord(frame *stack.Frame) (value.Record, error) {
	text := func(name, text string) value.Member {
		return value.Member{Name: name, Value: value.FromString(s.env, text)}
	}
	fields := []value.Member{text("function", frame.Function), text("state", frame.Coroutine.State)}
	if frame.Line != 0 {
		line := value.FromInt(s.env, s.env.IntType(4, true), int64(frame.Line))
		fields = append(fields, text("file", frame.File), value.Member{Name: "line", Value: line})
	}
	if frame.Guessed && frame.Coroutine.State == stack.Suspended {
		fields = append(fields, value.Member{Name: "guessed", Value: value.FromBool(s.env, true)})
	}
	fields = append(fields, value.Member{Name: "address", Value: value.PointerTo(s.env, &ctype.Type{}, frame.Coroutine.Address)})
	args, locals, err := s.VariablesOf(frame)
	for i, list := range [][]Local{args, locals} {
		var members []value.Member
		for _, local := range list {
			if !local.Shadowed {
				members = append(members, value.Member{Name: local.Name, Value: local.Value})
			}
		}
		if len(members) > 0 {
			fields = append(fields, s.group([]string{"args", "locals"}[i], members))
		}
	}
	return value.Record{Fields: fields}, err
}

func (s *Scope) group(name string, members []value.Member) value.Member {
	return value.Member{Name: name, Value: value.FromView(s.env, &ctype.Type{Kind: ctype.Struct, Name: name}, value.Record{Fields: members})}
}

// Stacks returns the walker of the stack that the scope's frame is in.
func (s *Scope) Stacks() *stack.Walker { return s.Session.Stacks.From(s.Origin) }

// AwaitersOf returns the origin of the stack of a coroutine's awaiters.
func (s *Scope) AwaitersOf(v value.Value) (stack.Origin, error) {
	address, err := s.Session.Stacks.FrameOf(v)
	return stack.Origin{Kind: stack.Awaiters, Address: address}, err
}

// contextKinds is indexed by the names that the C libraries give to these types and to their structs.
var contextKinds = map[string]stack.OriginKind{
	"__jmp_buf_tag": stack.JumpBuffer, "__jmp_buf": stack.JumpBuffer, "jmp_buf": stack.JumpBuffer, "sigjmp_buf": stack.JumpBuffer,
	"ucontext_t": stack.UserContext, "ucontext": stack.UserContext, "__ucontext": stack.UserContext,
}

// ContextOf returns the origin that a jmp_buf, a ucontext_t, a pointer to either, or an address stands for.
func (s *Scope) ContextOf(v value.Value) (stack.Origin, error) {
	v, view, err := v.Unwrap()
	if pointer, ok := view.(value.SmartPointer); ok {
		v = pointer.Pointer
	}
	if err != nil {
		return stack.Origin{}, err
	}
	origin := stack.Origin{Kind: stack.AnyContext}
	var pointers int
	for t := v.Type; t != nil && origin.Kind == stack.AnyContext; t = t.Elem {
		if kind, ok := contextKinds[t.Name]; ok {
			origin.Kind = kind
		} else if t.Kind == ctype.Pointer {
			pointers++
		}
	}
	untyped := value.IsInteger(v.Type) || v.Kind() == ctype.Pointer && v.Type.Underlying().Elem.Underlying().Kind == ctype.Void
	address, inMemory := v.Address()
	switch {
	case pointers > 1 || origin.Kind == stack.AnyContext && !untyped:
		err = fault.Syntax.Errorf("%s is not a jmp_buf, a ucontext_t, a pointer to one, or an address", v.Type)
	case untyped || v.Kind() == ctype.Pointer:
		address, err = v.Uint()
	case !inMemory:
		err = fault.OptimizedOut.Errorf("this %s is not in memory", v.Type)
	}
	if err == nil && address == 0 {
		err = fault.Unreadable.Errorf("the pointer to the %s is null", origin.Kind)
	}
	origin.Address = address
	return origin, err
}
