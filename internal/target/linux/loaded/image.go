// Package loaded reads an ELF file as it is mapped in a process: its headers, build ID, dynamic
// symbols and relocations, and the dynamic loader's list of such files.
package loaded

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	// PageSize is the smallest that Linux uses.
	PageSize = 4096

	maxProgramHeaders = 1024
	maxNoteBytes      = 4096
	maxStringLength   = 4096 // PATH_MAX
)

// Image is one executable or library in memory.
type Image struct {
	// Memory is read for everything but the fields below.
	Memory  backend.Memory
	Bias    uint64
	Entry   uint64 // in the process
	Headers []elf.ProgHeader
	// BuildID is in hexadecimal, and empty if there is none or it is unreadable.
	BuildID string

	header      []byte // the ELF header, if memory shows it
	headerAddr  uint64
	buildIDAddr uint64
	tags        map[elf.DynTag]uint64
	references  map[uint32][]Relocation
}

// At reads the image whose ELF header is at addr.
func At(memory backend.Memory, addr uint64) (*Image, error) {
	raw := make([]byte, elfparse.HeaderSize)
	if err := memory.ReadMemory(addr, raw); err != nil {
		return nil, err
	}
	header, isELF := elfparse.Header(raw)
	if !isELF || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || header.Phnum > maxProgramHeaders {
		return nil, fault.Unreadable.Errorf("no ELF header at %#x", addr)
	}
	headers, err := ProgramHeaders(memory, addr+header.Phoff, uint64(header.Phnum))
	if err != nil {
		return nil, err
	}
	first, ok := elfparse.Segment(headers, elf.PT_LOAD)
	if !ok {
		return nil, fault.Unreadable.Errorf("the ELF file at %#x has nothing to load", addr)
	}
	image := New(memory, headers, addr-(first.Vaddr-first.Off), header.Entry)
	image.header, image.headerAddr = raw, addr
	return image, nil
}

// ProgramHeaders reads a table of count headers.
func ProgramHeaders(memory backend.Memory, addr, count uint64) ([]elf.ProgHeader, error) {
	table := make([]byte, min(count, maxProgramHeaders)*elfparse.ProgramHeaderSize)
	if err := memory.ReadMemory(addr, table); err != nil {
		return nil, err
	}
	return elfparse.ProgramHeaders(table), nil
}

// New returns the image of a file with the given headers and entry point, loaded at bias.
func New(memory backend.Memory, headers []elf.ProgHeader, bias, entry uint64) *Image {
	image := &Image{Memory: memory, Bias: bias, Entry: bias + entry, Headers: headers}
	for _, h := range headers {
		if h.Type == elf.PT_NOTE && image.BuildID == "" {
			image.readBuildID(h)
		}
	}
	return image
}

func (m *Image) readBuildID(segment elf.ProgHeader) {
	addr, notes := m.Bias+segment.Vaddr, make([]byte, min(segment.Filesz, maxNoteBytes))
	if m.Memory.ReadMemory(addr, notes) == nil {
		id, offset := elfparse.BuildID(notes, segment.Align)
		m.BuildID, m.buildIDAddr = id, addr+offset
	}
}

// IsStillMapped reads the build ID again, or else the ELF header, to tell whether the file has gone
// or another has taken its place.
func (m *Image) IsStillMapped(memory backend.Memory) bool {
	if m.BuildID != "" {
		id := make([]byte, hex.DecodedLen(len(m.BuildID)))
		return memory.ReadMemory(m.buildIDAddr, id) == nil && hex.EncodeToString(id) == m.BuildID
	}
	now := make([]byte, len(m.header))
	return m.header == nil || memory.ReadMemory(m.headerAddr, now) == nil && bytes.Equal(now, m.header)
}

// Segment returns the first program header of a type.
func (m *Image) Segment(kind elf.ProgType) (elf.ProgHeader, bool) {
	return elfparse.Segment(m.Headers, kind)
}

// Has reports whether the image has a segment of a type.
func (m *Image) Has(kind elf.ProgType) bool {
	_, ok := m.Segment(kind)
	return ok
}

// Dynamic returns the address of the dynamic section, or 0.
func (m *Image) Dynamic() uint64 {
	if segment, ok := m.Segment(elf.PT_DYNAMIC); ok {
		return m.Bias + segment.Vaddr
	}
	return 0
}

// Extent returns the addresses that the image occupies, or zeros if its headers are not known.
func (m *Image) Extent() (start, end uint64) {
	start = math.MaxUint64
	for _, h := range m.Headers {
		if h.Type == elf.PT_LOAD {
			start, end = min(start, (m.Bias+h.Vaddr)&^(PageSize-1)), max(end, m.Bias+h.Vaddr+h.Memsz)
		}
	}
	return min(start, end), end
}

// Holds reports whether addr is in a segment. The gaps between segments can hold other mappings.
func (m *Image) Holds(addr uint64) bool {
	return slices.ContainsFunc(m.Headers, func(h elf.ProgHeader) bool {
		return h.Type == elf.PT_LOAD && addr-m.Bias-h.Vaddr < h.Memsz
	})
}

// read decodes a fixed-size value.
func read(memory backend.Memory, addr uint64, value any) error {
	buf := make([]byte, binary.Size(value))
	if err := memory.ReadMemory(addr, buf); err != nil {
		return err
	}
	_, err := binary.Decode(buf, binary.LittleEndian, value)
	return err
}

// Word reads a pointer.
func Word(memory backend.Memory, addr uint64) (uint64, error) {
	var buf [8]byte
	err := memory.ReadMemory(addr, buf[:])
	return binary.LittleEndian.Uint64(buf[:]), err
}

// String reads a C string no longer than a path.
func String(memory backend.Memory, addr uint64) (string, error) {
	const chunk = 256
	var text []byte
	for len(text) < maxStringLength {
		at := addr + uint64(len(text))
		buf := make([]byte, min(chunk, PageSize-at%PageSize))
		if err := memory.ReadMemory(at, buf); err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(buf, []byte{0})
		text = append(text, part...)
		if ended {
			return string(text), nil
		}
	}
	return "", fault.Unreadable.Errorf("the string at %#x is longer than %d bytes", addr, maxStringLength)
}
