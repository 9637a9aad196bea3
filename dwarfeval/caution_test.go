package dwarfeval

import (
	"encoding/binary"
	"errors"
	"testing"
)

func TestCautiousRefusesOnlyADoubtfulSign(t *testing.T) {
	const refused = 1 << 40
	// Register 0 holds the int -77, and register 1 holds 77.
	c := &Context{Cautious: true, Register: func(n int) ([]byte, error) {
		return binary.LittleEndian.AppendUint64(nil, []uint64{1<<32 - 77, 77}[n]), nil
	}}
	for text, want := range map[string]int64{
		"70 00 3a 1b":                   refused, // r0 / 10
		"70 01 32 1e 32 26":             refused, // (r0 + 1) * 2 >> 2
		"70 00 30 2d":                   refused, // r0 < 0
		"71 00 09 fb 1d":                refused, // r1 % -5
		"71 00 3a 1b":                   7,
		"70 00 08 20 24 08 20 26 3a 1b": -7, // with its sign extended
		"70 00 08 ff 1a 34 25":          11, // masked
		"70 00 71 00 22":                1 << 32,
	} {
		got, err := c.Value(code(text))
		if errors.Is(err, ErrUnavailable) != (want == refused) || want != refused && int64(got) != want {
			t.Errorf("%s gives %d, %v; want %d", text, int64(got), err, want)
		}
	}
}
