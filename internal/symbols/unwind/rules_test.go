package unwind

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

const (
	functionAt = 0x1000
	stackAt    = 0x8000
)

// ehFrame describes one x86-64 function of 256 bytes, which starts with CFA = rsp+8 and its
// return address at CFA-8.
func ehFrame(letters, instructions string) []byte {
	record := func(body string) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(len(body)))) + body
	}
	common := record("\x00\x00\x00\x00\x01zR" + letters + "\x00\x01\x78\x10\x01\x02" + "\x0c\x07\x08\x90\x01")
	return []byte(common + record(string([]byte{byte(len(common) + 4), 0, 0, 0})+"\x00\x10\x00\x01\x00"+instructions))
}

func words(values ...uint64) []byte {
	var data []byte
	for _, v := range values {
		data = append(data, wordBytes(v)...)
	}
	return data
}

func only(table *Table) Finder {
	return func(pc uint64) (*Table, uint64, bool) { return table, 0, pc-functionAt < 0x1000 }
}

// unwindWith starts 4 bytes into the function, with rbx = 33 and rax = 44.
func unwindWith(sections Sections) ([]Frame, error) {
	regs := threadWith(machine.AMD64, map[int]uint64{16: functionAt + 4, 7: stackAt, 3: 33, 0: 44})
	return collect(regs, memory{stackAt - 8: words(55, 0x1801, 0x1802, 0x1803)}, only(NewTable(sections)))
}

