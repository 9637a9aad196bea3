package core

import (
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elfparse"
)

const (
	// maxSegments is 64 times the kernel's default limit on a process's mappings.
	maxSegments = 1 << 22
	// maxOffset keeps sums of offsets and sizes from overflowing.
	maxOffset = 1 << 60

	identifyingBytes  = 20 // e_ident, e_type and e_machine
	headerSize        = elfparse.HeaderSize
	programHeaderSize = elfparse.ProgramHeaderSize
	sectionHeaderSize = 64
	// manySegments (PN_XNUM) in e_phnum means that the count does not fit there.
	manySegments = 0xffff
)

var le = binary.LittleEndian

// segment is one program header.
type segment struct {
	kind             elf.ProgType
	flags            elf.ProgFlag
	start, end       uint64 // addresses
	offset, fileSize uint64
}

// layout is what the ELF header and the program headers say.
type layout struct {
	arch         *machine.Arch
	loads, notes []segment // loads are sorted and do not overlap
	size         uint64    // where the last segment ends in the file
}

// trailer returns how much may follow the last segment: gdb adds a section for each one.
func (l *layout) trailer() uint64 { return 1<<20 + 2*sectionHeaderSize*uint64(len(l.loads)) }

func damaged(format string, args ...any) error {
	return fault.Unreadable.Errorf("the core is damaged: "+format, args...)
}

// cutShort explains an end of file in a part of the core that tlv cannot do without.
func cutShort(err error, part string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Unreadable.Errorf(
			"the core is truncated inside its %s, so nothing can be read from it; check `ulimit -c`, the free space and the copy", part)
	}
	return err
}

func readHeader(source io.ReaderAt) (*elf.Header64, *machine.Arch, error) {
	var raw [headerSize]byte
	n, err := source.ReadAt(raw[:], 0)
	header, isELF := elfparse.Header(raw[:n])
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, nil, err
	case n == 0:
		return nil, nil, fault.Unsupported.Errorf("%w: it holds no data", ErrNotELF)
	case !isELF:
		return nil, nil, fault.Unsupported.Errorf("%w: a core is one, plain or compressed with zstd, gzip, xz or lz4", ErrNotELF)
	case n < headerSize:
		return nil, nil, cutShort(io.EOF, "ELF header")
	case elf.Type(header.Type) != elf.ET_CORE:
		return nil, nil, fault.Unsupported.Errorf("%w", ErrNotCore)
	}
	a, err := elfparse.Arch(header)
	if err != nil {
		return nil, nil, err
	}
	if header.Phentsize != programHeaderSize || header.Phoff > maxOffset {
		return nil, nil, damaged("its ELF header does not describe a table of segments")
	}
	return &header, a, nil
}

// readLayout reads the program headers. When there are too many for e_phnum, the count is
// in a section header at the very end of the file, which a truncated core has lost and a
// compressed one takes minutes to reach. The table ends where the next thing in the file
// starts, so that is used instead.
func readLayout(source io.ReaderAt) (*layout, error) {
	header, a, err := readHeader(source)
	if err != nil {
		return nil, err
	}
	tableEnd := header.Phoff + uint64(header.Phnum)*programHeaderSize
	if header.Phnum == manySegments {
		tableEnd = math.MaxInt64
		if header.Shoff > header.Phoff {
			tableEnd = header.Shoff
		}
	}
	l := &layout{arch: a}
	table := bufio.NewReader(io.NewSectionReader(source, int64(header.Phoff), maxOffset))
	var raw [programHeaderSize]byte
	for n := uint64(1); header.Phoff+n*programHeaderSize <= tableEnd; n++ {
		if n > maxSegments {
			return nil, fault.Unsupported.Errorf("the core has more than %d segments, which is tlv's limit", maxSegments)
		}
		if _, err := io.ReadFull(table, raw[:]); err != nil {
			return nil, cutShort(err, "program headers")
		}
		p := elfparse.ProgramHeaders(raw[:])[0]
		s := segment{kind: p.Type, flags: p.Flags, start: p.Vaddr, end: p.Vaddr + p.Memsz, offset: p.Off, fileSize: p.Filesz}
		if err := l.add(s); err != nil {
			return nil, err
		}
		if header.Phnum == manySegments && s.fileSize > 0 && s.offset > header.Phoff {
			tableEnd = min(tableEnd, s.offset)
		}
	}
	return l, l.sortLoads()
}

func (l *layout) add(s segment) error {
	if s.offset > maxOffset || s.fileSize > maxOffset {
		return damaged("a segment has %#x bytes at offset %#x", s.fileSize, s.offset)
	}
	if s.fileSize > 0 {
		l.size = max(l.size, s.offset+s.fileSize)
	}
	switch {
	case s.kind == elf.PT_NOTE:
		l.notes = append(l.notes, s)
	case s.kind != elf.PT_LOAD || s.start == s.end:
	case s.end < s.start || s.fileSize > s.end-s.start:
		return damaged("the segment at %#x has an impossible size", s.start)
	default:
		l.loads = append(l.loads, s)
	}
	return nil
}

func (l *layout) sortLoads() error {
	slices.SortFunc(l.loads, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(l.loads); i++ {
		if l.loads[i].start < l.loads[i-1].end {
			return damaged("two segments both hold address %#x", l.loads[i].start)
		}
	}
	return nil
}
