package tracee

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

func TestPlan(t *testing.T) {
	const ldaxr, stlxr, casp, ret = 0xc85ffc01, 0xc802fc01, 0x48207c82, 0xd65f03c0
	const forward16, back4, forward4 = 0x54000081, 0x35ffffe2, 0x36000021 // b.ne, cbnz, tbz
	words := func(words ...uint32) []byte {
		code, _ := binary.Append(nil, order, words)
		return code
	}
	for name, c := range map[string]struct {
		arch  *machine.Arch
		code  []byte
		pace  pace
		exits []uint64
	}{
		"svc":            {machine.ARM64, words(0xd4000001), toCallEntry, nil},
		"branch out":     {machine.ARM64, words(ldaxr, forward16, stlxr), toTrap, []uint64{120, 112}},
		"branch inside":  {machine.ARM64, words(ldaxr, forward4, stlxr), toTrap, []uint64{112}},
		"spin":           {machine.ARM64, words(ldaxr, back4, stlxr), toTrap, []uint64{100, 112}},
		"no store":       {machine.ARM64, words(ldaxr, ret, stlxr), oneInstruction, nil},
		"casp":           {machine.ARM64, words(ldaxr, casp), oneInstruction, nil},
		"unmapped":       {machine.ARM64, nil, oneInstruction, nil},
		"syscall":        {machine.AMD64, []byte{0x0f, 0x05}, toCallEntry, nil},
		"rep stosq":      {machine.AMD64, []byte{0xf3, 0x48, 0xab}, toTrap, []uint64{103}},
		"rep ret":        {machine.AMD64, []byte{0xf3, 0xc3}, oneInstruction, nil},
		"one stosb only": {machine.AMD64, []byte{0xaa}, oneInstruction, nil},
	} {
		if pace, exits := plan(c.arch, 100, c.code); pace != c.pace || !slices.Equal(exits, c.exits) {
			t.Errorf("%s: got %v %v, want %v %v", name, pace, exits, c.pace, c.exits)
		}
	}
}

func FuzzWatchIsCoveredExactly(f *testing.F) {
	for addr := range uint32(8) {
		for size := range uint8(20) {
			f.Add(addr, size)
		}
	}
	f.Fuzz(func(t *testing.T, addr uint32, size uint8) {
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			next := uint64(addr)
			for _, piece := range (watch{next, uint64(size)}).triggers(a) {
				n := uint64(piece.Size)
				if piece.Addr != next || next%8+n > 8 || a == machine.AMD64 && (8%n != 0 || next%n != 0) {
					t.Fatalf("%s: bad piece %+v", a.Name, piece)
				}
				next += n
			}
			if next != uint64(addr)+uint64(size) {
				t.Fatalf("%s: the pieces end at %#x", a.Name, next)
			}
		}
	})
}
