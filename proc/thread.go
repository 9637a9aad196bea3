package proc

import (
	"context"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// Thread is one thread of a target.
type Thread struct {
	target *Target
	thread backend.Thread
}

// ID returns the kernel's thread id.
func (th *Thread) ID() int { return th.thread.ID }

// NamespaceID returns the id that the thread has inside its container, or ID outside one.
func (th *Thread) NamespaceID() int { return th.thread.OwnID() }

// Name returns the name that the thread had when it was listed. Most cores record none.
func (th *Thread) Name() string { return th.thread.Name }

// ThreadPointer returns the register from which the thread finds its thread-locals.
func (th *Thread) ThreadPointer() (uint64, error) {
	if th.target.closed {
		return 0, errClosed
	}
	pointer, err := th.target.session.Target.ThreadPointer(th.ID())
	return pointer.Value, err
}

// Eval evaluates an expression as tlv's print command does, with this thread's copy of each
// thread-local. It fails with [ErrNotAllocated] if the thread has no copy yet.
func (th *Thread) Eval(expression string) (Value, error) {
	scope, err := th.scope()
	if err != nil {
		return Value{}, err
	}
	v, err := scope.Eval(expression)
	if code := fault.CodeOf(err); (code == fault.NoSymbol || code == fault.NotReady) && th.target.librariesChanged() {
		v, err = scope.Eval(expression)
	}
	return th.target.result(v, err)
}

// EvalContext is like [Thread.Eval], but gives up when ctx ends. Finding a name can take seconds the first time.
func (th *Thread) EvalContext(ctx context.Context, expression string) (Value, error) {
	return cancelable(ctx, th.target, func() (Value, error) { return th.Eval(expression) })
}

// EvalInFrame is like [Thread.Eval], with the local variables of a frame of [Thread.Stack]. The
// process must be paused, as it is within [Snapshot].
func (th *Thread) EvalInFrame(frame int, expression string) (Value, error) {
	scope, err := th.scope()
	if err != nil {
		return Value{}, err
	}
	scope.Frame = frame
	if _, err := scope.StackFrame(); err != nil {
		return Value{}, err
	}
	return th.target.result(scope.Eval(expression))
}

func (th *Thread) scope() (*session.Scope, error) {
	t := th.target
	if t.closed {
		return nil, errClosed
	}
	_, err := t.session.FindThread(th.ID())
	return t.session.In(th.thread), err
}

// ThreadLocal is one thread's copy of a variable.
type ThreadLocal struct {
	Name   string // a spelling that [Thread.Eval] takes for this variable alone
	Module string // the name of the module that defines it
	Size   uint64
	// Value fails its reads with [ErrNotAllocated] if the thread has no copy yet.
	Value Value
}

// ThreadLocals lists the thread-locals of all modules, as the tls command does.
func (th *Thread) ThreadLocals(ctx context.Context) ([]ThreadLocal, error) {
	t := th.target
	return cancelable(ctx, t, func() ([]ThreadLocal, error) {
		if err := t.refresh(); err != nil {
			return nil, err
		}
		scope, err := th.scope()
		if err != nil {
			return nil, err
		}
		variables, err := t.session.ThreadLocals()
		var list []ThreadLocal
		for _, v := range variables {
			list = append(list, ThreadLocal{v.Spelling, v.Module.Label, v.Size, Value{t, t.session.Value(scope.Env(), v.Variable, th.ID())}})
		}
		return list, err
	})
}

// BlockAddress returns where this thread's TLS block for a module starts. It fails with
// [ErrNotAllocated] if the thread has none yet.
func (th *Thread) BlockAddress(module Module) (uint64, error) {
	m, err := th.target.loaded(module)
	switch {
	case err != nil:
		return 0, err
	case m.TLSSize == 0:
		return 0, fault.NoSymbol.Errorf("%s has no thread-locals", m.Label)
	}
	return th.target.session.Target.Block(th.ID(), m.Module, nil)
}

// Registers returns the general registers and the thread pointer, by the names that the regs
// command shows. It pauses a running process briefly.
func (th *Thread) Registers(ctx context.Context) (map[string]uint64, error) {
	return Snapshot(ctx, th.target, func() (map[string]uint64, error) {
		registers, err := th.target.session.Stacks.Registers(th.ID())
		if err != nil {
			return nil, err
		}
		byName := map[string]uint64{}
		for i, register := range registers.Arch.Registers {
			byName[register.Name] = registers.Words[i]
		}
		if pointer, err := th.ThreadPointer(); err == nil {
			byName[registers.Arch.ThreadPointer] = pointer
		}
		return byName, nil
	})
}

// Frame is one call in a stack. What is not known of it is left empty.
type Frame struct {
	PC       uint64
	Function string
	File     string
	Line     int
	Module   string
	Inlined  bool // into the next frame, whose PC it shares
	Signal   bool // the kernel made it, to call a signal handler
	Guessed  bool // it was found without call-frame information, and may be wrong
}

// Stack returns the innermost frames, at most depth of them, or all for 0. If the stack cannot be
// followed to its end, the frames found come with the reason. It pauses a running process briefly.
func (th *Thread) Stack(ctx context.Context, depth int) ([]Frame, error) {
	stacks := th.target.session.Stacks
	trace, err := Snapshot(ctx, th.target, func() (stack.Trace, error) { return stacks.Trace(th.ID(), max(depth, stack.All)), nil })
	if err != nil {
		return nil, err
	}
	return cancelable(ctx, th.target, func() (frames []Frame, err error) {
		expanded, err := stacks.Expand(trace)
		for _, frame := range expanded {
			f := view.FrameOf(frame)
			frames = append(frames, Frame{uint64(f.PC), f.Function, f.File, f.Line, f.Module, f.Inlined, f.Signal, f.Guessed})
		}
		return frames, err
	})
}
