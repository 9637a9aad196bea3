package disasm

import (
	"bytes"
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

// Real runtimes are decoded in the tests of package linux.

func noGOT(uint64) (uint64, error) { return 0, nil }

func TestErrnoOffsetNeedsAgreement(t *testing.T) {
	store := func(offset byte, count int) []byte {
		return bytes.Repeat([]byte(loadConstant+string([]byte{offset, 0xff, 0xff, 0xff})+storeNegated), count)
	}
	if offset, ok := ErrnoOffset(machine.AMD64, store(0xc0, minErrnoStores), 0, noGOT); !ok || offset != -64 {
		t.Errorf("got %d, %v; want -64", offset, ok)
	}
	for _, code := range [][]byte{store(0xc0, minErrnoStores-1), append(store(0xc0, 10), store(0xb0, 1)...)} {
		if offset, ok := ErrnoOffset(machine.AMD64, code, 0, noGOT); ok {
			t.Errorf("doubtful code gives %d", offset)
		}
	}
}

func FuzzCode(f *testing.F) {
	f.Add([]byte(endbr64 + "\x8b\x3d\x10\x00\x00\x00" + loadFromGOT + "\x00\x00\x00\x00" + storeNegated))
	f.Add([]byte("\x01\x00\x00\xd4\x00\x00\x00\x90\x00\x38\x40\xb9"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			ErrnoOffset(a, code, 0x1000, noGOT)
			// Code addresses data relative to itself, unless it spells the address out.
			low, lowOK := EmulatedKey(a, code, 0x1000)
			if high, highOK := EmulatedKey(a, code, 0x5000); lowOK && highOK && high != low+0x4000 && high != low {
				t.Errorf("%s: the key moves from %#x to %#x", a.Name, low, high)
			}
		}
	})
}
