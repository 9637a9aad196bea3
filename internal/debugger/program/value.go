package program

import (
	"cmp"
	"errors"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/printers"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// SharedTLS is the note on a thread-local of a thread that has no TLS of its own.
const SharedTLS = "shared-tls"

// TypeOf returns a variable's type. Without debug information, it is a guess from the size.
func TypeOf(env *value.Env, v *Variable) (t *ctype.Type, note string) {
	if v.Type != nil {
		return v.Type, ""
	}
	return guessType(env, v.Size), value.NoDebugInfo
}

func guessType(env *value.Env, size uint64) *ctype.Type {
	t := *ctype.ArrayOf(&ctype.Type{Kind: ctype.Int, Name: "uint8_t", Size: 1}, int64(size))
	if size == 1 || size == 2 || size == 4 || size == 8 {
		t = *env.IntType(size, size > 1)
	}
	t.Guessed = true
	return &t
}

// Value returns a thread's copy of a variable. If there is none, the result still has the
// type, and fails when it is read.
func (p *Program) Value(env *value.Env, v *Variable, tid int) value.Value {
	t, note := TypeOf(env, v)
	p.use(v.Module)
	if v.PerThread() {
		env = p.WhileAlive(env, tid)
	}
	if !v.PerThread() && t.Kind != ctype.Function { // the way to a thread's copy has its own checks
		if err := p.checkLoaded(v.Module); err != nil {
			return value.Unavailable(env, t, err)
		}
	}
	switch v.Storage {
	case debuginfo.Constant:
		return value.FromBytes(env, t, v.Const)
	case debuginfo.Computed:
		return p.computed(env, v, tid)
	}
	address, err := p.Address(v, tid, nil)
	if err == nil && v.PerThread() {
		var caveat string
		caveat, err = p.caveat(v, tid)
		note = cmp.Or(caveat, note)
	}
	if err != nil {
		return value.Unavailable(env, t, err)
	}
	result := value.At(p.whileLoaded(env, v, address), t, address)
	result.Note = note
	if v.Length != nil {
		return result.WithStringLength(p.Value(env, &Variable{Variable: v.Length, Module: v.Module}, tid))
	}
	return printers.AsDeclared(result)
}

// computed returns a variable that the compiler shrank or split.
func (p *Program) computed(env *value.Env, v *Variable, tid int) value.Value {
	if v.PerThread() {
		if _, err := p.Target.Block(tid, v.Module.Module, nil); err != nil {
			return value.Unavailable(env, v.Type, err)
		}
	}
	result := Evaluate(env, v.Type, p.Context(debuginfo.UnitContext(v.Entry.Unit), v.Module, tid), v.Location)
	if v.PerThread() {
		result.Note, _ = p.caveat(v, tid) // it has no guard, and the thread has a block
	}
	return result
}

// caveat returns the note that a thread's copy of a thread-local needs, if any.
func (p *Program) caveat(v *Variable, tid int) (string, error) {
	if constructed, err := p.constructed(v, tid); err != nil || !constructed {
		return value.NotConstructed, err
	}
	pointer, err := p.Target.ThreadPointer(tid)
	if err == nil && pointer.Owner != 0 {
		return SharedTLS, nil
	}
	return pointer.Caveat, nil
}

// constructed reports whether a thread has run the variable's initializer, if it has one.
func (p *Program) constructed(v *Variable, tid int) (bool, error) {
	if v.Symbol == nil {
		return true, nil
	}
	guard, err := p.cache.guards.get(v, func() (*Variable, error) { return p.guardOf(v) })
	if guard == nil {
		return true, err
	}
	address, err := p.Address(guard, tid, nil)
	if errors.Is(err, fault.NotAllocated) {
		return false, nil
	}
	var state [1]byte
	if err == nil {
		err = p.Target.ReadMemory(address, state[:])
	}
	return state[0] != 0, err
}

func (p *Program) guardOf(v *Variable) (*Variable, error) {
	info, err := v.Module.Info()
	if err != nil {
		return nil, err
	}
	guard, err := info.Guards.Of(v.Variable)
	if guard == nil {
		return nil, err
	}
	return p.Bind(v.Module, guard)
}

// InitialValue returns what a new copy of a thread-local starts with, before any constructor.
func (p *Program) InitialValue(env *value.Env, v *Variable) (value.Value, error) {
	if v.Storage == debuginfo.Computed {
		file, err := v.Module.Open()
		if err != nil {
			return value.Value{}, err
		}
		return EvaluateInitial(env, v, file.TLS()), nil
	}
	if v.Size > value.MaxBytes {
		return value.Value{}, fault.Unsupported.Errorf("%s is larger than %d bytes", v.Path(), value.MaxBytes)
	}
	data := make([]byte, v.Size)
	if err := p.readInitial(v, data); err != nil {
		return value.Value{}, err
	}
	t, _ := TypeOf(env, v)
	return printers.AsDeclared(value.FromBytes(env, t, data)), nil
}

// readInitial reads the TLS image from the target if it can, since pointers are relocated there.
func (p *Program) readInitial(v *Variable, data []byte) error {
	switch {
	case v.isErrno:
		return nil
	case v.Storage == debuginfo.Unavailable:
		return v.Reason
	case v.Storage == debuginfo.Emulated:
		return debuginfo.ReadTemplate(p.Target, v.Module.Bias+v.Offset, data)
	}
	file, err := v.Module.Open()
	if err != nil {
		return err
	}
	block := file.TLS()
	if block != nil && block.ImageUnknown {
		return fault.MissingFile.Errorf("the initial value is in %s, of which only the debug file is at hand", v.Module.Label)
	}
	if block == nil || v.Offset >= uint64(len(block.Image)) {
		return nil
	}
	filled := copy(data, block.Image[v.Offset:])
	if block.Addr == 0 {
		return nil
	}
	return p.Target.ReadMemory(v.Module.Bias+block.Addr+v.Offset, data[:filled])
}
