package disasm

import (
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

// FuzzResumption requires that any bytes can be followed, and that a suspension lies within them.
func FuzzResumption(f *testing.F) {
	f.Add([]byte("\xc6\x47\x20\x01\xc3"), false)                            // movb $1,32(%rdi); ret
	f.Add([]byte("\x21\x00\x80\x52\x01\x80\x00\x39\xc0\x03\x5f\xd6"), true) // mov w1,#1; strb w1,[x0,#32]; ret
	f.Add([]byte("\x50\xeb\xfd"), true)                                     // pushes for ever
	f.Fuzz(func(t *testing.T, bytes []byte, guess bool) {
		code := Code{Addr: 0x1000, Bytes: bytes}
		for _, arch := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			r := Resumption{Code: []Code{code}, Entry: code.Addr, Constants: code, IndexAt: 32, IndexSize: 1, GuessJumps: guess}
			for _, s := range r.Follow(arch).Suspensions {
				if code.From(s.PC) == nil || s.Index > 0xff {
					t.Errorf("%s: index %d is stored at %#x", arch.Name, s.Index, s.PC)
				}
			}
		}
	})
}
