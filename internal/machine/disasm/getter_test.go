package disasm

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

const imageStart = 0x1000

// flatImage is one page of memory.
type flatImage [PageSize]byte

func imageOf(code []byte) *flatImage {
	var image flatImage
	copy(image[:], code)
	return &image
}

func (f *flatImage) ReadMemory(addr uint64, buf []byte) error {
	if addr-imageStart > uint64(len(f)-len(buf)) {
		return fault.Unreadable
	}
	copy(buf, f[addr-imageStart:])
	return nil
}

func (f *flatImage) Bind(_, _ uint64) (uint64, error) { return 0, fault.Unsupported }

func TestGetterRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		arch *machine.Arch
		code string
	}{
		"a store":       {machine.AMD64, "\x48\x89\x07\xc3"},
		"a system call": {machine.AMD64, "\x0f\x05\xc3"},
		"a loop":        {machine.AMD64, "\xeb\xfe"},
		"a TLS read":    {machine.AMD64, "\x64\x48\x8b\x07\xc3"},
		"str":           {machine.ARM64, "\x01\x00\x00\xf9\xc0\x03\x5f\xd6"},
		"svc":           {machine.ARM64, "\x01\x00\x00\xd4\xc0\x03\x5f\xd6"},
		"b .":           {machine.ARM64, "\x00\x00\x00\x14"},
	} {
		if got, err := Getter(c.arch, imageOf([]byte(c.code)), imageStart, imageStart+64); fault.CodeOf(err) != fault.Unsupported {
			t.Errorf("%s gives %#x, %v", name, got, err)
		}
	}
}

// Both architectures compare the argument with a number in memory, and return whether a condition holds.
func TestGetterConditions(t *testing.T) {
	conditions := []struct {
		amd64 byte
		arm64 uint32
		holds func(a, b uint32) bool
	}{
		{0x4, 0x0, func(a, b uint32) bool { return a == b }},
		{0x2, 0x3, func(a, b uint32) bool { return a < b }},
		{0x6, 0x9, func(a, b uint32) bool { return a <= b }},
		{0x8, 0x4, func(a, b uint32) bool { return int32(a-b) < 0 }},
		{0xc, 0xb, func(a, b uint32) bool { return int32(a) < int32(b) }},
		{0xe, 0xd, func(a, b uint32) bool { return int32(a) <= int32(b) }},
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() uint32 { return random.Uint32N(4)<<30 + random.Uint32N(3) - 1 }
	for range 2000 {
		c, negated, a, b := conditions[random.IntN(len(conditions))], random.Uint32N(2), pick(), pick()
		var arm64 []byte // ldp x1, x2, [x0]; cmp w1, w2; cset w0, COND; ret
		for _, instruction := range []uint32{0xa9400801, 0x6b02003f, 0x1a9f07e0 | (c.arm64^negated^1)<<12, 0xd65f03c0} {
			arm64 = binary.LittleEndian.AppendUint32(arm64, instruction)
		}
		// mov (%rdi),%ecx; cmp 8(%rdi),%ecx; setCC %al; movzbl %al,%eax; ret
		amd64 := []byte{0x8b, 0x0f, 0x3b, 0x4f, 0x08, 0x0f, 0x90 | c.amd64 ^ byte(negated), 0xc0, 0x0f, 0xb6, 0xc0, 0xc3}
		for arch, code := range map[*machine.Arch][]byte{machine.AMD64: amd64, machine.ARM64: arm64} {
			image := imageOf(code)
			binary.LittleEndian.PutUint32(image[64:], a)
			binary.LittleEndian.PutUint32(image[72:], b)
			got, err := Getter(arch, image, imageStart, imageStart+64)
			if want := c.holds(a, b) != (negated == 1); err != nil || (got == 1) != want {
				t.Fatalf("%s: % x on %#x and %#x gives %d, %v", arch.Name, code, a, b, got, err)
			}
		}
	}
}

func FuzzGetter(f *testing.F) {
	f.Add([]byte("\x55\x48\x89\xe5\x48\x8b\x47\x08\x5d\xc3"))
	f.Add([]byte("\x00\x04\x40\xf9\xc0\x03\x5f\xd6"))
	random := rand.NewChaCha8([32]byte{})
	for range 300 {
		code := make([]byte, 32)
		_, _ = random.Read(code)
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			if _, err := Getter(arch, imageOf(code), imageStart, imageStart+64); err != nil && fault.CodeOf(err) == fault.Failed {
				t.Errorf("%s: %v has no code", arch.Name, err)
			}
		}
	})
}
