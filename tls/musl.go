package tls

import (
	"errors"
	"fmt"
)

const (
	muslKeyCount    = 128
	muslPthreadSize = 200
	// muslPthreadReach bounds struct pthread in every version.
	muslPthreadReach = 320
)

// musl reads that C library, from version 1.1.22. It gives every thread a block as soon as
// a module is loaded, and never unloads one.
type musl struct{ target }

// muslThread is a struct pthread, with the indexes of its words that have moved between versions.
type muslThread struct {
	addr               uint64
	words              []uint64
	previous, id, keys int
}

func (l *musl) place(m Module) (Placement, error) {
	segment, err := l.findSegment(m)
	if err != nil {
		return Placement{}, err
	}
	// The offset in between looks right even for a module whose block is elsewhere.
	id, err := l.word(m.LinkMap+segment+5*wordSize, "the module's id")
	if err == nil && (id == 0 || id > maxModules) {
		err = fmt.Errorf("%w: musl's id for the module is %d", errors.ErrUnsupported, id)
	}
	return Placement{ModuleID: id}, err
}

// dtv returns a thread's table and its first word, the number of modules.
func (l *musl) dtv(tp uint64) (addr, count uint64, err error) {
	field := tp + wordSize
	if l.abi.Variant1 {
		field = tp - wordSize
	}
	if addr, err = l.word(field, "struct pthread"); err != nil {
		return 0, 0, err
	}
	if count, err = l.word(addr, "the thread's DTV"); err == nil && count > maxModules {
		err = fmt.Errorf("%w: the DTV at %#x claims %d entries", errors.ErrUnsupported, addr, count)
	}
	return addr, count, err
}

func (l *musl) lookUp(tp uint64, p Placement) (Block, error) {
	table, count, err := l.dtv(tp)
	if err != nil {
		return Block{}, err
	}
	block := Block{DTV: table}
	if count == 0 {
		return block, errZeroedDTV(table)
	}
	if p.ModuleID > count {
		return block, fmt.Errorf("%w: the module is being loaded", ErrNotReady)
	}
	block.Slot = table + p.ModuleID*wordSize
	block.Address, err = l.word(block.Slot, "the thread's DTV")
	if err == nil && block.Address == 0 {
		err = errZeroedDTV(table)
	}
	return block, err
}

// starting is never true, since musl publishes its link map only when TLS is set up.
func (l *musl) starting(uint64) (bool, error) { return false, nil }

// findPthread finds the structure by its first word, which points to itself.
func (l *musl) findPthread(tp uint64) (muslThread, error) {
	start := tp
	if l.abi.Variant1 {
		start -= muslPthreadReach
	}
	words := l.window(start, muslPthreadReach)
	for i := range (muslPthreadReach-muslPthreadSize)/wordSize + 1 {
		t := muslThread{addr: start + uint64(i)*wordSize, words: words[i:]}
		if !l.arch.SameAddress(t.words[0], t.addr) || !l.abi.Variant1 && i > 0 {
			continue
		}
		l.chooseVersion(&t, tp)
		// In the ring of threads, "next" follows "prev".
		if next, err := l.word(t.words[t.previous]+uint64(t.previous+1)*wordSize, "memory"); err == nil && l.arch.SameAddress(next, t.addr) {
			return t, nil
		}
	}
	return muslThread{}, errNoRecord("musl", tp)
}

func (l *musl) chooseVersion(t *muslThread, tp uint64) {
	switch {
	case l.abi.Variant1 && tp-t.addr == muslPthreadSize:
		t.previous, t.id, t.keys = 1, 4, 14
	case !l.abi.Variant1 && t.words[6] != 0: // before 1.2.2 this word was unused
		t.previous, t.id, t.keys = 2, 6, 16
	default:
		t.previous, t.id, t.keys = 2, 7, 17
	}
}

func (l *musl) thread(tp uint64) (Thread, error) {
	t, err := l.findPthread(tp)
	if err != nil {
		return Thread{}, err
	}
	table, count, err := l.dtv(tp)
	return Thread{
		Library: "musl", ID: int(int32(t.words[t.id])),
		Start: t.addr, End: max(tp, t.addr+muslPthreadSize),
		DTVStart: table, DTVEnd: table + (count+1)*wordSize,
		Errno: t.addr + uint64(t.id)*wordSize + 4,
	}, err
}
