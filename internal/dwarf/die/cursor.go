package die

import (
	"bytes"
	"encoding/binary"
)

// cursor reads little-endian data. Past the end it gives zeros and sets short, so that a
// parser checks once, not after every field.
type cursor struct {
	data  []byte
	pos   int
	short bool
}

func (c *cursor) more() bool { return c.pos < len(c.data) }

func (c *cursor) fail() { c.pos, c.short = len(c.data), true }

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.pos) {
		c.fail()
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

func (c *cursor) byte() byte {
	if !c.more() {
		c.fail()
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// uint reads a number of up to eight bytes.
func (c *cursor) uint(width int) uint64 {
	data := c.bytes(uint64(width))
	if len(data) == 4 {
		return uint64(binary.LittleEndian.Uint32(data))
	}
	var n uint64
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (c *cursor) uleb() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

func (c *cursor) sleb() int64 {
	start := c.pos
	n := int64(c.uleb())
	if unused := 64 - 7*(c.pos-start); unused > 0 {
		return n << unused >> unused
	}
	return n
}

func (c *cursor) cstring() []byte {
	n := bytes.IndexByte(c.data[c.pos:], 0)
	if n < 0 {
		c.fail()
		return nil
	}
	return c.bytes(uint64(n) + 1)[:n:n]
}

// initialLength reads the length that starts a unit, which also tells 32-bit DWARF from 64-bit.
func (c *cursor) initialLength() (length uint64, offsetSize int) {
	if length = c.uint(4); length == 0xffffffff {
		return c.uint(8), 8
	}
	return length, 4
}
