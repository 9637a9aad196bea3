package disasm

import (
	"slices"

	"github.com/tlv/tlv/internal/machine"
)

// A coroutine's code is followed with its frame and the stack at made-up addresses.
const (
	madeUp = 0x55 << 48
	// FrameAddress is where a Suspension has the coroutine's frame.
	FrameAddress = madeUp | 1<<40
	// StackAddress is its canonical frame address.
	StackAddress = madeUp | 2<<40

	firstArgument = madeUp | 3<<40

	maxFrameSize = 1 << 32
	maxSteps     = 1 << 20
	// maxVariants is how many states an instruction is tried with before they are merged.
	maxVariants = 4
)

// Resumption is one run of a coroutine, from the entry of a function until it returns. A frame records only
// the index of its suspension point, and few compilers say where that is; the code that stores the index does.
type Resumption struct {
	Code      []Code
	Entry     uint64
	Constants Code // for jump tables

	IndexAt, IndexSize uint64 // in the frame
	Index              uint64 // at the start
	// Ramp means that the function gets the frame from a call, and not as its argument.
	Ramp bool
	// Paths that write or pass on the frame's bytes from AvoidAt up to AvoidEnd are left out.
	AvoidAt, AvoidEnd uint64
	// GuessJumps lets a jump with an unknown target lead to any code that nothing else does.
	GuessJumps bool
}

// Suspension is a store of an index, after which the function returns.
type Suspension struct {
	Index uint64
	// PC is the store, and Origin the instruction that made the number.
	PC, Origin uint64

	state *path
}

// Register returns what the register with a DWARF number holds at the store.
func (s Suspension) Register(number int) (uint64, bool) {
	for encoding, n := range s.state.run.decoder.dwarfNumbers {
		if d := s.state.registers[encoding]; n == number {
			return d.n, d.known
		}
	}
	return 0, false
}

// StackWord returns a word of the stack at the store.
func (s Suspension) StackWord(address uint64) (uint64, bool) {
	slot := s.state.stack[address]
	return slot.n, slot.known && slot.size == wordSize
}

// CopiesOf returns the offsets in the frame to which a ramp has copied the argument in a register.
func (s Suspension) CopiesOf(number int) (offsets []uint64) {
	encoding := slices.Index(s.state.run.decoder.dwarfNumbers, number)
	for address, slot := range s.state.stack {
		if address-FrameAddress < maxFrameSize && slot.n == argumentIn(encoding).n {
			offsets = append(offsets, address-FrameAddress)
		}
	}
	slices.Sort(offsets)
	return offsets
}

// argumentIn stands for what a ramp's caller put in a register.
func argumentIn(register int) fact { return exactly(firstArgument + uint64(register)*maxFrameSize) }

// Outcome is what the paths of a Resumption come to.
type Outcome struct {
	Suspensions []Suspension
	// Incomplete means that a path could not be followed to its end, and Avoided that one was left out.
	Incomplete, Avoided bool
}

// Follow follows every path.
func (r Resumption) Follow(a *machine.Arch) Outcome {
	e := &exploration{Resumption: r, decoder: For(a), seen: map[junction][]*path{}}
	start := &path{run: e, pc: r.Entry, stack: map[uint64]stackFact{}, index: exactly(r.Index)}
	start.registers[e.decoder.stackPointer] = exactly(StackAddress)
	if a.Link == machine.NoNumber {
		start.registers[e.decoder.stackPointer].n -= wordSize
	}
	if r.Ramp {
		start.index = fact{}
		for _, register := range e.decoder.Arguments {
			start.registers[register] = argumentIn(register)
		}
	} else {
		start.registers[e.decoder.Arguments[0]] = exactly(FrameAddress)
	}
	if r.GuessJumps {
		e.orphans = orphansIn(a, r.Code)
	}
	e.pending = []*path{start}
	for steps := 0; len(e.pending) > 0; {
		p := e.pending[len(e.pending)-1]
		e.pending = e.pending[:len(e.pending)-1]
		for ; !p.ended; steps++ {
			if steps == maxSteps {
				e.Incomplete = true
				return e.Outcome
			}
			if code := e.codeAt(p.pc); code != nil {
				e.decoder.follow(p, code)
			} else {
				p.ended = true // after a call that does not return
			}
		}
	}
	return e.Outcome
}

// orphansIn lists the instructions that neither the one before nor a direct jump leads to.
func orphansIn(a *machine.Arch, all []Code) (orphans []uint64) {
	targets := map[uint64]bool{}
	var after []uint64
	for _, code := range all {
		for instruction := range All(a, code.Bytes, code.Addr) {
			targets[instruction.Target] = true
			if instruction.Flow == Jump || instruction.Flow == Return {
				after = append(after, instruction.End())
			}
		}
	}
	for _, address := range after {
		if !targets[address] {
			orphans = append(orphans, address)
		}
	}
	return orphans
}

type exploration struct {
	Resumption
	Outcome
	decoder *Decoder
	orphans []uint64
	pending []*path
	seen    map[junction][]*path
}

// A junction is the target of a jump. Paths that have stored different indexes are kept apart.
type junction struct{ pc, store, index uint64 }

func (e *exploration) codeAt(pc uint64) []byte {
	for _, code := range e.Code {
		if bytes := code.From(pc); bytes != nil {
			return bytes
		}
	}
	return nil
}
