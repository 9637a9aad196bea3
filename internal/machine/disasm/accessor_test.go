package disasm

import (
	"errors"
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

// repeatingThread has the same bytes, over and over, in all of its memory.
type repeatingThread []byte

func (t repeatingThread) ReadMemory(addr uint64, buf []byte) error {
	for i := range buf {
		buf[i] = t[(addr+uint64(i))%uint64(len(t))]
	}
	return nil
}

func (t repeatingThread) ReadCode(addr uint64, buf []byte) error { return t.ReadMemory(addr, buf) }

func (repeatingThread) Callee(target, _ uint64) (Callee, error) { return Callee{Entry: target}, nil }

func FuzzReadAccessor(f *testing.F) {
	f.Add([]byte("\x64\x48\x8b\x04\x25\xf8\xff\xff\xff\xc3"))         // mov %fs:-8, %rax; ret
	f.Add([]byte("\x40\xd0\x3b\xd5\x00\x08\x40\xf9\xc0\x03\x5f\xd6")) // mrs x0, tpidr_el0; ldr x0, [x0, #16]; ret
	f.Add([]byte("\xeb\xfe"))                                         // a loop
	f.Add([]byte("\xc5\xf8"))                                         // the start of a vector instruction
	f.Fuzz(func(t *testing.T, code []byte) {
		code = append(code, 0, 0, 0, 0)
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			r, err := ReadAccessor(a, repeatingThread(code), 0x7000, 0)
			if err != nil && !errors.Is(err, ErrNotAccessor) || r.Size > r.Valid || r.Valid > wordSize {
				t.Errorf("%s: %+v, %v", a.Name, r, err)
			}
			GlibcKeyTables(a, Code{Bytes: code})
			MuslDestructorTables(a, Code{Bytes: code})
		}
	})
}
