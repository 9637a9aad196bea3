package tls_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/tlv/tlv/tls"
)

// muslRing is the memory of an x86-64 process whose three threads have the ids 1 to 3, and the pointers 0x200, 0x400 and 0x600.
func muslRing() words {
	const dtv = 0x100
	memory := make(words, 0x200)
	for id := uint16(1); id <= 3; id++ {
		tp, previous, next := 0x200*id, 0x200*((id+1)%3+1), 0x200*(id%3+1)
		for i, word := range []uint16{tp, dtv, previous, next, 0, 0, id} {
			binary.LittleEndian.PutUint16(memory[int(tp)/4+2*i:], word)
		}
	}
	return memory
}

func TestBrokenRingIsFollowedTheOtherWay(t *testing.T) {
	const secondsNext, thirdsID = (0x400 + 24) / 4, (0x600 + 48) / 4
	memory := muslRing()
	clear(memory[secondsNext:][:2])
	runtime, _ := tls.New(memory, elf.EM_X86_64, 0)
	runtime.ListThreads(0x200)
	if tp, ok := runtime.PointerOf(3, 0); !ok || tp != 0x600 {
		t.Errorf("the thread beyond the break has %#x, %t", tp, ok)
	}
	memory[thirdsID] = 4
	if tp, ok := runtime.PointerOf(3, 0); ok {
		t.Errorf("the thread keeps %#x, though another has its record", tp)
	}
}

// FuzzThreadList checks that following a list ends, and that no two threads get one pointer.
func FuzzThreadList(f *testing.F) {
	f.Add([]byte(muslRing()), uint16(0x200), false)
	f.Add([]byte(muslRing()), uint16(0x400), true)
	f.Fuzz(func(t *testing.T, data []byte, start uint16, arm64 bool) {
		runtime, _ := tls.New(words(data), map[bool]elf.Machine{true: elf.EM_AARCH64, false: elf.EM_X86_64}[arm64], 0)
		runtime.ListThreads(uint64(start))
		owners := map[uint64]int{}
		for id := range 8 {
			if tp, ok := runtime.PointerOf(id, uint64(start)); ok {
				if other, taken := owners[tp]; taken || id == 0 {
					t.Errorf("threads %d and %d have the pointer %#x", other, id, tp)
				}
				owners[tp] = id
			}
		}
	})
}
