package live

import (
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
	"github.com/tlv/tlv/ptrace"
	"github.com/tlv/tlv/tls"
)

// guesses finds thread pointers for a rehearsal in the C library's records.
type guesses struct {
	runtime *tls.Runtime // nil until it is needed
	entered bool         // a thread has been stopped to get into the list of threads
}

// bareMemory is a process whose symbols are not known.
type bareMemory struct{ *tracee.Memory }

func (m bareMemory) ReadMemory(addr uint64, buf []byte) error { return m.Read(addr, buf) }
func (bareMemory) Symbol(string) (uint64, bool)               { return 0, false }

// GuessPointer returns a running thread's likely pointer. With glibc it stops no thread. With musl it
// stops the first that it is asked about, whose record leads to the others.
func (p *Process) GuessPointer(tid int) (uint64, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.known[tid]; known.pointer != 0 {
		return known.pointer, true
	}
	g := &p.guesses
	if g.runtime == nil {
		var err error
		g.runtime, err = tls.New(bareMemory{p.memory}, tracee.Host.Machine, 0)
		if err != nil {
			return 0, false
		}
	}
	id := tid
	if inner := p.inner.learn(tid); inner != 0 {
		id = inner
	}
	robustList, _ := ptrace.Thread(tid).RobustList() // without it, the list of threads remains
	if pointer, ok := g.runtime.PointerOf(id, robustList); ok {
		return pointer, true
	}
	if !g.entered && p.learnPointer(tid) == nil && p.known[tid].pointer != 0 {
		g.entered = true
		g.runtime.ListThreads(p.known[tid].pointer)
		return p.known[tid].pointer, true
	}
	g.runtime.ListThreads()
	return g.runtime.PointerOf(id, 0)
}
