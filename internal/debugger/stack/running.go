package stack

import (
	"slices"

	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// A body is a frame of a thread that runs a coroutine.
type body struct {
	Frame
	address uint64 // of the coroutine's frame, or 0 if nothing tells
}

// findRunning looks for a coroutine in the threads' stacks, since its frame does not say whether it is suspended.
func (w *Walker) findRunning(c *Coroutine) (*Frame, string, error) {
	stacks, err := w.threadStacks()
	if interrupted(err) {
		return nil, "", err
	} else if err != nil {
		return nil, Undecided, nil //nolint:nilerr // the state says so
	}
	bodies, known := w.own.bodies[c.module]
	for i := 0; i < len(stacks) && !known; i++ {
		found, err := w.own.bodiesIn(stacks[i], c.module)
		if err != nil {
			return nil, "", err
		}
		bodies = append(bodies, found...)
	}
	w.own.bodies[c.module] = bodies
	state := Suspended
	for _, b := range bodies {
		if b.address == c.Address {
			c.State, b.Coroutine, b.Inlined = Running, c, false
			return &b.Frame, Running, nil
		}
		if b.address == 0 && b.Function == c.code.Call.Name {
			state = Undecided
		}
	}
	return nil, state, nil
}

// bodiesIn returns a thread's coroutines, the innermost first: those of a module, or of all if that is nil.
func (w *Walker) bodiesIn(stack threadStack, module *program.Module) (bodies []body, err error) {
	for i, physical := range stack.frames {
		if module != nil && w.program.ModuleAt(physical.LookupPC) != module {
			continue
		}
		frames, err := w.expand(stack.thread, i, stack.frames[i:])
		if err != nil {
			return nil, err
		}
		for _, frame := range frames {
			if address, ok := frame.coroutineAddress(); ok {
				bodies = append(bodies, body{frame, address})
			}
		}
	}
	return bodies, nil
}

// coroutineAddress reports whether a frame runs a coroutine, and returns the address of that one's frame, or 0.
func (f *Frame) coroutineAddress() (uint64, bool) {
	if len(f.Call.Scopes) == 0 {
		return 0, false
	}
	frame, promise, _ := debuginfo.CoroutineVariables(f.Call.Scopes[0])
	if frame == nil {
		return 0, false
	}
	w := f.walker
	env := w.plainEnv()
	isOwn := func(address uint64) bool {
		c, err := w.identify(address)
		return err == nil && c.code.Call.Name == f.Function
	}
	described := reader{f, env, 0}.read(frame)
	address, _ := described.Address()
	// gcc describes a pointer. So does clang 14 without optimization, though with the type of the frame.
	pointer, _ := described.Part(env.SizeType(), 0).Uint()
	candidates := []uint64{pointer, address}
	if promise != nil {
		address, _ := reader{f, env, 0}.read(promise).Address()
		candidates = append(candidates, address-debuginfo.CoroutineHeader)
	}
	if i := slices.IndexFunc(candidates, isOwn); i >= 0 {
		return candidates[i], true
	}
	candidates = nil
	for _, number := range env.Arch.Preserved {
		if word, ok := f.Word(number); ok && !slices.Contains(candidates, word) && isOwn(word) {
			candidates = append(candidates, word)
		}
	}
	if len(candidates) == 1 {
		return candidates[0], true
	}
	return 0, true
}

func (w *Walker) plainEnv() *value.Env {
	return &value.Env{Memory: w.program.Target, Arch: w.program.Target.Arch()}
}
