package unwind

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
)

// section is one of the sections that hold call-frame information.
type section struct {
	name string
	data []byte
	addr uint64
	// base is what data-relative pointers count from. Only .eh_frame_hdr has one.
	base uint64
}

// cursor reads a range of a section. It keeps its first error, and reads zeros from then on.
type cursor struct {
	*section
	at, end uint64
	err     error
}

func (s *section) from(offset uint64) cursor {
	return cursor{section: s, at: offset, end: uint64(len(s.data))}
}

func (c *cursor) more() bool { return c.err == nil && c.at < c.end }

func (c *cursor) fail(code fault.Code, format string, args ...any) {
	if c.err == nil {
		c.err = code.Errorf("%s at %#x: %s", c.name, c.at, fmt.Sprintf(format, args...))
	}
}

func (c *cursor) bytes(n uint64) []byte {
	if c.at > c.end || n > c.end-c.at {
		c.fail(fault.Unreadable, "the record is cut short")
	}
	if c.err != nil {
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

// take splits off the next n bytes.
func (c *cursor) take(n uint64) cursor {
	start := c.at
	c.bytes(n)
	return cursor{section: c.section, at: start, end: c.at, err: c.err}
}

func (c *cursor) fixed(size uint64) uint64 { return littleEndian(c.bytes(size)) }

// littleEndian reads a number of up to 8 bytes.
func littleEndian(data []byte) uint64 {
	var word [wordSize]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) leb() (n uint64, bits int) {
	for bits < 64 {
		b := c.fixed(1)
		n |= (b & 0x7f) << bits
		if bits += 7; b < 0x80 {
			return n, min(bits, 64)
		}
	}
	c.fail(fault.Unreadable, "a number exceeds 64 bits")
	return 0, 64
}

func (c *cursor) uleb() uint64 {
	n, _ := c.leb()
	return n
}

// sleb returns two's complement: offsets are only ever added and multiplied.
func (c *cursor) sleb() uint64 { return signExtend(c.leb()) }

func signExtend(n uint64, bits int) uint64 { return uint64(int64(n<<(64-bits)) >> (64 - bits)) }

func (c *cursor) text() string {
	if !c.more() {
		return ""
	}
	text, _, _ := bytes.Cut(c.data[c.at:c.end], []byte{0})
	c.bytes(uint64(len(text)) + 1)
	return string(text)
}

// encoding is a DW_EH_PE byte: how a pointer is stored, and what it counts from.
type encoding byte

const (
	formMask  encoding = 0x0f
	formWord  encoding = 0x00
	formULEB  encoding = 0x01
	formU16   encoding = 0x02
	formU32   encoding = 0x03
	formU64   encoding = 0x04
	formSWord encoding = 0x08
	formSLEB  encoding = 0x09
	formS16   encoding = 0x0a
	formS32   encoding = 0x0b
	formS64   encoding = 0x0c

	absolute         encoding = 0x00
	pcRelative       encoding = 0x10
	textRelative     encoding = 0x20
	dataRelative     encoding = 0x30
	functionRelative encoding = 0x40
	aligned          encoding = 0x50
	indirect         encoding = 0x80
	omitted          encoding = 0xff
)

// size is 0 for the forms whose size varies.
func (e encoding) size() uint64 {
	switch e & formMask {
	case formU16, formS16:
		return 2
	case formU32, formS32:
		return 4
	case formWord, formSWord, formU64, formS64:
		return 8
	default:
		return 0
	}
}

func (c *cursor) number(e encoding) uint64 {
	switch form := e & formMask; {
	case form == formULEB:
		return c.uleb()
	case form == formSLEB:
		return c.sleb()
	case form == formS16 || form == formS32:
		return signExtend(c.fixed(e.size()), 8*int(e.size()))
	case e.size() == 0:
		c.fail(fault.Unsupported, "pointer encoding %#x", byte(e))
	}
	return c.fixed(e.size())
}

// pointer reads a file address. Function is the start of the function being described.
func (c *cursor) pointer(e encoding, function uint64) uint64 {
	var base uint64
	switch e &^ formMask {
	case absolute, textRelative: // neither architecture defines a text base
	case pcRelative:
		base = c.addr + c.at
	case dataRelative:
		base = c.base
	case functionRelative:
		base = function
	case aligned:
		c.bytes(-(c.addr + c.at) % wordSize)
	default: // only personality routines are indirect, and those are skipped
		c.fail(fault.Unsupported, "pointer encoding %#x for a code address", byte(e))
	}
	return base + c.number(e)
}
