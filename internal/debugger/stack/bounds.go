package stack

import (
	"cmp"
	"debug/dwarf"
	"errors"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

var errBoundsNotSet = fault.OptimizedOut.Errorf("not set up yet: the function has still to compute its bounds")

// sized returns t with the bounds that its arrays and strings have in this frame.
func (r reader) sized(variable *die.Entry, t *ctype.Type) (*ctype.Type, error) {
	described := t.Kind == ctype.Pointer || t.Kind == ctype.Shaped && t.Shape.Data != nil
	needsCode := t.HasOpenBounds() || described && variable.Tag != dwarf.TagFormalParameter
	if t.Fortran && needsCode && debuginfo.HasFixedSlot(variable) {
		if early, err := debuginfo.BeforeFirstStatement(r.function, r.pc()); early || err != nil {
			return nil, cmp.Or(err, errBoundsNotSet)
		}
	}
	if !t.HasOpenBounds() {
		return t, nil
	}
	var computed bool
	var interruption error
	t, err := r.info.Types.InFrame(variable, func(e *die.Entry, attr dwarf.Attr) (int64, error) {
		computed = true
		n, err := r.bound(e, attr)
		if interrupted(err) {
			interruption = err
		} else if errors.Is(err, dwarfeval.ErrUnavailable) {
			err = errOptimizedOut
		}
		return n, err
	})
	if computed && r.atDeclaration(variable) {
		return nil, errBoundsNotSet
	}
	return t, cmp.Or(err, interruption)
}

// atDeclaration reports whether the thread is on the line that computes a variable's bounds, whose slots are stale.
func (r reader) atDeclaration(variable *die.Entry) bool {
	line, _ := variable.Uint(dwarf.AttrDeclLine)
	return r.PC == r.LookupPC && debuginfo.HasFixedSlot(variable) && r.Call.Line == int(line) && variable.DeclFile() == r.Call.File
}

// bound evaluates an attribute that is an expression or another variable.
func (r reader) bound(e *die.Entry, attr dwarf.Attr) (int64, error) {
	if expression, ok := e.Block(attr); ok {
		context := r.context(e.UnitOf(attr))
		if attr == dwarf.AttrStringLength { // it tells where the length is
			return program.Evaluate(r.env, r.env.IntType(lengthSize(e), true), context, expression).Int()
		}
		n, err := context.Value(expression)
		return int64(n), err
	}
	variable, err := e.Follow(attr)
	if variable == nil {
		return 0, cmp.Or(err, errOptimizedOut)
	}
	// An OpenMP region shares types with the function around it, whose frame is another one.
	if own, err := r.declares(variable); !own {
		return 0, cmp.Or(err, errOptimizedOut)
	}
	variable, err = variable.Merged()
	if err != nil {
		return 0, err
	}
	return r.deeper().read(variable).Int()
}

func lengthSize(text *die.Entry) uint64 {
	for _, attr := range []dwarf.Attr{dwarf.AttrStringLengthByteSize, dwarf.AttrByteSize} {
		if size, ok := text.Uint(attr); ok && size > 0 && size <= 8 {
			return size
		}
	}
	return uint64(text.Unit.AddressSize)
}

// declares reports whether a variable's location can be evaluated in this frame.
func (r reader) declares(variable *die.Entry) (bool, error) {
	for scope := variable; ; {
		var err error
		scope, err = scope.Parent()
		if scope == nil || err != nil {
			return err == nil, err
		}
		if scope.Tag == dwarf.TagSubprogram {
			return scope.Ref == r.function.Ref || !variable.Has(dwarf.AttrLocation), nil
		}
	}
}

// orAbsent recognizes an optional argument of a Fortran procedure that the caller left out: its address is null.
func orAbsent(v value.Value) value.Value {
	if address, inMemory := v.Address(); v.Type.Fortran && inMemory && address == 0 {
		return value.Absent(v.Env(), v.Type, "", "not present", fault.NotAllocated.Errorf("the optional argument is not present"))
	}
	return v
}
