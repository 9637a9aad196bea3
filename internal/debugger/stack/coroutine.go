package stack

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

// The states of a coroutine.
const (
	NotStarted = "not started"
	Suspended  = "suspended"
	Running    = "running"
	Done       = "done"
	// Undecided means that the threads' stacks do not tell whether it is the one that runs.
	Undecided = "suspended or running"
)

// guessedLine is the note on a local that may not be in scope, so that its slot may hold another.
const guessedLine = "guessed-line"

// ErrNoCoroutine is in the error for an address at which no coroutine's frame lies.
var ErrNoCoroutine = errors.New("no coroutine's frame")

// Coroutine is the frame of a C++20 coroutine.
type Coroutine struct {
	Address uint64
	State   string

	module    *program.Module
	code      *debuginfo.Coroutine
	variables []debuginfo.FrameVariable // unless it is running
}

// Promise returns the coroutine's promise.
func (c *Coroutine) Promise(env *value.Env) value.Value {
	return value.At(env, c.code.Promise, c.Address+c.code.PromiseAt)
}

// identify finds whose frame is at an address. It leaves the State empty unless that is Done.
func (w *Walker) identify(address uint64) (*Coroutine, error) {
	header, err := w.words(address, 2)
	if err != nil {
		return nil, fault.CodeOf(err).Errorf("%w is at %#x: %w", ErrNoCoroutine, address, err)
	}
	resume, destroy := header[0], header[1]
	none := fault.Unreadable.Errorf("%w is at %#x; it may have been destroyed", ErrNoCoroutine, address)
	m, info := w.program.InfoAt(destroy)
	switch start := w.functionStart(destroy); {
	case m == nil || resume != 0 && w.program.ModuleAt(resume) != m || start != 0 && start != destroy:
		return nil, none
	case info == nil:
		_, err := m.Open()
		return nil, err
	}
	c := &Coroutine{Address: address, module: m}
	entry := resume - m.Bias
	if resume == 0 {
		c.State, entry = Done, info.Coroutines.Resumer(destroy-m.Bias)
	}
	c.code, err = info.Coroutines.At(entry)
	switch {
	case err != nil:
		return nil, err
	case c.code != nil:
		return c, nil
	case isCoroutineSymbol(info, destroy-m.Bias):
		return nil, fault.MissingFile.Errorf("%s has no debug information for the coroutine at %#x", m.Label, address)
	}
	return nil, none
}

// Coroutine returns the coroutine whose frame is at an address, as a frame with its place and variables.
// Its thread-locals are those of the given thread, unless it is running.
func (w *Walker) Coroutine(tid int, address uint64) (*Frame, error) {
	c, err := w.identify(address)
	if err != nil {
		return nil, err
	}
	var point *debuginfo.Suspension
	if c.State == Done {
		point, err = c.code.Ended()
	} else {
		var running *Frame
		running, c.State, err = w.findRunning(c)
		if running != nil || err != nil {
			return running, err
		}
		point, err = w.suspension(c)
	}
	if err != nil {
		return nil, err
	}
	c.variables = point.Variables
	info, _ := c.module.Info() // identify has opened it
	pc := c.module.Bias + point.PC
	return &Frame{
		Frame: unwind.Frame{PC: pc, LookupPC: pc}, Call: point.Call, Depth: 1, Coroutine: c, walker: w.own, thread: tid, info: info,
		Guessed: point.Guessed,
		Place:   Place{Function: c.code.Call.Name, File: point.Call.File, Line: point.Call.Line, Module: c.module},
	}, nil
}

func (w *Walker) suspension(c *Coroutine) (*debuginfo.Suspension, error) {
	field := c.code.Index
	if field.Type == nil {
		return c.code.Ended()
	}
	size, err := field.Type.Sizeof()
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(size, wordSize))
	if err := w.program.Target.ReadMemory(c.Address+field.Offset, data); err != nil {
		return nil, err
	}
	point, err := c.code.SuspendedAt(cursor.LittleEndian(data))
	switch {
	case err != nil:
		return nil, err
	case c.State == Undecided:
		return c.code.Ended() // no line, and no locals
	case point.Initial:
		c.State = NotStarted
	}
	return point, nil
}

// locals lists a coroutine's variables in a frame.
func (c *Coroutine) locals(f *Frame) (locals []debuginfo.Local, err error) {
	if c.State == Running {
		return c.code.Locals(f.Call)
	}
	for _, variable := range c.variables {
		locals = append(locals, variable.Local)
	}
	return locals, nil
}

// slot returns a variable of a coroutine that is not running.
func (r reader) slot(local debuginfo.Local) value.Value {
	t, err := r.info.Types.Of(local.Entry)
	if err != nil {
		return value.Unavailable(r.env, &ctype.Type{}, err)
	}
	c := r.Coroutine
	i := slices.IndexFunc(c.variables, func(v debuginfo.FrameVariable) bool { return v.Entry == local.Entry })
	if i >= 0 && c.variables[i].Err == nil {
		v := value.At(r.env, t, c.Address+c.variables[i].Offset)
		if r.Guessed && !local.Parameter {
			v.Note = guessedLine
		}
		return v
	}
	if local.Entry.Has(dwarf.AttrConstValue) {
		if v, err := r.constant(local.Entry, t); err == nil {
			return v
		}
	}
	if i >= 0 {
		err = c.variables[i].Err
	}
	return value.Unavailable(r.env, t, cmp.Or(err, errOptimizedOut))
}

// isCoroutineSymbol reports whether the symbol at an address is that of a coroutine's destroy function.
func isCoroutineSymbol(info *debuginfo.Module, address uint64) bool {
	symbol, _ := info.File.Symbols().At(address)
	return strings.HasSuffix(symbol.Name, ".destroy") || strings.HasSuffix(symbol.Name, ".cleanup")
}
