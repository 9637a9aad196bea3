// Package wasmbin reads and writes the parts of WebAssembly's binary format that modules
// and coredumps have in common.
package wasmbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
)

// Magic starts every WebAssembly file, and Header every module.
const (
	Magic  = "\x00asm"
	Header = Magic + "\x01\x00\x00\x00"
)

// PageSize is the unit of a memory's size.
const PageSize = 64 << 10

// The ids of sections.
const (
	CustomSection = 0
	ImportSection = 2
	MemorySection = 5
	GlobalSection = 6
	ExportSection = 7
	StartSection  = 8
	CodeSection   = 10
	DataSection   = 11
)

// maxSections is far above what a dump needs: one section for each thread.
const maxSections = 1 << 18

// Section is one section of a file.
type Section struct {
	ID     byte
	Name   string // of a custom section
	Body   []byte // after the name
	Offset int    // of the body, in the file
}

// Sections splits a module.
func Sections(data []byte) ([]Section, error) {
	switch {
	case len(data) < len(Header) || !bytes.HasPrefix(data, []byte(Magic)):
		return nil, fault.Unreadable.Errorf("it is not a WebAssembly file")
	case data[6] == 1:
		return nil, fault.Unsupported.Errorf("it is a WebAssembly component, which is unsupported: tlv reads core modules")
	case !bytes.HasPrefix(data, []byte(Header)):
		return nil, fault.Unsupported.Errorf("its WebAssembly version, %x, is unsupported", data[4:8])
	}
	var sections []Section
	c := NewCursor(data)
	c.Pos = len(Header)
	for c.More() {
		s := Section{ID: c.Byte(), Body: c.Block()}
		if s.ID == CustomSection {
			body := NewCursor(s.Body)
			s.Name, s.Body = body.Name(), body.Rest()
			if body.Failed() {
				c.Failf("a section has no name")
			}
		}
		s.Offset = c.Pos - len(s.Body)
		sections = append(sections, s)
		if len(sections) > maxSections {
			c.Failf("there are more than %d sections", maxSections)
		}
	}
	if c.Failed() {
		return nil, fault.Unreadable.Errorf("it is damaged: %w at offset %#x", c.Cause(), c.Pos)
	}
	return sections, nil
}

// Read gives the body to read, and returns the error that this leaves in the Cursor.
func (s Section) Read(read func(*Cursor)) error {
	c := NewCursor(s.Body)
	read(c)
	if !c.Failed() || errors.Is(c.Cause(), fault.Unsupported) {
		return c.Cause()
	}
	name := s.Name
	if s.ID != CustomSection {
		name = fmt.Sprint(s.ID)
	}
	return fault.Unreadable.Errorf("its section %s is damaged: %w at offset %#x", name, c.Cause(), c.Pos)
}

// AppendUint appends an unsigned LEB128 number.
func AppendUint[T int | uint32 | uint64](b []byte, value T) []byte {
	return binary.AppendUvarint(b, uint64(value))
}

// AppendInt appends a signed LEB128 number.
func AppendInt(b []byte, value int64) []byte {
	for ; value < -64 || value > 63; value >>= 7 {
		b = append(b, byte(value)|0x80)
	}
	return append(b, byte(value)&0x7f)
}

// AppendName appends a string.
func AppendName(b []byte, name string) []byte { return append(AppendUint(b, len(name)), name...) }

// AppendSection appends a section. Only a custom one has a name.
func AppendSection(b []byte, s Section) []byte {
	var name []byte
	if s.ID == CustomSection {
		name = AppendName(nil, s.Name)
	}
	b = AppendUint(append(b, s.ID), len(name)+len(s.Body))
	return append(append(b, name...), s.Body...)
}
