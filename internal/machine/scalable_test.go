package machine_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

func scalableSet(length, size int, inUse byte) machine.ScalableSet {
	set := make([]byte, size)
	for i := range set {
		set[i] = byte(i / 4)
	}
	binary.LittleEndian.PutUint16(set[8:], uint16(length))
	set[12] = inUse
	return set
}

// The sizes and offsets are those of the kernel's SVE_PT macros for vectors of 32 bytes.
func TestScalableLayout(t *testing.T) {
	set := scalableSet(32, 1136, 1)
	known := set.Numbered(machine.ARM64)
	if set.FullSize() != len(set) || known[46][0] != 4 {
		t.Errorf("the size is %d, and vg is %v", set.FullSize(), known[46])
	}
	for number, want := range map[int][]byte{64: set[16:48], 96: set[16:48], 127: set[1008:1040], 48: set[1040:1044], 63: set[1100:1104]} {
		if !bytes.Equal(known[number], want) {
			t.Errorf("register %d is %v, not %v", number, known[number], want)
		}
	}
}

func TestStreamingLengthCountsOnlyInUse(t *testing.T) {
	notes := machine.ARM64.Scalable
	for inUse, want := range []int{16, 64} {
		registers := machine.Registers{Arch: machine.ARM64}
		registers.SetScalable(notes.Note, scalableSet(16, 16, 0))
		registers.SetScalable(notes.StreamingNote, scalableSet(64, 4096, byte(inUse)))
		if got := registers.Scalable.Length(); got != want {
			t.Errorf("the length is %d, not %d", got, want)
		}
	}
}

func FuzzScalableSet(f *testing.F) {
	f.Add([]byte(scalableSet(16, 600, 1)))
	f.Add([]byte(scalableSet(256, 100, 1)))
	f.Fuzz(func(t *testing.T, note []byte) {
		registers := machine.Registers{Arch: machine.ARM64}
		registers.SetScalable(machine.ARM64.Scalable.Note, note)
		for number, data := range registers.Scalable.Numbered(machine.ARM64) {
			if len(data) == 0 || len(data) > machine.MaxVectorLength {
				t.Errorf("register %d has %d bytes", number, len(data))
			}
		}
	})
}
