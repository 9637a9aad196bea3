package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/dwarfeval"
	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/machine/disasm"
)

var (
	errNotInFrame = fault.OptimizedOut.Errorf("the compiler does not say where in the frame it is")
	errMayBeUnset = fault.OptimizedOut.Errorf("not stored for certain: the coroutine may have suspended before it was set")
)

// FrameVariable is a parameter or a local of a suspended coroutine.
type FrameVariable struct {
	Local
	// Offset is its place in the frame, unless Err says why it has none.
	Offset uint64
	Err    error
}

// Locals is like Call.Locals for a call of the coroutine, without what the compiler added.
func (c *Coroutine) Locals(call Call) ([]Local, error) {
	declared, err := call.Locals()
	var locals []Local
	for _, local := range declared {
		artificial := local.Entry.Flag(dwarf.AttrArtificial)
		if c.gcc {
			// gcc's function has only the frame for a parameter. The copies of the real ones precede the index there.
			field, inFrame := c.field(local.Name)
			local.Parameter = inFrame && field.Offset < c.Index.Offset
			artificial = artificial || local.Name == gccFrame || strings.HasPrefix(local.Name, "_Coro_")
		}
		switch {
		case strings.HasPrefix(local.Name, "_Coro_"), artificial && !local.Parameter:
		case local.Parameter || lineOf(local) <= call.Line || local.Entry.DeclFile() != call.File:
			locals = append(locals, local)
		}
	}
	// gcc 12 can repeat a block's variables in a block within it.
	for i := len(locals) - 1; i >= 0; i-- {
		same := func(l Local) bool { return DeclarationRef(l.Entry) == DeclarationRef(locals[i].Entry) }
		if slices.ContainsFunc(locals[i+1:], same) {
			locals = slices.Delete(locals, i, i+1)
		}
	}
	for i := range locals {
		locals[i].Shadowed = locals[i].Shadowed && slices.ContainsFunc(locals[i+1:], func(l Local) bool { return l.Name == locals[i].Name })
	}
	return locals, err
}

func lineOf(local Local) int {
	line, _ := local.Entry.Uint(dwarf.AttrDeclLine)
	return int(line)
}

// variablesAt gives only the parameters before and after the body, and where the site is nil.
func (c *Coroutine) variablesAt(point *Suspension, at *site) ([]FrameVariable, error) {
	locals, err := c.Locals(point.Call)
	if at == nil || point.Initial {
		locals = slices.DeleteFunc(locals, func(local Local) bool { return !local.Parameter })
	}
	latest := 0
	for _, local := range locals {
		if !local.Parameter {
			latest = max(latest, lineOf(local))
		}
	}
	var variables []FrameVariable
	for _, local := range locals {
		variable := FrameVariable{Local: local, Err: errNotInFrame}
		size := c.sizeOf(local)
		if offset, ok := c.slotOf(local, at); ok && offset >= CoroutineHeader && offset <= c.Size && size <= c.Size-offset {
			variable.Offset, variable.Err = offset, nil
		}
		// The latest declaration may be the one whose initializer awaits.
		if !local.Parameter && lineOf(local) == latest && (variable.Err != nil || !c.setBefore(at.Index, variable.Offset, size)) {
			if latest == point.Call.Line {
				continue
			}
			if variable.Err == nil {
				variable.Err = errMayBeUnset
			}
		}
		variables = append(variables, variable)
	}
	return variables, err
}

func (c *Coroutine) sizeOf(local Local) (size uint64) {
	if t, err := c.functions.types.Of(local.Entry); err == nil {
		size, _ = t.Sizeof() // reading the variable reports the error
	}
	return size
}

// gccSuffix follows a local's name in the frame: the depth and the number of its block.
var gccSuffix = regexp.MustCompile(`_\d+_\d+$`)

// slotOf returns a variable's offset in the frame. It does not go by the names of clang's fields, which can be shared.
func (c *Coroutine) slotOf(local Local, at *site) (uint64, bool) {
	if at == nil || !at.inRamp {
		if offset, ok := fixedSlot(local.Entry); ok {
			return offset, true
		}
	}
	if c.gcc {
		named := slices.DeleteFunc(slices.Clone(c.fields), func(f ctype.Field) bool {
			if local.Parameter {
				return f.Name != local.Name
			}
			return f.Offset < c.Index.Offset || gccSuffix.ReplaceAllString(f.Name, "") != local.Name
		})
		// A static or a constant has no field, though a namesake in another block may.
		if _, single := local.Entry.Block(dwarf.AttrLocation); len(named) == 1 && !single && !local.Entry.Has(dwarf.AttrConstValue) {
			return named[0].Offset, true
		}
	}
	if at != nil {
		if offset, ok := at.locate(local.Entry, c.sizeOf(local)); ok {
			return offset, true
		}
	}
	return c.argumentSlot(local)
}

// fixedSlot reads the location that unoptimized code gives to a variable: an offset from a pointer on the stack.
func fixedSlot(variable *die.Entry) (offset uint64, ok bool) {
	expression, _ := variable.Block(dwarf.AttrLocation)
	var opcodes []dwarfeval.Opcode
	for op, err := range dwarfeval.Decode(expression, FormatOf(variable.Unit)) {
		if err != nil {
			return 0, false
		}
		opcodes = append(opcodes, op.Opcode)
		if op.Opcode == dwarfeval.OpPlusUconst {
			offset = op.Operands[0]
		}
	}
	return offset, HasFixedSlot(variable) && slices.Equal(opcodes[1:], []dwarfeval.Opcode{dwarfeval.OpDeref, dwarfeval.OpPlusUconst})
}

// locate evaluates a variable's location with the registers that the code has as it suspends.
func (s *site) locate(variable *die.Entry, size uint64) (uint64, bool) {
	location, _ := variable.Location(dwarf.AttrLocation, s.PC)
	if location == nil {
		return 0, false
	}
	context := UnitContext(variable.UnitOf(dwarf.AttrLocation))
	context.Memory, context.Register = s, s.register
	context.CFA = func() (uint64, error) { return disasm.StackAddress, nil }
	plain := *context
	context.FrameBase = func() (uint64, error) {
		base, _ := s.call.Scopes[0].Location(dwarf.AttrFrameBase, s.PC)
		return plain.Value(base)
	}
	pieces, err := context.Locate(location)
	if err != nil || len(pieces) == 0 {
		return 0, false
	}
	// clang can describe one object in adjacent pieces.
	var bits uint64
	for _, piece := range pieces {
		if piece.Kind != dwarfeval.InMemory || piece.Address != pieces[0].Address+bits/8 || piece.BitSize%8 != 0 {
			return 0, false
		}
		bits += piece.BitSize
	}
	if bits != 0 && bits != 8*size {
		return 0, false
	}
	return pieces[0].Address - disasm.FrameAddress, true
}

func (s *site) register(number int) ([]byte, error) {
	if word, ok := s.Register(number); ok {
		return binary.LittleEndian.AppendUint64(nil, word), nil
	}
	return nil, errNotInFrame
}

// ReadMemory implements dwarfeval.Memory.
func (s *site) ReadMemory(address uint64, buf []byte) error {
	word, ok := s.StackWord(address)
	if !ok || copy(buf, binary.LittleEndian.AppendUint64(nil, word)) < len(buf) {
		return errNotInFrame
	}
	return nil
}
