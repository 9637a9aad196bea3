package stack

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

var errNoEntryValue = fault.OptimizedOut.Errorf("optimised out, and the caller does not tell for certain what it passed")

// context returns the context in which a unit's expressions are evaluated in this frame.
func (r reader) context(unit *die.Unit) *dwarfeval.Context {
	context := r.walker.program.Context(debuginfo.UnitContext(unit), r.Module, r.thread)
	context.Register, context.CFA, context.FrameBase = r.register, r.cfa, r.frameBase
	context.EntryRegister, context.Cautious = r.entryRegister, true
	context.Parameter = func(offset uint64) (uint64, error) {
		parameter, err := unit.EntryAt(offset)
		if err != nil {
			return 0, err
		}
		caller, passed, err := r.argument(func(a debuginfo.Argument) bool { return a.Parameter != nil && a.Parameter.Ref == parameter.Ref })
		if err != nil {
			return 0, err
		}
		n, err := caller.Value(passed)
		if errors.Is(err, dwarfeval.ErrInvalid) { // a float, whose type would be lost
			err = errNoEntryValue
		}
		return n, err
	}
	return context
}

func (r reader) entryRegister(number int) ([]byte, error) {
	caller, passed, err := r.argument(func(a debuginfo.Argument) bool {
		pieces, err := new(dwarfeval.Context).Locate(a.Location)
		return err == nil && pieces[0].Kind == dwarfeval.InRegister && pieces[0].Register == number
	})
	if err != nil {
		return nil, err
	}
	n, err := caller.Value(passed)
	if !errors.Is(err, dwarfeval.ErrInvalid) {
		return binary.LittleEndian.AppendUint64(nil, n), err
	}
	// The evaluator does not return a float as a number, so take its bytes.
	pieces, err := caller.Locate(append(slices.Clip(passed), byte(dwarfeval.OpStackValue)))
	if err != nil {
		return nil, err
	}
	return pieces[0].Bytes, nil
}

func (r reader) register(number int) ([]byte, error) {
	if data, ok := r.Register(number); ok {
		return data, nil
	}
	if r.walker.program.Target.Arch().IsVectorLength(number) {
		return nil, unwind.ErrNoVectorLength
	}
	return nil, fault.OptimizedOut.Errorf("optimised out: the register that held it was not saved")
}

func (r reader) cfa() (uint64, error) {
	if r.CFA == 0 {
		return 0, fault.Unreadable.Errorf("no call-frame information tells where the frame is")
	}
	return r.CFA, nil
}

func (r reader) frameBase() (uint64, error) {
	expression, err := r.function.Location(dwarf.AttrFrameBase, r.pc())
	if expression == nil {
		return 0, cmp.Or(err, errOptimizedOut)
	}
	context := r.context(r.function.Unit)
	context.FrameBase = nil
	return context.Value(expression)
}

// argument returns the expression for what the caller passed to the frame's function, and its context.
func (r reader) argument(wanted func(debuginfo.Argument) bool) (*dwarfeval.Context, []byte, error) {
	caller, site, err := r.callSite()
	if err != nil {
		return nil, nil, err
	}
	arguments, err := site.Arguments()
	i := slices.IndexFunc(arguments, wanted)
	if i < 0 {
		return nil, nil, cmp.Or(err, errNoEntryValue)
	}
	return caller.context(site.Unit), arguments[i].Value, nil
}

// callSite returns the call that created the frame. A tail call leaves no trace on the stack, so the call in the
// next frame is accepted only if it led directly to this function.
func (r reader) callSite() (reader, debuginfo.CallSite, error) {
	caller, err := r.caller()
	if err != nil {
		return reader{}, debuginfo.CallSite{}, err
	}
	site, certain, err := debuginfo.CallSiteAt(caller.function, caller.PC-caller.Module.Bias)
	if certain {
		certain, err = caller.calls(site, r.Frame)
	}
	if certain {
		certain, err = debuginfo.MakesNoTailCalls(r.function)
	}
	if !certain {
		err = cmp.Or(err, errNoEntryValue)
	}
	return caller, site, err
}

func (r reader) caller() (reader, error) {
	next := r.Physical + 1
	physical, err := r.walker.Physical(r.thread, next+1)
	if interrupted(err) {
		return reader{}, err
	}
	if len(physical) <= next || r.depth >= maxIndirection {
		return reader{}, errNoEntryValue
	}
	frames, err := r.walker.expand(r.thread, next, physical[next:])
	if err != nil || frames[0].function == nil || frames[0].Guessed {
		return reader{}, cmp.Or(err, errNoEntryValue)
	}
	return reader{&frames[0], r.env, r.depth + 1}, nil
}

// calls reports whether a call site in this frame goes to the function of another.
func (r reader) calls(site debuginfo.CallSite, callee *Frame) (bool, error) {
	ranges, err := callee.function.Ranges()
	if len(ranges) == 0 {
		return false, err
	}
	start := ranges[0][0]
	if target := site.Target(); target != nil {
		address, err := r.context(site.Unit).Value(target)
		return err == nil && address == callee.Module.Bias+start, err
	}
	return r.info.Functions.Calls(site, callee.info.Functions, start)
}
