package program

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// Accessed returns what a function would in a thread, if it only returns a thread-local or the address of one.
func (p *Program) Accessed(env *value.Env, function *Variable, thread backend.Thread) (value.Value, error) {
	p.use(function.Module)
	if function.Symbol != nil && function.Symbol.Indirect {
		return value.Value{}, fault.Unsupported.Errorf("tlv runs no code in the target, and it takes the loader to choose this function's")
	}
	entry, err := p.Address(function, thread.ID, nil)
	if err != nil {
		return value.Value{}, err
	}
	returned, err := p.Target.CLibrary.Accessor(thread.ID, entry)
	if err != nil {
		return value.Value{}, err
	}
	t, note := p.declaredResult(function, entry), ""
	if t == nil {
		t, note = p.guessResult(env, returned, thread)
	}
	size, err := t.Sizeof()
	if err != nil {
		return value.Value{}, fmt.Errorf("its result: %w", err)
	}
	kind := t.Underlying().Kind
	if size > returned.Valid || !value.IsRecord(t) && returned.Float != (kind == ctype.Float) || value.IsRecord(t) && size != returned.Size {
		return value.Value{}, fault.Unsupported.Errorf("tlv runs no code in the target, and this code does not show a result of type %s", t)
	}
	result := value.FromBytes(env, t, binary.LittleEndian.AppendUint64(nil, returned.Word)[:size])
	result.Note = cmp.Or(returned.Note, note)
	return result, nil
}

// declaredResult returns nil if debug information gives the function no result. With -g1 none has one.
func (p *Program) declaredResult(function *Variable, entry uint64) *ctype.Type {
	m, info := p.InfoAt(entry)
	if info == nil {
		return nil
	}
	scopes, _ := info.Functions.ScopesAt(entry - m.Bias) // without them, the type is guessed
	if len(scopes) == 0 {
		return nil
	}
	declaration, err := scopes[0].Merged()
	if err != nil {
		return nil
	}
	// A linker may have given the same code to a function of another type.
	name := declaration.String(dwarf.AttrName)
	if len(info.File.Symbols().AllAt(entry-m.Bias)) > 1 && name != function.Path().Last() {
		return nil
	}
	t, err := info.Types.Of(declaration)
	if err != nil || t.Underlying().Kind == ctype.Void {
		return nil
	}
	return t
}

// guessResult takes the type from the thread-local that was returned, or else from the size.
func (p *Program) guessResult(env *value.Env, returned backend.Returned, thread backend.Thread) (t *ctype.Type, note string) {
	isAddress, addr := returned.Size == 0, returned.From
	if isAddress {
		addr = returned.Word
	}
	t, note = &ctype.Type{}, value.NoDebugInfo
	owner, _ := p.Locate(addr, []backend.Thread{thread}) // it need not be in a variable that has a name
	if owner.Variable != nil && owner.Offset == 0 {
		t, note = TypeOf(env, owner.Variable)
	}
	switch size, _ := t.Sizeof(); {
	case isAddress:
		return ctype.PointerTo(t, env.Arch.PointerSize), note
	case note == "" && size == returned.Size:
		return t, ""
	case returned.Float:
		return value.FloatType(returned.Size), value.NoDebugInfo
	default:
		return guessType(env, returned.Size), value.NoDebugInfo
	}
}
