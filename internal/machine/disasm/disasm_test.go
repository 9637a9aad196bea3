package disasm

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/machine"
)

func TestDecode(t *testing.T) {
	for _, test := range []struct {
		arch   *machine.Arch
		code   string
		flow   Flow
		target uint64
		text   string
	}{
		{machine.AMD64, "f30f1efa", Onward, 0, "endbr64"},
		{machine.AMD64, "64488b042500000000", Onward, 0, "mov %fs:0x0,%rax"},
		{machine.AMD64, "488b05f9ffffff", Onward, 0x1000, "mov -0x7(%rip),%rax"},
		{machine.AMD64, "e8fbffffff", Call, 0x1000, "callq 0x1000"},
		{machine.AMD64, "666648e800000000", Call, 0x1008, ""}, // the padded call of __tls_get_addr
		{machine.AMD64, "7402", Branch, 0x1004, "je 0x1004"},
		{machine.AMD64, "3effe0", Jump, 0, ""},
		{machine.AMD64, "f3c3", Return, 0, ""},
		{machine.AMD64, "0f05", SystemCall, 0, "syscall"},
		{machine.ARM64, "40d03bd5", Onward, 0, "mrs x0, tpidr_el0"},
		{machine.ARM64, "ffffff97", Call, 0xffc, "bl 0xffc"},
		{machine.ARM64, "41000054", Branch, 0x1008, "b.ne 0x1008"},
		{machine.ARM64, "40000036", Branch, 0x1008, "tbz w0, #0, 0x1008"},
		{machine.ARM64, "20021fd6", Jump, 0, "br x17"},
		{machine.ARM64, "1f083fd6", Call, 0, ""}, // blraaz
		{machine.ARM64, "ff0b5fd6", Return, 0, "retaa"},
		{machine.ARM64, "010000d4", SystemCall, 0, ""},
	} {
		code, _ := hex.DecodeString(test.code)
		got := Decode(test.arch, append(code, 0, 0, 0, 0), 0x1000)
		if len(got.Bytes) != len(code) || got.Flow != test.flow || got.Target != test.target || test.text != "" && got.Text != test.text {
			t.Errorf("%s %s gave %+v", test.arch.Name, test.code, got)
		}
	}
}

func TestVectorInstructionsKeepTheirLength(t *testing.T) {
	for _, text := range []string{"c5f877", "c4e2f1f7c0", "c4e3fbf0c003", "c4e278f2442408", "62f17c481005f0ffffff", "c5fb93c0"} {
		code, _ := hex.DecodeString(text)
		if got := Decode(machine.AMD64, append(code, 0x90, 0x90), 0); len(got.Bytes) != len(code) {
			t.Errorf("%s gave %+v", text, got)
		}
	}
}

func FuzzAll(f *testing.F) {
	f.Add([]byte("\xc4\xe2\x62\xf1\x7c\x48\x10\x66\x66\xc5"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			var end uint64
			for instruction := range All(a, code, 0) {
				if instruction.Address != end || len(instruction.Bytes) == 0 || instruction.Text == "" {
					t.Fatalf("%s: %+v follows %d", a.Name, instruction, end)
				}
				end = instruction.End()
			}
			if end != uint64(len(code)) {
				t.Fatalf("%s: %d of %d bytes", a.Name, end, len(code))
			}
		}
	})
}

func TestStepOver(t *testing.T) {
	const ldaxr, stlxr, casp, ret = 0xc85ffc01, 0xc802fc01, 0x48207c82, 0xd65f03c0
	const forward16, back4, forward4 = 0x54000081, 0x35ffffe2, 0x36000021 // b.ne, cbnz, tbz
	words := func(words ...uint32) []byte {
		code, _ := binary.Append(nil, binary.LittleEndian, words)
		return code
	}
	for name, c := range map[string]struct {
		arch  *machine.Arch
		code  []byte
		call  bool
		exits []uint64
	}{
		"svc":            {machine.ARM64, words(0xd4000001), true, nil},
		"branch out":     {machine.ARM64, words(ldaxr, forward16, stlxr), false, []uint64{120, 112}},
		"branch inside":  {machine.ARM64, words(ldaxr, forward4, stlxr), false, []uint64{112}},
		"spin":           {machine.ARM64, words(ldaxr, back4, stlxr), false, []uint64{100, 112}},
		"no store":       {machine.ARM64, words(ldaxr, ret, stlxr), false, nil},
		"casp":           {machine.ARM64, words(ldaxr, casp), false, nil},
		"unmapped":       {machine.ARM64, nil, false, nil},
		"syscall":        {machine.AMD64, []byte{0x0f, 0x05}, true, nil},
		"rep stosq":      {machine.AMD64, []byte{0xf3, 0x48, 0xab}, false, []uint64{103}},
		"rep ret":        {machine.AMD64, []byte{0xf3, 0xc3}, false, nil},
		"one stosb only": {machine.AMD64, []byte{0xaa}, false, nil},
	} {
		if call, exits := For(c.arch).StepOver(100, c.code); call != c.call || !slices.Equal(exits, c.exits) {
			t.Errorf("%s: got %v %v, want %v %v", name, call, exits, c.call, c.exits)
		}
	}
}