func TestInstructions(t *testing.T) {
	const unknown = 0
	for name, c := range map[string]struct {
		instructions string
		pc, rbx      uint64
	}{
		"defaults":             {"\x00\x2e\x10", 0x1801, 33},
		"advance up to pc":     {"\x44\x0e\x10\x41\x0e\x18", 0x1802, 33},
		"wide advances":        {"\x02\x01\x03\x01\x00\x04\x02\x00\x00\x00\x0e\x10\x02\x01\x0e\x18", 0x1802, 33},
		"set_loc":              {"\x01\x04\x10\x0e\x10\x01\x05\x10\x0e\x18", 0x1802, 33},
		"offset":               {"\x83\x02", 0x1801, 55},
		"offset_extended":      {"\x05\x03\x02", 0x1801, 55},
		"offset_extended_sf":   {"\x11\x03\x7f", 0x1801, 0x1803},
		"negative offset":      {"\x2f\x03\x01", 0x1801, 0x1803},
		"restore to nothing":   {"\x83\x02\xc3", 0x1801, 33},
		"restore to the CIE's": {"\x90\x02\x06\x10", 0x1801, 33},
		"undefined":            {"\x07\x03", 0x1801, unknown},
		"same_value":           {"\x83\x02\x08\x03", 0x1801, 33},
		"register":             {"\x09\x03\x00", 0x1801, 44},
		"val_offset":           {"\x14\x03\x02", 0x1801, stackAt - 8},
		"val_offset_sf":        {"\x15\x03\x7f", 0x1801, stackAt + 16},
		"remember and restore": {"\x0e\x10\x0a\x0e\x18\x83\x02\x0b", 0x1802, 33},
		"def_cfa_sf":           {"\x12\x07\x7e", 0x1802, 33},
		"def_cfa_offset_sf":    {"\x13\x7d", 0x1803, 33},
		"def_cfa_register":     {"\x0c\x03\x10\x0d\x07", 0x1802, 33},
		"def_cfa_expression":   {"\x0f\x02\x77\x18", 0x1803, 33},
		"expression":           {"\x10\x03\x02\x40\x1c", 0x1801, 55},
		"val_expression":       {"\x16\x03\x02\x23\x01", 0x1801, stackAt + 9},
		"unreadable save":      {"\x83\x40", 0x1801, unknown},
	} {
		frames, err := unwindWith(Sections{EHFrame: ehFrame("BG", c.instructions)})
		if len(frames) < 2 {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if rbx, known := frames[1].Word(3); frames[1].PC != c.pc || rbx != c.rbx || known != (c.rbx != unknown) {
			t.Errorf("%s: pc %#x and rbx %#x, want %#x and %#x", name, frames[1].PC, rbx, c.pc, c.rbx)
		}
	}
}

func TestSignalAugmentation(t *testing.T) {
	frames, _ := unwindWith(Sections{EHFrame: ehFrame("S", "")})
	if !frames[0].Signal || frames[1].LookupPC != 0x1801 {
		t.Errorf("got %+v", frames)
	}
}

func TestReasonsForEnding(t *testing.T) {
	for want, data := range map[string][]byte{
		"loops back":          ehFrame("", "\x0e\x00\x08\x10"),
		"instruction 0x3f":    ehFrame("", "\x3f\x00"),
		"no state":            ehFrame("", "\x0b"),
		"states are":          ehFrame("", strings.Repeat("\x0a", 300)),
		"cut short":           ehFrame("", "\x0c"),
		"no register 300":     ehFrame("", "\x07\xac\x02"),
		"too many steps":      ehFrame("", "\x0f\x03\x2f\xfd\xff"),
		"register 99 was not": ehFrame("", "\x0d\x63"),
		"nothing at 0x8038":   ehFrame("", "\x0e\x40"),
		"augmentation 'Q'":    ehFrame("Q", ""),
		"no call-frame":       nil,
	} {
		regs := threadWith(machine.AMD64, map[int]uint64{16: functionAt + 4, 7: stackAt})
		_, err := collect(regs, memory{}, only(NewTable(Sections{EHFrame: data})))
		if err == nil || !strings.Contains(err.Error(), want) || fault.CodeOf(err) == fault.Failed {
			t.Errorf("got %v (%v), want %q", err, fault.CodeOf(err), want)
		}
	}
}

func TestEndlessStack(t *testing.T) {
	table := NewTable(Sections{EHFrame: ehFrame("", "\x08\x10")})
	w := &walker{arch: machine.AMD64, mem: memory{}, find: only(table)}
	err := w.walk(topFrame(threadWith(machine.AMD64, map[int]uint64{16: functionAt + 4})), 100, func(Frame, error) bool { return true })
	if err == nil || !strings.Contains(err.Error(), "100 frames deep") {
		t.Errorf("got %v", err)
	}
}

func TestDebugFrameIsLazy(t *testing.T) {
	table := NewTable(Sections{EHFrame: ehFrame("", ""), DebugFrame: func() ([]byte, error) { return nil, fault.MissingFile }})
	if _, err := table.rowAt(functionAt); err != nil {
		t.Errorf("inside .eh_frame: %v", err)
	}
	if _, err := table.rowAt(functionAt + 256); !errors.Is(err, fault.MissingFile) {
		t.Errorf("outside .eh_frame: %v", err)
	}
}

func TestHeaderSparesTheScan(t *testing.T) {
	// A scan would stop at the impossible length that comes first.
	data := slices.Concat([]byte{0xf0, 0xff, 0xff, 0x7f}, ehFrame("", ""))
	header := []byte{1, 0x02, 0x02, 0x3a, 0, 0, 1, 0, 0x00, 0xf0, 4 + 4 + data[4], 0x01}
	if _, err := NewTable(Sections{EHFrame: data, EHFrameAddr: 0x2100, EHFrameHdr: header, EHFrameHdrAddr: 0x2000}).rowAt(functionAt); err != nil {
		t.Error(err)
	}
}

func TestPointerEncodings(t *testing.T) {
	for _, c := range []struct {
		encoding
		data string
		want uint64
	}{
		{formULEB, "\x80\x01", 128}, {formSLEB | pcRelative, "\x7f", 0x103}, {formU16 | textRelative, "\xff\xff", 0xffff},
		{formS16 | dataRelative, "\xff\xff", 0x1ff}, {formS32 | functionRelative, "\xfe\xff\xff\xff", 0x2fe},
		{formU32, "\x00\x00\x00\x80", 1 << 31}, {formS64 | pcRelative, string(words(1)), 0x105},
		{aligned, "skip" + string(words(7)), 7},
	} {
		r := (&section{data: []byte(c.data), addr: 0x104, base: 0x200}).from(0)
		if got := r.pointer(c.encoding, 0x300); got != c.want || r.Failed() || r.More() {
			t.Errorf("encoding %#x: got %#x, %v; want %#x", c.encoding, got, r.Err(), c.want)
		}
	}
}

func TestAuthenticationMask(t *testing.T) {
	regs := threadWith(machine.ARM64, map[int]uint64{32: functionAt, 31: stackAt, 29: stackAt})
	regs.AuthMask = 0x7fff80 << 32 // a kernel with 39-bit addresses
	frames, err := collect(regs, memory{stackAt: words(0, 0x12<<40|0x1800)}, only(nil))
	if err != nil || len(frames) != 2 || frames[1].PC != 0x1800 || frames[1].Method != ByFramePointer {
		t.Errorf("got %+v, %v", frames, err)
	}
}

func FuzzStack(f *testing.F) {
	f.Add(ehFrame("S", "\x0a\x83\x02\x0b\x0f\x02\x77\x18"), []byte{1, 2, 2, 2, 0, 0, 1, 0, 0, 0x10, 22, 0})
	f.Fuzz(func(t *testing.T, data, header []byte) {
		table := NewTable(Sections{EHFrame: data, EHFrameHdr: header, DebugFrame: func() ([]byte, error) { return data, nil }})
		for _, a := range []*machine.Arch{machine.AMD64, machine.ARM64} {
			frames := 0
			for _, err := range Stack(threadWith(a, map[int]uint64{a.PC: functionAt, a.SP: stackAt}), memory{stackAt: data}, only(table)) {
				if err != nil && fault.CodeOf(err) == fault.Failed {
					t.Errorf("an error without a code: %v", err)
				}
				if frames++; frames > 50 {
					break
				}
			}
		}
	})
}
