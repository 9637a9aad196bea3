// Package cursor reads little-endian numbers, LEB128 numbers and strings from a byte slice.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
)

// The failures that a Cursor detects by itself.
var (
	ErrShort    = fault.Unreadable.Errorf("it is cut short")
	ErrOverflow = fault.Unreadable.Errorf("a number exceeds 64 bits")
)

// Cursor is a position in a section. After its first failure it stays in place and every read
// gives zero, so a parser checks for errors once, not after every field.
//
// The DWARF scanner needs Byte, Bytes and ULEB to be inlined: check with -gcflags=-m after a change.
type Cursor struct {
	Section string // the name that Err reports
	Data    []byte // a failure truncates it at Pos
	Pos     int    // at most len(Data)

	short bool
	cause error
}

// More reports whether anything is left to read.
func (c *Cursor) More() bool { return c.Pos < len(c.Data) }

// Failed reports whether a read has failed, or Fail was called.
func (c *Cursor) Failed() bool { return c.short || c.cause != nil }

// Fail records err as the failure, unless there is one already.
func (c *Cursor) Fail(err error) {
	if !c.Failed() {
		c.Data, c.cause = c.Data[:c.Pos], err
	}
}

// Failf is Fail for damaged data.
func (c *Cursor) Failf(format string, args ...any) { c.Fail(fault.Unreadable.Errorf(format, args...)) }

// Cause returns the first failure without its location, or nil.
func (c *Cursor) Cause() error {
	if c.short && c.cause == nil {
		return ErrShort
	}
	return c.cause
}

// Err returns the first failure with its section and offset, or nil.
func (c *Cursor) Err() error {
	if !c.Failed() {
		return nil
	}
	return fmt.Errorf("%s at %#x: %w", c.Section, c.Pos, c.Cause())
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if c.Pos >= len(c.Data) {
		c.short = true
		return 0
	}
	c.Pos++
	return c.Data[c.Pos-1]
}

// Bytes reads n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	start := c.Pos
	if n > uint64(len(c.Data)-start) {
		c.Data, c.short = c.Data[:start], true
		return nil
	}
	c.Pos += int(n)
	return c.Data[start:c.Pos:c.Pos]
}

// Rest reads all that is left.
func (c *Cursor) Rest() []byte { return c.Bytes(uint64(len(c.Data) - c.Pos)) }

// Take reads n bytes, and returns a Cursor for them that has the same offsets and any failure.
func (c *Cursor) Take(n uint64) Cursor {
	start := c.Pos
	c.Bytes(n)
	part := *c
	part.Data, part.Pos = c.Data[:c.Pos], start
	return part
}

// CString reads a string that ends with a NUL, and returns it without the NUL.
func (c *Cursor) CString() []byte {
	n := bytes.IndexByte(c.Data[c.Pos:], 0)
	if n < 0 {
		c.Fail(ErrShort)
		return nil
	}
	return c.Bytes(uint64(n) + 1)[:n:n]
}

// Fixed reads an unsigned number of up to 8 bytes.
func (c *Cursor) Fixed(size int) uint64 { return LittleEndian(c.Bytes(uint64(size))) }

// Signed reads a signed number of 1 to 8 bytes.
func (c *Cursor) Signed(size int) int64 { return SignExtend(c.Fixed(size), 8*size) }

// ULEB reads an unsigned LEB128 number of up to 10 bytes.
func (c *Cursor) ULEB() (n uint64) {
	for shift := 0; shift < 64; shift += 7 {
		b := c.Byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	c.Data, c.cause = c.Data[:c.Pos], ErrOverflow
	return 0
}

// SLEB reads a signed LEB128 number of up to 10 bytes.
func (c *Cursor) SLEB() int64 {
	start := c.Pos
	n := c.ULEB()
	return SignExtend(n, min(7*(c.Pos-start), 64))
}

// LittleEndian returns the number in the first 8 bytes of data, which may be shorter.
func LittleEndian(data []byte) (n uint64) {
	if len(data) == 4 { // most DWARF offsets
		return uint64(binary.LittleEndian.Uint32(data))
	}
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// SignExtend returns the signed number in the low bits of n.
func SignExtend(n uint64, bits int) int64 { return int64(n<<(64-bits)) >> (64 - bits) }
