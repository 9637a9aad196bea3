package tracee

import (
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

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
