package wasmbin

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
)

// Cursor reads one section. After the first error, every read gives zero.
type Cursor struct {
	data []byte
	at   int
	err  error
}

// NewCursor returns a Cursor at the start of data.
func NewCursor(data []byte) *Cursor { return &Cursor{data: data} }

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Failf records an error at the current offset, unless there is one already.
func (c *Cursor) Failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s at offset %#x", fmt.Sprintf(format, args...), c.at)
	}
}

// Offset returns how many bytes have been read.
func (c *Cursor) Offset() int { return c.at }

// More reports whether anything is left to read.
func (c *Cursor) More() bool { return c.err == nil && c.at < len(c.data) }

// Rest reads all that is left.
func (c *Cursor) Rest() []byte { return c.Bytes(uint64(len(c.data) - c.at)) }

// Bytes reads n bytes, without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.at) {
		c.Failf("it is cut short")
	}
	if c.err != nil {
		return nil
	}
	start := c.at
	c.at += int(n)
	return c.data[start:c.at:c.at]
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if b := c.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint reads an unsigned LEB128 number of up to 32 bits.
func (c *Cursor) Uint() uint32 {
	value, n := binary.Uvarint(c.data[c.at:])
	if n <= 0 || value > math.MaxUint32 {
		c.Failf("a number is cut short or too large")
	}
	if c.err != nil {
		return 0
	}
	c.at += n
	return uint32(value)
}

// Int reads a signed LEB128 number.
func (c *Cursor) Int() int64 {
	var value int64
	for shift := 0; shift < 64; shift += 7 {
		b := c.Byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(64-shift-7, 0)
			return value << unused >> unused
		}
	}
	c.Failf("a number is too large")
	return 0
}

// Block reads a length and that many bytes.
func (c *Cursor) Block() []byte { return c.Bytes(uint64(c.Uint())) }

// Name reads a string.
func (c *Cursor) Name() string { return string(c.Block()) }

// maxItems bounds a vector. The largest are a dump's segments: a million of 4 KiB fill a memory.
const maxItems = 1 << 22

// Vector reads a count, and yields the index of each item for the caller to read.
func (c *Cursor) Vector() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		count := c.Uint()
		if count > maxItems || int(count) > len(c.data)-c.at {
			c.Failf("a list claims %d items", count)
		}
		for i := range count {
			if c.err != nil || !yield(i) {
				return
			}
		}
	}
}
