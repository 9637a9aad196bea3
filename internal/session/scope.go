package session

import (
	"errors"
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/arch"
	"github.com/tlv/tlv/internal/backend"
	"github.com/tlv/tlv/internal/ctype"
	"github.com/tlv/tlv/internal/fault"
	"github.com/tlv/tlv/internal/program"
	"github.com/tlv/tlv/internal/value"
)

// Scope is where an expression is evaluated: one frame of one thread.
type Scope struct {
	Session *Session
	Thread  backend.Thread
	Frame   int
	// Across means that the same expression is being evaluated in several threads.
	Across bool

	env *value.Env
	// initial makes a thread-local that the thread lacks stand for its initial image.
	initial bool
}

// In returns the scope of a thread: its selected frame if it is the selected thread, and
// otherwise its innermost.
func (s *Session) In(thread backend.Thread) *Scope {
	scope := &Scope{Session: s, Thread: thread}
	if thread.ID == s.Thread {
		scope.Frame = s.Frame
	}
	scope.env = &value.Env{
		Memory:      s.Target,
		Writer:      s.Target.Writer,
		Arch:        s.Target.Arch(),
		Symbolize:   s.Symbolize,
		DynamicType: s.DynamicType,
		LookupType:  s.Type,
		Static: func(class *ctype.Type, name string) (value.Value, error) {
			return scope.static("::" + class.Name + "::" + name)
		},
		Printers: s.Printers,
		Check:    func() error { return s.Monitor.Context().Err() },
	}
	if s.ReadOnly != nil {
		scope.env.Writer = refusingWriter{s.ReadOnly}
	}
	return scope
}

type refusingWriter struct{ reason error }

func (w refusingWriter) WriteMemory(uint64, []byte) error { return w.reason }

// Env implements expr.Scope.
func (s *Scope) Env() *value.Env { return s.env }

// Type implements expr.Scope.
func (s *Scope) Type(name string) (*ctype.Type, error) { return s.Session.Type(name) }

// Name implements expr.Scope.
func (s *Scope) Name(name string) (value.Value, error) {
	return s.static(name)
}

func (s *Scope) static(name string) (value.Value, error) {
	v, err := s.Variable(name)
	if err != nil {
		return value.Value{}, err
	}
	if s.initial {
		if _, err := s.Session.Address(v, s.Thread.ID, nil); errors.Is(err, fault.NotAllocated) {
			return s.Session.InitialValue(s.env, v)
		}
	}
	return s.Session.Value(s.env, v, s.Thread.ID), nil
}

// Variable returns the one variable with static or thread storage that a name stands for.
func (s *Scope) Variable(name string) (*program.Variable, error) {
	variables, err := s.Session.Lookup(name)
	if err != nil {
		return nil, err
	}
	if len(variables) > 1 || variables[0].Doubtful {
		return nil, program.Ambiguity(name, variables)
	}
	return variables[0], nil
}

// Dollar implements expr.Scope.
func (s *Scope) Dollar(name string) (value.Value, error) {
	history := s.Session.history
	if n, err := strconv.Atoi(name); err == nil || name == "" {
		if name == "" {
			n = len(history)
		}
		if n < 1 || n > len(history) {
			return value.Value{}, fault.NoSymbol.Errorf("there is no result $%s; print has given %d so far", name, len(history))
		}
		return history[n-1], nil
	}
	if v, ok := s.Session.variables[name]; ok {
		return v, nil
	}
	switch {
	case name == "tid":
		return value.FromInt(s.env, s.env.IntType(4, true), int64(s.Thread.ID)), nil
	case name == "thread_name":
		return value.FromString(s.env, s.Thread.Name), nil
	case name == "tp" || name == s.env.Arch.ThreadPointer:
		pointer, err := s.Session.Target.ThreadPointer(s.Thread.ID)
		return value.PointerTo(s.env, &ctype.Type{}, pointer.Value), err
	}
	if register, ok := s.register(name); ok {
		return s.readRegister(register)
	}
	return value.Value{}, fault.NoSymbol.Errorf("$%s is no register, and is not set; use `set $%s = ...`", name, name)
}

// SetDollar implements expr.Scope.
func (s *Scope) SetDollar(name string, v value.Value) error {
	_, isRegister := s.register(name)
	_, notNumber := strconv.Atoi(name)
	if isRegister || notNumber == nil || slices.Contains([]string{"", "tid", "thread_name", "tp", s.env.Arch.ThreadPointer}, name) {
		return fault.Unsupported.Errorf("$%s cannot be set; choose another name", name)
	}
	s.Session.variables[name] = v
	return nil
}

// register returns the position of a register in the architecture's table.
func (s *Scope) register(name string) (int, bool) {
	a := s.env.Arch
	number, generic := map[string]int{"pc": a.PC, "sp": a.SP, "fp": a.FP}[name]
	i := slices.IndexFunc(a.Registers, func(r arch.Register) bool { return r.Name == name || generic && r.DWARF == number })
	return i, i >= 0
}

func (s *Scope) readRegister(position int) (value.Value, error) {
	registers, err := s.Registers()
	if err != nil {
		return value.Value{}, err
	}
	a, word := s.env.Arch, registers.Words[position]
	if number := a.Registers[position].DWARF; number == a.PC || number == a.SP || number == a.FP {
		return value.PointerTo(s.env, &ctype.Type{}, word), nil
	}
	return value.FromUint(s.env, s.env.IntType(8, true), word), nil
}

// Registers returns the thread's registers.
func (s *Scope) Registers() (*arch.Registers, error) {
	if s.Session.Target.Registers == nil {
		return nil, fault.Unsupported.Errorf("a %s target has no registers, stacks or local variables to show", s.env.Arch.Name)
	}
	return s.Session.Target.Registers.Registers(s.Thread.ID)
}
