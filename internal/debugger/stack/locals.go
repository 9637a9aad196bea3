package stack

import (
	"cmp"
	"debug/dwarf"
	"fmt"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// maxIndirection bounds values that depend on others: by implicit pointers, array bounds, or
// arguments that were passed on from caller to caller.
const maxIndirection = 8

var errOptimizedOut = fault.OptimizedOut.Errorf("optimised out")

// Locals returns the parameters and variables in scope, the outermost block's first.
func (f *Frame) Locals() ([]debuginfo.Local, error) {
	if len(f.Call.Scopes) > 0 {
		return f.Declared()
	}
	if f.walker.program.Target.Calls != nil {
		return nil, f.walker.errNoRegisters()
	}
	if len(f.Candidates) > 0 {
		return nil, fault.Ambiguous.Errorf("this frame runs %s, whose code was folded into one; nothing tells whose variables it has", f.Function)
	}
	if f.Folded && f.function != nil {
		return nil, fault.OptimizedOut.Errorf("%s was folded into another function, and the places of its variables were lost", f.Function)
	}
	if f.Module == nil {
		return nil, fault.NoSymbol.Errorf("%#x is in no module, so nothing describes its variables", f.PC)
	}
	if _, err := f.Module.Open(); err != nil {
		return nil, err
	}
	return nil, fault.MissingFile.Errorf("%s has no debug information for %s; install it, or choose another frame",
		f.Module.Label, cmp.Or(f.Function, fmt.Sprintf("%#x", f.PC)))
}

// Declared is like Locals, but it is no error if nothing describes them.
func (f *Frame) Declared() ([]debuginfo.Local, error) {
	if f.Coroutine != nil {
		return f.Coroutine.locals(f)
	}
	return f.Call.Locals()
}

// Static returns the variable that a local is if it has static or thread storage, or else nil.
func (f *Frame) Static(local debuginfo.Local) (*program.Variable, error) {
	found, err := f.info.Variables.StaticOf(local)
	if found == nil {
		return nil, err
	}
	return f.walker.program.Bind(f.Module, found)
}

// Value returns one of the frame's locals. If it has no value, the result fails when it is read.
func (f *Frame) Value(env *value.Env, local debuginfo.Local) value.Value {
	static, err := f.Static(local)
	switch {
	case err != nil:
		return value.Unavailable(env, &ctype.Type{}, err)
	case static != nil:
		return f.walker.program.Value(env, static, f.thread)
	case f.Coroutine != nil && f.Coroutine.State != Running:
		return reader{f, env, 0}.slot(local)
	default:
		return reader{f, env, 0}.read(local.Entry)
	}
}

// A reader evaluates DWARF in a frame.
type reader struct {
	*Frame
	env   *value.Env
	depth int
}

func (r reader) deeper() reader { return reader{r.Frame, r.env, r.depth + 1} }

// pc returns the frame's address without the load bias.
func (r reader) pc() uint64 { return r.LookupPC - r.Module.Bias }

// read returns the value of a merged entry.
func (r reader) read(variable *die.Entry) value.Value {
	t, err := r.info.Types.Of(variable)
	if err != nil {
		return value.Unavailable(r.env, &ctype.Type{}, err)
	}
	scaled, err := r.scaled(t)
	if err != nil {
		return value.Unavailable(r.env, t, err)
	}
	v, err := r.locate(variable, scaled)
	if err != nil {
		return value.Unavailable(r.env, t, err)
	}
	return v
}

func (r reader) locate(variable *die.Entry, t *ctype.Type) (value.Value, error) {
	if r.depth > maxIndirection {
		return value.Value{}, errOptimizedOut
	}
	location, err := variable.Location(dwarf.AttrLocation, r.pc())
	if err != nil {
		return value.Value{}, err
	}
	if location == nil {
		return r.constant(variable, t)
	}
	if debuginfo.HasFixedSlot(variable) && r.PC == r.LookupPC {
		if early, err := debuginfo.InPrologue(r.function, r.pc()); early || err != nil {
			return value.Value{}, cmp.Or(err, fault.OptimizedOut.Errorf("not stored yet: the function is still setting up its frame"))
		}
	}
	t, err = r.sized(variable, t)
	if err != nil {
		return value.Value{}, err
	}
	unit := variable.UnitOf(dwarf.AttrLocation)
	context := r.context(unit)
	if pieces, err := context.Locate(location); err == nil && len(pieces) == 1 && pieces[0].Kind == dwarfeval.ImplicitPointer {
		return r.implicitPointer(t, unit, pieces[0])
	}
	return orAbsent(program.Evaluate(r.env, t, context, location)), nil
}

func (r reader) constant(variable *die.Entry, t *ctype.Type) (value.Value, error) {
	if !variable.Has(dwarf.AttrConstValue) {
		return value.Value{}, errOptimizedOut
	}
	size, err := t.Sizeof()
	if err != nil {
		return value.Value{}, err
	}
	if size > value.MaxBytes {
		return value.Value{}, variable.Errorf("a constant has %d bytes", size)
	}
	data, ok := variable.Constant(size)
	if !ok {
		return value.Value{}, cmp.Or(variable.Err(), errOptimizedOut)
	}
	return value.FromBytes(r.env, t, data), nil
}

func (r reader) implicitPointer(t *ctype.Type, unit *die.Unit, piece dwarfeval.Piece) (value.Value, error) {
	pointer := t.Underlying()
	if pointer.Kind != ctype.Pointer && pointer.Kind != ctype.Reference || piece.Offset < 0 {
		return value.Value{}, errOptimizedOut
	}
	target, err := r.info.EntryAt(unit, piece.Entry)
	if err == nil {
		target, err = target.Merged()
	}
	if err != nil {
		return value.Value{}, err
	}
	return value.ImplicitPointer(t, r.deeper().read(target).Part(pointer.Elem, uint64(piece.Offset))), nil
}
