package disasm

import (
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

// maxGetterSteps is ample for unoptimized code that goes through a dozen small functions.
const maxGetterSteps = 2000

var errNoGetter = fault.Unsupported.Errorf("it does more than return a constant or a member, and tlv runs no code in the target")

// Image is the loaded program that a getter belongs to.
type Image interface {
	ReadMemory(addr uint64, buf []byte) error
	// Bind returns the function that a jump to the target in a slot reaches, even if that slot is not bound yet.
	Bind(target, slot uint64) (uint64, error)
}

// Getter returns the result of a function of one argument, by interpreting its instructions. The function may
// load, compute, branch and call. It is refused if it writes outside its stack, or uses any other instruction.
func Getter(a *machine.Arch, image Image, function, argument uint64) (uint64, error) {
	if For(a) == nil {
		return 0, fault.Unsupported.Errorf("tlv cannot read %s code", a.Name)
	}
	r := newReader(a, anyThread{image}, function)
	r.registers[r.isa.Arguments[0]] = number(argument)
	if err := r.run(maxGetterSteps, errNoGetter); err != nil {
		return 0, err
	}
	if result := r.registers[r.isa.Result]; result.isKnown() {
		return result.n, nil
	}
	return 0, errNoGetter
}

// anyThread is the Thread of a function whose result is the same in all.
type anyThread struct{ Image }

func (t anyThread) ReadCode(addr uint64, buf []byte) error { return t.ReadMemory(addr, buf) }

func (t anyThread) Callee(target, slot uint64) (Callee, error) {
	if slot == 0 {
		return Callee{Entry: target}, nil
	}
	entry, err := t.Bind(target, slot)
	return Callee{Entry: entry}, err
}
