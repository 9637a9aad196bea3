package unwind

import (
	"github.com/tlv/tlv/internal/base/cursor"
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

// reader is a cursor that knows its section's addresses, which pointers are relative to.
type reader struct {
	cursor.Cursor
	*section
}

func (s *section) from(offset uint64) reader {
	r := reader{cursor.Cursor{Section: s.name, Data: s.data}, s}
	r.Bytes(offset)
	return r
}

func (c *reader) take(n uint64) reader { return reader{c.Take(n), c.section} }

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
func (e encoding) size() int {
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

func (c *reader) number(e encoding) uint64 {
	switch form := e & formMask; {
	case form == formULEB:
		return c.ULEB()
	case form == formSLEB:
		return uint64(c.SLEB())
	case form == formS16 || form == formS32:
		return uint64(c.Signed(e.size()))
	case e.size() == 0:
		c.Fail(fault.Unsupported.Errorf("pointer encoding %#x", byte(e)))
	}
	return c.Fixed(e.size())
}

// pointer reads a file address. Function is the start of the function being described.
func (c *reader) pointer(e encoding, function uint64) uint64 {
	var base uint64
	switch e &^ formMask {
	case absolute, textRelative: // neither architecture defines a text base
	case pcRelative:
		base = c.addr + uint64(c.Pos)
	case dataRelative:
		base = c.base
	case functionRelative:
		base = function
	case aligned:
		c.Bytes(-(c.addr + uint64(c.Pos)) % wordSize)
	default: // only personality routines are indirect, and those are skipped
		c.Fail(fault.Unsupported.Errorf("pointer encoding %#x for a code address", byte(e)))
	}
	return base + c.number(e)
}
