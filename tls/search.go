package tls

import "encoding/binary"

const (
	// In variant I, glibc's struct pthread ends at the thread pointer, this far from its anchor.
	nearestEnd, farthestEnd = 768, 2048
	maxBlockDistance        = 2 << 20 // from the thread pointer to the first block
)

// FindThreads calls found for each struct pthread that it recognizes in memory, a copy of the
// bytes at the aligned address addr. It is for cores that do not record thread pointers. It may
// also find the stale record of a thread.
func (r *Runtime) FindThreads(addr uint64, memory []byte, found func(tp uint64, t Thread)) {
	try := func(tp uint64, matches func(Thread) bool) {
		fresh := Runtime{target: r.target} // a false candidate must not leave its layout in r
		if thread, err := fresh.Thread(tp); err == nil && matches(thread) {
			found(tp, thread)
		}
	}
	for variant1 := r.abi.Variant1; len(memory) >= wordSize; addr, memory = addr+wordSize, memory[wordSize:] {
		// The record's pointers to itself have the thread pointer's tag.
		switch word := binary.LittleEndian.Uint64(memory); {
		case word == addr && !variant1:
			try(addr, func(Thread) bool { return true })
		case r.arch.SameAddress(word, addr):
			try(word+muslPthreadSize, func(t Thread) bool { return t.Library == "musl" && t.Start == word })
		case r.arch.SameAddress(word, addr-firstKeyBlock) && variant1:
			try(r.endOfGlibcThread(word+firstKeyBlock), func(t Thread) bool { return t.Library == "glibc" })
		}
	}
}

// endOfGlibcThread finds the word that points to a DTV whose first block lies just above that word.
func (t target) endOfGlibcThread(anchor uint64) uint64 {
	for tp := anchor + nearestEnd; tp < anchor+farthestEnd; tp += 16 {
		dtv, err := t.word(tp, "memory")
		if err != nil {
			break
		}
		first, _ := t.word(dtv+glibcEntrySize, "memory")
		capacity, _ := t.word(dtv-glibcEntrySize, "memory")
		unfilled := first == unallocated // as glibc 2.17 leaves even a static block's slot
		distance := t.arch.Offset(first, tp)
		if capacity > 0 && capacity < maxModules && (unfilled || distance >= t.abi.TCBSize && distance <= maxBlockDistance) {
			return tp
		}
	}
	return 0
}
