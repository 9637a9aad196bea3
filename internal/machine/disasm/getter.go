package disasm

import (
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

const (
	// maxGetterSteps is ample for unoptimized code that goes through a dozen small functions.
	maxGetterSteps = 2000
	// A getter's stack is ours. It lies at addresses that no process can use.
	getterStackStart, getterStackSize = 0xffff_ff00_0000_0000, 4096
	getterReturn                      = getterStackStart - PageSize
)

var errNoGetter = fault.Unsupported.Errorf("it does more than return a constant or a member, and tlv runs no code in the target")

// Image is the loaded program that a getter belongs to.
type Image interface {
	ReadMemory(addr uint64, buf []byte) error
	// Callee returns the function that a jump through a word of memory reaches, even if that word is not bound yet.
	Callee(slot uint64) (uint64, error)
}

// Getter returns the result of a function of one argument, by interpreting its instructions. The function may
// load, compute, branch and call. It is refused if it writes outside its stack, or uses any other instruction.
func Getter(a *machine.Arch, image Image, function, argument uint64) (uint64, error) {
	decoder := For(a)
	if decoder == nil {
		return 0, fault.Unsupported.Errorf("tlv cannot read %s code", a.Name)
	}
	g := &getter{image: image, pc: function}
	g.registers[decoder.Arguments[0]] = argument
	decoder.enterGetter(g)
	for range maxGetterSteps {
		code, err := Fetch(image.ReadMemory, g.pc, MaxLength)
		if err != nil {
			return 0, err
		}
		decoder.stepGetter(g, code)
		if g.err != nil {
			return 0, g.err
		}
		if g.pc == getterReturn {
			return g.registers[decoder.Result], nil
		}
	}
	return 0, errNoGetter
}

// getter is the state of the interpreter. After the first error, the rest of an instruction does no harm.
type getter struct {
	image     Image
	pc        uint64
	registers [32]uint64
	flags     *flags // nil if not known
	stack     [getterStackSize]byte
	err       error
}

type flags struct{ zero, negative, below, overflow bool }

// A condition is a test of the flags. Each architecture encodes the opposite test in the next, odd, number.
type condition func(flags) bool

func isZero(f flags) bool         { return f.zero }
func isNegative(f flags) bool     { return f.negative }
func isBelow(f flags) bool        { return f.below }
func isBelowOrEqual(f flags) bool { return f.below || f.zero }
func isLess(f flags) bool         { return f.negative != f.overflow }
func isLessOrEqual(f flags) bool  { return isLess(f) || f.zero }

func (g *getter) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *getter) holds(test condition) bool {
	if test == nil || g.flags == nil {
		g.fail(errNoGetter)
		return false
	}
	return test(*g.flags)
}

// subtract returns a-b, and sets the flags.
func (g *getter) subtract(a, b uint64, bits int) uint64 {
	a, b = lowBits(a, bits), lowBits(b, bits)
	g.setFlags(a-b, bits, a < b)
	g.flags.overflow = signExtended((a^b)&(a^(a-b)), bits)>>63 != 0
	return a - b
}

func (g *getter) setFlags(result uint64, bits int, below bool) {
	g.flags = &flags{zero: lowBits(result, bits) == 0, negative: signExtended(result, bits)>>63 != 0, below: below}
}

func (g *getter) load(addr uint64, size int) uint64 {
	var data [wordSize]byte
	if own := g.onStack(addr, size); own != nil {
		copy(data[:], own)
	} else if err := g.image.ReadMemory(addr, data[:size]); err != nil {
		g.fail(err)
	}
	return binary.LittleEndian.Uint64(data[:])
}

func (g *getter) store(addr uint64, size int, n uint64) {
	own := g.onStack(addr, size)
	if own == nil {
		g.fail(errNoGetter)
	}
	copy(own, binary.LittleEndian.AppendUint64(nil, n))
}

func (g *getter) onStack(addr uint64, size int) []byte {
	if offset := addr - getterStackStart; offset <= uint64(getterStackSize-size) {
		return g.stack[offset:][:size]
	}
	return nil
}

func (g *getter) callee(slot uint64) uint64 {
	function, err := g.image.Callee(slot)
	if err != nil {
		g.fail(err)
	}
	return function
}

func lowBits(n uint64, bits int) uint64      { return n << (64 - bits) >> (64 - bits) }
func signExtended(n uint64, bits int) uint64 { return uint64(int64(n<<(64-bits)) >> (64 - bits)) }
