package disasm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/machine"
)

const (
	// maxAccessorSteps bounds the instructions of an accessor and of the functions that it calls.
	maxAccessorSteps = 500
	firstVector      = 32 // the number of the first vector register, after the general ones
)

// ErrNotAccessor is wrapped by the reason why a function is more than an accessor.
var ErrNotAccessor = errors.New("it does more than return a thread-local or its address")

// Thread is the thread for which an accessor is read.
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

// Returned is an accessor's result.
type Returned struct {
	Word  uint64 // the register that holds it
	Valid uint64 // how many of its low bytes the code has set
	// Size is how many bytes were read from a thread-local, and From is where, if that is known.
	// Size is 0 if Word is itself the address of one.
	Size, From uint64
	Float      bool // the register is a vector register
}

// ReadAccessor works out what the function at entry would return in a thread, by following its instructions on paper.
// It accepts only those that move values, add, compare for equality and jump. They may write only to their own
// stack frame, which is kept here.
func ReadAccessor(a *machine.Arch, thread Thread, tp, entry uint64) (Returned, error) {
	r := &reader{Thread: thread, isa: For(a), tp: tp, pc: entry, frame: map[uint64]datum{}}
	r.registers[r.isa.stackPointer] = datum{source: inFrame, size: wordSize}
	r.isa.enter(r, datum{source: fromCaller, size: wordSize})
	for range maxAccessorSteps {
		code, err := Fetch(thread.ReadCode, r.pc, MaxLength)
		if err != nil {
			return Returned{}, err
		}
		at := r.pc
		r.isa.read(r, code)
		switch {
		case r.refusal != "" && r.err == nil:
			return Returned{}, fmt.Errorf("%w: `%s`, at %#x, %s", ErrNotAccessor, Decode(a, code, at).Text, at, r.refusal)
		case r.err != nil:
			return Returned{}, r.err
		case r.returned:
			return r.result()
		}
	}
	return Returned{}, fmt.Errorf("%w: it goes on for over %d instructions", ErrNotAccessor, maxAccessorSteps)
}

// A source says where a value comes from.
type source uint8

const (
	undefined    source = iota // an argument, or whatever else the caller left
	ordinary                   // a constant, ordinary memory, or a computation
	inFrame                    // an address in the stack, counted from the stack pointer at entry
	fromCaller                 // the return address
	localAddress               // the thread pointer plus an ordinary value
	localContent               // what was at a localAddress, unchanged
)

// A datum is the content of a register, or of a place in the stack frame.
type datum struct {
	source       source
	n            uint64
	size         uint64 // how many low bytes are set
	from, loaded uint64 // where in memory it was read, and how many bytes
}

func number(n uint64) datum { return datum{source: ordinary, n: n, size: wordSize} }

func (d datum) isKnown() bool { return d.source == ordinary || d.source >= localAddress }

// low returns the first bytes of a value.
func (d datum) low(size uint64) datum {
	if size > d.size || size < wordSize && !d.isKnown() {
		return datum{size: size}
	}
	if size < wordSize && d.source == localAddress {
		d.source = ordinary
	}
	d.n, d.size, d.loaded = d.n&(1<<(8*size)-1), size, min(d.loaded, size)
	return d
}

// extended widens a value to a word.
func (d datum) extended(signed bool) datum {
	if shift := 64 - 8*d.size; signed {
		d.n = uint64(int64(d.n<<shift) >> shift)
	}
	d.size = wordSize
	return d
}

// computed returns the result n of an operation on two values.
func computed(a, b datum, n uint64) datum {
	if !a.isKnown() || !b.isKnown() {
		return datum{size: wordSize}
	}
	return number(n)
}

func sum(a, b datum) datum {
	if a.source == ordinary {
		a, b = b, a
	}
	if b.source == ordinary && (a.source == inFrame || a.source == localAddress) {
		return datum{source: a.source, n: a.n + b.n, size: wordSize}
	}
	return computed(a, b, a.n+b.n)
}

func difference(a, b datum) datum { return sum(a, computed(b, b, -b.n)) }

// masked keeps the source of a bool, which compilers mask after reading it.
func masked(a, mask datum) datum {
	if a.source == localContent && a.loaded == 1 && mask.source == ordinary && a.n&mask.n == a.n {
		return a
	}
	return computed(a, mask, a.n&mask.n)
}

// A reader is the state of one accessor's path.
type reader struct {
	Thread
	isa       *Decoder
	tp, pc    uint64
	registers [2 * firstVector]datum
	frame     map[uint64]datum
	compared  datum // the result that set the flags

	returned bool
	refusal  string // what is wrong with the instruction at hand
	err      error
}

func (r *reader) refuse(reason string) { r.refusal = cmp.Or(r.refusal, reason) }

func (r *reader) refuseInstruction() { r.refuse("is not an instruction that an accessor needs") }

func (r *reader) threadPointer() datum { return datum{source: localAddress, n: r.tp, size: wordSize} }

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

// branch goes to target if a value's being zero is as wanted.
func (r *reader) branch(tested datum, ifZero bool, target uint64) {
	if (r.need(tested) == 0) == ifZero {
		r.pc = target
	}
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

func (r *reader) result() (Returned, error) {
	d, second := r.registers[r.isa.Result], r.registers[r.isa.secondResult]
	isFloat := r.registers[firstVector].source != undefined
	if isFloat {
		d, second = r.registers[firstVector], r.registers[firstVector+1]
	}
	switch {
	case d.source < localAddress:
		return Returned{}, fmt.Errorf("%w: its result is neither", ErrNotAccessor)
	case d.source == localContent && second.source == localContent && second.from == d.from+d.loaded:
		return Returned{}, fmt.Errorf("%w: its result takes two registers", ErrNotAccessor)
	}
	return Returned{Word: d.n, Valid: d.size, Size: d.loaded, From: d.from, Float: isFloat}, nil
}
