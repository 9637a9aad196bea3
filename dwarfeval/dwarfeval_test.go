package dwarfeval

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

var errCaller = errors.New("the caller's own error")

// countingMemory holds the low byte of each address from 0x100 on.
type countingMemory struct{}

func (countingMemory) ReadMemory(addr uint64, buf []byte) error {
	if addr < 0x100 {
		return errCaller
	}
	for i := range buf {
		buf[i] = byte(addr) + byte(i)
	}
	return nil
}

func code(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

// fullContext answers every question with a number that shows who was asked.
func fullContext() *Context {
	plus := func(base uint64) func(uint64) (uint64, error) {
		return func(n uint64) (uint64, error) { return base + n, nil }
	}
	always := func(n uint64) func() (uint64, error) { return func() (uint64, error) { return n, nil } }
	registers := func(base uint64) func(int) ([]byte, error) {
		return func(n int) ([]byte, error) {
			if n == 64 {
				return binary.LittleEndian.AppendUint64(nil, math.Float64bits(2.5)), nil
			}
			return binary.LittleEndian.AppendUint64(nil, base+uint64(n)), nil
		}
	}
	types := []BaseType{1: {ateSigned, 1}, {ateUnsigned, 4}, {ateFloat, 4}, {ateFloat, 8}, {ateSigned, 16}, {ateFloat, 16}, {}}
	return &Context{
		Memory: countingMemory{}, Bias: 0x1000, TLSAddress: plus(0x2000), Indexed: plus(0x30), Parameter: plus(0x4000), Variable: plus(0x5000),
		Register: registers(0x600), EntryRegister: registers(0x700),
		FrameBase: always(0x800), CFA: always(0x900), ObjectAddress: always(0xa00),
		BaseType: func(offset uint64) (BaseType, error) { return types[min(offset, 7)], nil },
		Wasm:     func(space WasmSpace, index uint64) (uint64, error) { return uint64(space)<<8 + index, nil },
		Procedure: func(entry Reference) ([]byte, *Context, error) {
			if entry.InSection {
				return code("a1 01"), &Context{Indexed: plus(0xb00)}, nil
			}
			return code(map[uint64]string{1: "12 1e", 2: "98 0200"}[entry.Offset]), nil, nil
		},
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]int64{
		"03 1000000000000000": 0x1010, "a1 02": 0x1032, "fb 02": 0x1032, "a2 02": 0x32, "fc 02 e0": 0x2032,
		"03 1000000000000000 e0": 0x2010, "a1 02 9b": 0x2032, // no bias before a TLS opcode
		"09 ff": -1, "0b feff": -2, "0d fdffffff": -3, "0c ffffffff": 0xffffffff, "11 807f": -128, "4f": 31,
		"75 7f": 0x604, "92 21 01": 0x622, "55": 0x605, "91 78": 0x7f8, "9c": 0x900, "97": 0xa00,
		"31 32 33 17": 2, "31 32 33 17 13": 1, "31 32 33 17 13 13": 3, "31 32 33 15 02": 1, "31 32 14": 1, "31 32 16": 1,
		"09 f9 32 1b": -3, "09 ff 3a 1d": 5, "09 f9 19": 7, "37 1f": -7, "30 20": -1, "09 ff 30 2d": 1,
		"09 f0 32 26": -4, "09 f0 08 3c 25": 15, "31 08 40 24": 0, "09 f0 09 ff 26": -1,
		"37 31 28 0100 38": 7, "37 30 28 0100 38": 8, "37 2f 0100 38 96": 7, "30 35 16 23 02 16 31 1c 12 28 f6ff 13": 10,
		"0a 0001 06": 0x0706050403020100, "0a 0101 94 02": 0x0201, "30 0a 0101 95 01": 1, "0a ff01 a6 01 01": -1, "30 0a ff01 a7 01 01": -1,
		"a3 01 55 9f": 0x705, "f3 02 75 01": 0x706, "fa 04000000": 0x4004, "fd 04000000": 0x5004,
		"33 98 0100": 9, "33 99 05000000": 3, "9a 01000000 a1 00 22": 0xb01 + 0x1030,
		"ed 00 05": 5, "ed 02 01": 0x201, "ed 03 07000000": 0x107,
		"08 80 a8 01 a8 00": -128, "09 ff f7 02 31 22": 0, "09 f9 a8 01 32 a8 01 1d": -1, "09 ff a8 02 30 a8 02 2b": 1,
		"a5 40 04 34 a8 04 1e a8 00": 10, "a4 03 04 0000c0bf 19 a9 02": 0x3fc00000, "a5 40 04 1f a8 03 a8 01": -2,
		"30 a8 04 12 1b 12 29": 0, "30 a8 04 12 1b 12 2e": 1, // NaN
		"09 ff a8 05 34 a8 05 1e 08 40 26 a8 00": 3, // the high half of a 128-bit product
	} {
		if got, err := fullContext().Value(code(text)); err != nil || int64(got) != want {
			t.Errorf("%s = %#x, %v; want %#x", Sprint(code(text), Format{}), got, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	c := fullContext()
	c.Format = Format{AddressSize: 4, OffsetSize: 8}
	for text, want := range map[string]uint64{
		"03 00f0ffff": 0, "09 ff": 0xffffffff, "0c ffffffff 30 2d": 1, "0a 0001 06": 0x03020100, "fd 0100000000000000": 0x5001, "23 04": 11,
	} {
		if got, err := c.Value(code(text), 9, 7); err != nil || got != want {
			t.Errorf("%s = %#x, %v; want %#x", Sprint(code(text), c.Format), got, err, want)
		}
	}
}

func TestLocations(t *testing.T) {
	for text, want := range map[string][]Piece{
		"":                              {{}},
		"35":                            {{Kind: InMemory, Address: 5}},
		"90 41 f0":                      {{Kind: InRegister, Register: 65, Uninitialized: true}},
		"9e 02 0102":                    {{Kind: Implicit, Bytes: []byte{1, 2}}},
		"35 a8 02 9f":                   {{Kind: Implicit, Bytes: []byte{5, 0, 0, 0}}},
		"a0 10000000 7f":                {{Kind: ImplicitPointer, Entry: 16, Offset: -1}},
		"53 93 04 f0 93 02":             {{Kind: InRegister, Register: 3, BitSize: 32, Uninitialized: true}, {BitSize: 16}},
		"31 35 9d 03 02 93 01 30 93 00": {{Kind: InMemory, Address: 5, BitSize: 3, BitOffset: 2}, {BitSize: 8}},
	} {
		if got, err := fullContext().Locate(code(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s = %+v, %v; want %+v", Sprint(code(text), Format{}), got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for want, texts := range map[error][]string{
		ErrInvalid: {
			"22", "0c 00", "31 30 1b", "31 30 1d", "2f 1000", "2f f0ff", "53 31", "53 93 04 31", "30 15 01", "0a 0001 94 09",
			"10 ffffffffffffffffffff01", "31 a8 01 31 a8 02 22", "31 a9 02", "a5 40 04", "a4 02 01 00", "9e 05 00",
		},
		ErrUnsupported: {"01", "31 0a 0001 18", "31 a8 06", "31 a8 07", "ed 04 00"},
		ErrLimit:       {"2f fdff", "98 0200"},
		ErrUnavailable: {"a3 03 75 00 06", "a3 02 91 00", "a5 01 05"},
		errCaller:      {"30 06"},
	} {
		for _, text := range texts {
			if _, err := fullContext().Locate(code(text)); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", text, err, want)
			}
		}
	}
	for _, text := range []string{"30 06", "30 9b", "70 00", "91 00", "9c", "97", "a1 00", "30 a8 01", "98 0000", "a3 01 50", "fa 00000000", "fd 00000000", "ed 00 00"} {
		if _, err := new(Context).Locate(code(text)); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s with an empty context: got %v", text, err)
		}
	}
}

func TestSprint(t *testing.T) {
	const want = "DW_OP_breg7 -8; DW_OP_entry_value(DW_OP_reg5); DW_OP_const_type <0x2a> [01 02]; DW_OP_WASM_location 3 1; " +
		"<DW_OP_const4u at byte 16: invalid expression: its operand is cut short>"
	if got := Sprint(code("77 78 a3 01 55 a4 2a 02 0102 ed 03 01000000 0c"), Format{}); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add(code("a5 40 04 34 a8 04 1e a8 05 9f 93 08 a3 01 55 98 0100 9d 03 02"), false)
	f.Fuzz(func(t *testing.T, data []byte, narrow bool) {
		c := fullContext()
		c.MaxSteps = 1000
		if narrow {
			c.Format = Format{AddressSize: 4, OffsetSize: 8}
		}
		if pieces, err := c.Locate(data); (err == nil) == (len(pieces) == 0) {
			t.Errorf("%s gave %v and %v", Sprint(data, c.Format), pieces, err)
		}
		if (Sprint(data, c.Format) == "") != (len(data) == 0) {
			t.Errorf("% x prints as %q", data, Sprint(data, c.Format))
		}
	})
}
