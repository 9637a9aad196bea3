package cursor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
)

func TestNumbersAgreeWithEncodingBinary(t *testing.T) {
	random, le := rand.New(rand.NewPCG(1, 2)), binary.LittleEndian
	for range 2000 {
		n := random.Uint64() >> random.IntN(64)
		data := le.AppendUint64(le.AppendUint32(le.AppendUint16(binary.AppendUvarint(nil, n), uint16(n)), uint32(n)), n)
		c := Cursor{Data: le.AppendUint32(data, uint32(n))}
		got := [...]uint64{c.ULEB(), c.Fixed(2), c.Fixed(4), c.Fixed(8), uint64(c.Signed(4))}
		if want := [...]uint64{n, uint64(uint16(n)), uint64(uint32(n)), n, uint64(int32(n))}; got != want || c.More() || c.Failed() {
			t.Fatalf("got %#x, %v; want %#x", got, c.Err(), want)
		}
	}
}

func TestSignedLEB(t *testing.T) {
	for data, want := range map[string]int64{
		"\x02": 2, "\x7e": -2, "\xff\x00": 127, "\x81\x7f": -127, "\x80\x7f": -128,
		"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f": -1 << 63,
	} {
		c := Cursor{Data: []byte(data)}
		if got := c.SLEB(); got != want || c.More() || c.Failed() {
			t.Errorf("% x: got %d, %v; want %d", data, got, c.Err(), want)
		}
	}
}

func TestTheFirstFailureIsKeptWithItsLocation(t *testing.T) {
	whole := Cursor{Section: ".eh_frame", Data: []byte("xab\x00cdefgh"), Pos: 1}
	c := whole.Take(5)
	if text := c.CString(); string(text) != "ab" {
		t.Errorf("got %q", text)
	}
	c.Fixed(4)
	c.Failf("a later failure")
	if err := c.Err(); c.Byte() != 0 || !errors.Is(err, fault.Unreadable) || err.Error() != ".eh_frame at 0x4: it is cut short" {
		t.Errorf("got %v", err)
	}
	if rest := whole.Rest(); string(rest) != "efgh" || whole.Failed() {
		t.Errorf("the outer cursor read %q, %v", rest, whole.Err())
	}
	long := Cursor{Data: append(bytes.Repeat([]byte{0x81}, 10), 1)}
	if long.ULEB() != 0 || long.Byte() != 0 || !errors.Is(long.Err(), ErrOverflow) {
		t.Errorf("a number of 11 bytes gave %v", long.Err())
	}
}

// FuzzCursor makes the reads that script chooses.
func FuzzCursor(f *testing.F) {
	f.Add([]byte("\xe5\x8e\x26text\x00\x01\x02\x03\x04"), []byte{0, 2, 3, 1, 4, 5, 0, 3})
	f.Fuzz(func(t *testing.T, data, script []byte) {
		c := Cursor{Data: data}
		for _, step := range script {
			before, got := c, uint64(0)
			switch size := int(step/6)%8 + 1; step % 6 {
			case 0:
				got = c.ULEB()
				if want, n := binary.Uvarint(before.Data[before.Pos:]); n > 0 && (got != want || c.Pos != before.Pos+n) {
					t.Fatalf("read %d up to %d; want %d of %d bytes", got, c.Pos, want, n)
				}
			case 1:
				got = uint64(c.SLEB())
			case 2:
				got = uint64(len(c.CString()))
			case 3:
				got = c.Fixed(size)
			case 4:
				got = uint64(c.Signed(size))
			case 5:
				c = c.Take(uint64(step))
			}
			if c.Pos < before.Pos || c.Pos > len(c.Data) || before.Failed() && (got != 0 || c.Err().Error() != before.Err().Error()) {
				t.Fatalf("step %d read %d, and went from %+v to %+v", step, got, before, c)
			}
		}
	})
}
