package session

import (
	"slices"
	"strconv"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/exception"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
)

// Scope is where an expression is evaluated: one frame of one thread.
type Scope struct {
	Session *Session
	Thread  backend.Thread
	Frame   int
	// Origin is the stack that the frame is in, if that is not the thread's own.
	Origin stack.Origin
	// MultiThread means that the same expression is being evaluated in several threads.
	MultiThread bool

	// InTurn means that a command visits several threads, so that each gets its own value of a $variable that is set.
	InTurn bool
	// Assigned is shared by the scopes of such a command. It holds the first thread that assigned from each Copy.
	Assigned map[Copy]int

	env   *value.Env
	reach *reach // of the expression that is being read
	// initial makes a thread-local that the thread lacks stand for its initial image.
	initial bool
	// names holds what Name has found, unless it is nil.
	names map[string]value.Value
}

// In returns the scope of a thread: its selected frame if it is the selected thread, and
// otherwise its innermost.
func (s *Session) In(thread backend.Thread) *Scope {
	scope := &Scope{Session: s, Thread: thread, reach: new(reach)}
	if thread.ID == s.Thread {
		scope.Frame, scope.Origin = s.Frame, s.Origin
	}
	scope.env = &value.Env{
		Memory:          s.Target,
		Writer:          s.Target.Writer,
		Arch:            s.Target.Arch(),
		Symbolize:       s.Symbolize,
		FunctionName:    s.FunctionName,
		Classes:         s.Classes,
		ClassOfFunction: s.ClassOfFunction,
		Implementer:     s.Implementer,
		LookupType:      scope.typeForPrinters,
		Static: func(class *ctype.Type, name string) (value.Value, error) {
			return scope.Name("::" + class.Name + "::" + name)
		},
		Printers: s.Printers,
		Check:    func() error { return s.Monitor.Context().Err() },
		IsMapped: s.IsMappedInCore,
	}
	if s.Target.CLibrary != nil {
		scope.env.Thread = threadData{scope}
	}
	if scope.env.Arch.PointerSize == 8 { // WebAssembly's exceptions have another header
		scope.env.Exception = func(env *value.Env, object uint64) value.View { return exception.View(s.Program, env, object) }
	}
	return scope
}

// Env implements expr.Scope.
func (s *Scope) Env() *value.Env { return s.env }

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
		s.narrow(processWide)
		return history[n-1], nil
	}
	if variable, ok := s.Session.variables[name]; ok {
		return s.userValue(name, variable)
	}
	if i := s.Session.labelIndex(name); i >= 0 && !s.isBuiltIn(name) {
		return s.labelValue(s.Session.Labels[i])
	}
	if name == "tp" || name == s.env.Arch.ThreadPointer {
		s.narrow(perTLS)
	} else {
		s.narrow(perThread)
	}
	switch name {
	case "_siginfo":
		return s.signalInfo()
	case "tid":
		return value.FromInt(s.env, s.env.IntType(4, true), int64(s.Thread.ID)), nil
	case "ns_tid":
		return value.FromInt(s.env, s.env.IntType(4, true), int64(s.Thread.OwnID())), nil
	case "thread_name":
		return value.FromString(s.env, s.Thread.Name), nil
	case "tp", s.env.Arch.ThreadPointer:
		pointer, err := s.Session.Target.ThreadPointer(s.Thread.ID)
		return value.PointerTo(s.env, &ctype.Type{}, pointer.Value), err
	}
	if register, ok := s.register(name); ok {
		return s.readRegister(register)
	}
	return value.Value{}, fault.NoSymbol.Errorf("$%s is no register or label, and is not set; use `set $%s = ...`", name, name)
}

// SetDollar implements expr.Scope.
func (s *Scope) SetDollar(name string, v value.Value, accumulates bool) error {
	if s.isBuiltIn(name) {
		return fault.Unsupported.Errorf("$%s cannot be set; choose another name", name)
	}
	s.setUserValue(name, v, accumulates)
	return nil
}

// isBuiltIn reports whether $name keeps its meaning, whatever the user defines.
func (s *Scope) isBuiltIn(name string) bool {
	_, isRegister := s.register(name)
	_, notNumber := strconv.Atoi(name)
	return isRegister || notNumber == nil || slices.Contains([]string{"", "tid", "thread_name", "tp", s.env.Arch.ThreadPointer}, name)
}

// register returns the position of a register in the architecture's table.
func (s *Scope) register(name string) (int, bool) {
	a := s.env.Arch
	number, generic := map[string]int{"pc": a.PC, "sp": a.SP, "fp": a.FP}[name]
	i := slices.IndexFunc(a.Registers, func(r machine.Register) bool { return r.Name == name || generic && r.DWARF == number })
	return i, i >= 0
}

func (s *Scope) readRegister(position int) (value.Value, error) {
	word, err := s.Register(position)
	if err != nil {
		return value.Value{}, err
	}
	a := s.env.Arch
	if number := a.Registers[position].DWARF; number == a.PC || number == a.SP || number == a.FP {
		return value.PointerTo(s.env, &ctype.Type{}, word), nil
	}
	return value.FromUint(s.env, s.env.IntType(8, true), word), nil
}

// Registers returns the thread's registers, which are those of its innermost frame.
func (s *Scope) Registers() (*machine.Registers, error) {
	return s.Session.Stacks.Registers(s.Thread.ID)
}

// Register returns what the register at a position in the architecture's table holds in the
// scope's frame. It fails with fault.OptimizedOut if a callee may have overwritten it.
func (s *Scope) Register(position int) (uint64, error) {
	if foreign := s.Origin != (stack.Origin{}); s.Frame > 0 || foreign {
		frame, err := s.StackFrame()
		if err != nil {
			return 0, err
		}
		register := s.env.Arch.Registers[position]
		if word, ok := frame.Word(register.DWARF); ok {
			return word, nil
		} else if frame.Physical > 0 || foreign {
			return 0, fault.OptimizedOut.Errorf("$%s was not saved for frame %d", register.Name, s.Frame)
		}
	}
	registers, err := s.Registers()
	if err != nil {
		return 0, err
	}
	return registers.Words[position], nil
}

// Eval evaluates an expression. Values are lazy, but a variable that the thread lacks is
// an error at once.
func (s *Scope) Eval(text string) (value.Value, error) {
	e, err := expr.Parse(text)
	if err != nil {
		return value.Value{}, err
	}
	return s.EvalParsed(e)
}

// EvalParsed is Eval for an expression that is evaluated often.
func (s *Scope) EvalParsed(e *expr.Expr) (value.Value, error) {
	v, err := e.Eval(s)
	if err != nil {
		return v, err
	}
	if _, inMemory := v.Address(); !inMemory && v.BitSize() == 0 {
		_, err = v.Copy()
	}
	return v, err
}
