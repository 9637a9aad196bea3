package disasm

import (
	"maps"

	"github.com/tlv/tlv/internal/base/cursor"
)

// A path is the state of the processor on one way through the code.
type path struct {
	run       *exploration
	pc        uint64
	ended     bool
	registers [32]fact
	flags     status
	stack     map[uint64]stackFact // and the copies of arguments in the frame
	index     fact
	last      Suspension // the latest store of an index
}

type stackFact struct {
	fact
	size uint64
}

func (p *path) clone() *path {
	other := *p
	other.stack = maps.Clone(p.stack)
	return &other
}

// made returns a constant of the current instruction.
func (p *path) made(n uint64) fact { return fact{n: n, known: true, origin: p.pc} }

func (p *path) load(address fact, size uint64) fact {
	switch r := p.run; {
	case !address.known || size > wordSize:
	case address.n == FrameAddress+r.IndexAt && size == r.IndexSize:
		return p.index
	case p.stack[address.n].size >= size:
		return p.stack[address.n].low(size)
	case uint64(len(r.Constants.From(address.n))) >= size:
		return exactly(cursor.LittleEndian(r.Constants.From(address.n)[:size]))
	}
	return fact{}
}

func (p *path) store(address fact, size uint64, d fact) {
	if address.known && StackAddress-address.n < maxFrameSize {
		for at := address.n - wordSize + 1; at < address.n+size; at++ {
			if at+p.stack[at].size > address.n {
				delete(p.stack, at)
			}
		}
		if d = d.low(size); d.known {
			p.stack[address.n] = stackFact{d, size}
		}
		return
	}
	p.touch(d, 1)
	p.touch(address, size)
	if address.known && address.n-FrameAddress < maxFrameSize {
		delete(p.stack, address.n)
		if d.isAddress() && d.n >= firstArgument && size == wordSize {
			p.stack[address.n] = stackFact{d, size}
		}
	}
	// One store can set the index and the flags beside it.
	r := p.run
	if skipped := FrameAddress + r.IndexAt - address.n; address.known && skipped < size {
		p.index = fact{}
		if d.known && !d.isAddress() && skipped+r.IndexSize <= size && size <= wordSize {
			p.index = exactly(d.n >> (8 * skipped)).low(r.IndexSize)
			p.last = Suspension{Index: p.index.n, PC: p.pc, Origin: d.origin, state: p.clone()}
		}
	}
}

// touch ends a path that has come to the bytes that are to be avoided.
func (p *path) touch(address fact, size uint64) {
	if r := p.run; address.known && address.n < FrameAddress+r.AvoidEnd && address.n+size > FrameAddress+r.AvoidAt {
		p.ended, r.Avoided = true, true
	}
}

func (p *path) passArguments() {
	for _, register := range p.run.decoder.Arguments {
		p.touch(p.registers[register], 1)
	}
	p.touch(p.registers[p.run.decoder.IndirectResult], 1)
}

// call keeps every register, since gcc knows which of them a function of the same file leaves alone.
func (p *path) call() {
	p.passArguments()
	for i := range p.registers {
		p.registers[i].doubtful = !p.registers[i].isAddress() && p.registers[i].known
	}
	for address, slot := range p.stack {
		slot.doubtful = !slot.isAddress()
		p.stack[address] = slot
	}
	p.flags = status{}
	if p.run.Ramp {
		p.registers[p.run.decoder.Result] = exactly(FrameAddress)
	}
}

func (p *path) leave() {
	if !p.ended && p.last.state != nil {
		p.run.Suspensions = append(p.run.Suspensions, p.last)
	}
	p.ended = true
}

// lost ends a path at an instruction that cannot be decoded.
func (p *path) lost() { p.ended, p.run.Incomplete = true, true }

// branch takes a jump, or goes on, or does both if the condition is not known.
func (p *path) branch(target uint64, taken, known bool) {
	if !known {
		other := p.clone()
		other.jump(exactly(target))
		p.run.pending = append(p.run.pending, other)
	} else if taken {
		p.jump(exactly(target))
	}
}

func (p *path) jump(target fact) {
	e := p.run
	if !target.known || e.codeAt(target.n) == nil {
		if !target.known {
			for _, orphan := range e.orphans {
				p.branch(orphan, false, false)
			}
		}
		p.passArguments()
		p.leave()
		return
	}
	p.pc = target.n
	here := junction{p.pc, p.last.PC, p.last.Index}
	variants := e.seen[here]
	for _, earlier := range variants {
		p.ended = p.ended || earlier.covers(p)
	}
	switch {
	case p.ended:
	case len(variants) < maxVariants:
		e.seen[here] = append(variants, p.clone())
	default:
		p.merge(variants[maxVariants-1])
		variants[maxVariants-1] = p.clone()
	}
}

// covers reports whether all that p knows holds on another path too, so that following that adds nothing.
func (p *path) covers(other *path) bool {
	for i, d := range p.registers {
		if !d.covers(other.registers[i]) {
			return false
		}
	}
	for address, slot := range p.stack {
		if !slot.covers(other.stack[address].fact) {
			return false
		}
	}
	return !p.flags.known || p.flags == other.flags
}

// merge forgets what differs on another path.
func (p *path) merge(other *path) {
	for i, d := range p.registers {
		if !d.covers(other.registers[i]) {
			p.registers[i] = fact{}
		}
	}
	maps.DeleteFunc(p.stack, func(address uint64, slot stackFact) bool { return !slot.covers(other.stack[address].fact) })
	p.flags.known = p.flags == other.flags && p.flags.known
}
