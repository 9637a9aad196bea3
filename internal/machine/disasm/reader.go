package disasm

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/machine"
)

// firstVector is the number of the first vector register, after the general ones.
const firstVector = 32

// Thread is the thread for which a function is read.
type Thread interface {
	ReadCode(addr uint64, buf []byte) error
	ReadMemory(addr uint64, buf []byte) error
	// Callee says what a call or jump to target reaches. If the target was read from memory, slot is where.
	Callee(target, slot uint64) (Callee, error)
}

// Callee is code to read on in, or else a function of the runtime whose answer the Thread knows.
type Callee struct {
	Entry  uint64
	Answer func(argument uint64) (uint64, error)
	Gives  Answer
}

// Answer says what a function of the runtime returns.
type Answer uint8

// The answers.
const (
	GivesAddress Answer = iota // of a thread-local
	GivesValue                 // that the thread keeps under a key
	GivesOffset                // from the thread pointer, as a TLS descriptor does
)

// A reader follows the instructions of a small function on paper, and those of the functions that it calls.
// They may load, compute, branch and call, and write only to their own stack frames, which are kept here.
type reader struct {
	Thread
	arch         *machine.Arch
	isa          *Decoder
	tp, pc       uint64
	registers    [2 * firstVector]datum
	frame        map[uint64]datum
	flags        *flags // nil if not known
	equalityOnly bool   // other conditions are refused

	returned bool
	refusal  string // what is wrong with the instruction at hand
	err      error
}

func newReader(a *machine.Arch, thread Thread, entry uint64) *reader {
	r := &reader{Thread: thread, arch: a, isa: For(a), pc: entry, frame: map[uint64]datum{}}
	r.registers[r.isa.stackPointer] = datum{source: inFrame, size: wordSize}
	r.isa.enter(r, datum{source: fromCaller, size: wordSize})
	return r
}

// run reads on until the function returns. If it cannot be followed, the error wraps refused.
func (r *reader) run(maxSteps int, refused error) error {
	for range maxSteps {
		at := r.pc
		code, err := Fetch(r.ReadCode, at, MaxLength)
		if err != nil {
			return err
		}
		r.isa.read(r, code)
		switch {
		case r.refusal != "" && r.err == nil:
			return fmt.Errorf("%w: `%s`, at %#x, %s", refused, Decode(r.arch, code, at).Text, at, r.refusal)
		case r.err != nil || r.returned:
			return r.err
		}
	}
	return fmt.Errorf("%w: it goes on for over %d instructions", refused, maxSteps)
}

func (r *reader) refuse(reason string) { r.refusal = cmp.Or(r.refusal, reason) }

func (r *reader) refuseInstruction() { r.refuse("is not an instruction that tlv follows") }

func (r *reader) threadPointer() datum {
	if r.tp == 0 {
		r.refuse("depends on the thread")
	}
	return datum{source: localAddress, n: r.tp, size: wordSize}
}

// logic sets the flags from a result of the given size, and returns it.
func (r *reader) logic(result datum, size uint64, below bool) datum {
	r.flags = nil
	if low := result.low(size); low.isKnown() {
		r.flags = &flags{zero: low.n == 0, negative: int64(low.extended(true).n) < 0, below: below}
	}
	return result
}

// subtract returns a-b, and sets the flags.
func (r *reader) subtract(a, b datum, size uint64) datum {
	x, y := a.low(size).n, b.low(size).n
	result := r.logic(difference(a, b), size, x < y)
	if r.flags != nil {
		r.flags.overflow = int64(signExtended((x^y)&(x^(x-y)), int(8*size))) < 0
	}
	return result
}

// holds applies a test to the flags. isEquality says whether it is isZero.
func (r *reader) holds(test condition, isEquality bool) bool {
	switch {
	case test == nil || r.equalityOnly && !isEquality:
		r.refuseInstruction()
	case r.flags == nil:
		r.need(datum{})
	default:
		return test(*r.flags)
	}
	return false
}

// need returns a value that the path depends on.
func (r *reader) need(d datum) uint64 {
	if !d.isKnown() {
		r.refuse("depends on an argument or another value that is not known")
	}
	return d.n
}

func (r *reader) load(addr datum, size uint64) datum {
	if addr.source == inFrame {
		return r.frame[addr.n].low(size)
	}
	if size > wordSize {
		r.refuse("reads more than a word")
	}
	var word [wordSize]byte
	if r.need(addr); r.refusal == "" && r.err == nil {
		r.err = r.ReadMemory(addr.n, word[:size])
	}
	d := datum{source: ordinary, n: binary.LittleEndian.Uint64(word[:]), size: size, from: addr.n, loaded: size}
	if addr.source == localAddress {
		d.source = localContent
	}
	return d
}

func (r *reader) store(addr, d datum) {
	if addr.source != inFrame {
		r.refuse("writes to memory")
		return
	}
	for at, old := range r.frame {
		if at-addr.n < d.size || addr.n-at < old.size {
			delete(r.frame, at)
		}
	}
	r.frame[addr.n] = d
}

// resume goes to a return address.
func (r *reader) resume(to datum) {
	if r.returned = to.source == fromCaller; !r.returned {
		r.pc = r.need(to)
	}
}

// jump goes to a function, once the return address is in place.
func (r *reader) jump(to datum) {
	if r.need(to); r.refusal != "" || r.err != nil {
		return
	}
	var callee Callee
	callee, r.err = r.Callee(to.n, to.from)
	if r.pc = callee.Entry; r.err != nil || callee.Answer == nil {
		return
	}
	var argument uint64
	if callee.Gives != GivesOffset {
		if argument = r.need(r.registers[r.isa.Arguments[0]]); r.refusal != "" {
			return
		}
	}
	result := number(0)
	result.n, r.err = callee.Answer(argument)
	switch callee.Gives {
	case GivesAddress:
		result.source = localAddress
	case GivesValue:
		result.source, result.loaded = localContent, wordSize
	}
	r.registers[r.isa.Result] = result
	r.resume(r.isa.leave(r))
}
