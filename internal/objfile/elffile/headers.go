package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"sync"
	"unsafe"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
)

const (
	maxSections    = 1 << 22
	maxSectionName = 4 << 10 // longer names are cut; only those that hold a symbol's name get there
	maxBuildID     = 64      // bytes
	noteGNUBuildID = 3
)

// records views data as an array of ELF structures, without copying. Hosts and targets
// are all little-endian, and the structures have no padding.
func records[T any](data []byte) []T {
	var record T
	count := len(data) / int(unsafe.Sizeof(record))
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), count)
}

// within returns data[off:off+n], if data has that range.
func within(data []byte, off, n uint64) ([]byte, bool) {
	if size := uint64(len(data)); off > size || n > size-off {
		return nil, false
	}
	return data[off : off+n : off+n], true
}

// stringAt returns the bytes from off up to the next NUL or the end.
func stringAt(data []byte, off uint64) []byte {
	text, _, _ := bytes.Cut(data[min(off, uint64(len(data))):], []byte{0})
	return text
}

func alignUp(n, align uint64) uint64 {
	align = max(align, 1)
	return (n + align - 1) / align * align
}

func (f *File) damaged(format string, args ...any) error {
	return fault.Unreadable.Errorf("%s is truncated or damaged: "+format, append([]any{f.Path()}, args...)...)
}

func (f *File) parse() error {
	if err := f.parseHeader(); err != nil {
		return err
	}
	if err := f.parseSegments(); err != nil {
		return err
	}
	if err := f.parseSections(); err != nil && f.disk != nil {
		return err
	}
	if f.Type() == elf.ET_REL {
		f.layOut()
	}
	f.buildID = f.findBuildID()
	f.dynamic = sync.OnceValue(f.readDynamic)
	f.tls = sync.OnceValue(f.readTLS)
	f.symtab = sync.OnceValue(f.readSymtab)
	f.dynsym = sync.OnceValue(f.readDynsym)
	f.miniSymtab = sync.OnceValue(f.readMiniSymtab)
	f.store = sync.OnceValue(f.openStore)
	return nil
}

func (f *File) parseHeader() error {
	if !bytes.HasPrefix(f.data, []byte(elf.ELFMAG)) {
		if bytes.HasPrefix(f.data, []byte("#!")) {
			return fault.Unsupported.Errorf("%s is not an ELF file but a script: name the program that it runs", f.Path())
		}
		return fault.Unsupported.Errorf("%s is not an ELF file", f.Path())
	}
	headers := records[elf.Header64](f.data)
	if len(headers) == 0 {
		return f.damaged("it ends within the ELF header")
	}
	f.header = headers[0]
	order, number := elf.Data(f.header.Ident[elf.EI_DATA]), f.header.Machine
	if order == elf.ELFDATA2MSB {
		number = number<<8 | number>>8
	}
	var err error
	if f.arch, err = machine.ForELF(elf.Class(f.header.Ident[elf.EI_CLASS]), order, elf.Machine(number)); err != nil {
		return fault.Unsupported.Errorf("%s: %w", f.Path(), err)
	}
	if f.Type() == elf.ET_CORE {
		return fault.Unsupported.Errorf("%s is a core file, not a program: open it with `tlv core [EXE] CORE`", f.Path())
	}
	return nil
}

func (f *File) parseSegments() error {
	const entrySize = uint64(unsafe.Sizeof(elf.Prog64{}))
	if f.header.Phnum == 0 {
		return nil
	}
	data, ok := within(f.data, f.header.Phoff, uint64(f.header.Phnum)*entrySize)
	if !ok || uint64(f.header.Phentsize) != entrySize {
		return f.damaged("its program headers cannot be read")
	}
	f.segments = make([]elf.ProgHeader, f.header.Phnum)
	for i, p := range records[elf.Prog64](data) {
		f.segments[i] = elf.ProgHeader{
			Type: elf.ProgType(p.Type), Flags: elf.ProgFlag(p.Flags),
			Off: p.Off, Vaddr: p.Vaddr, Paddr: p.Paddr, Filesz: p.Filesz, Memsz: p.Memsz, Align: p.Align,
		}
	}
	return nil
}

// sectionHeaders returns the section table and the index of the section of names.
// Where either number outgrows the ELF header, section 0 holds it.
func (f *File) sectionHeaders() (headers []elf.Section64, names uint64, err error) {
	headers = records[elf.Section64](f.data[min(f.header.Shoff, uint64(len(f.data))):])
	if len(headers) == 0 || uintptr(f.header.Shentsize) != unsafe.Sizeof(headers[0]) {
		return nil, 0, f.damaged("its section headers at %#x cannot be read", f.header.Shoff)
	}
	count, names := uint64(f.header.Shnum), uint64(f.header.Shstrndx)
	if count == 0 {
		count = headers[0].Size
	}
	if names == uint64(elf.SHN_XINDEX) {
		names = uint64(headers[0].Link)
	}
	if count > min(uint64(len(headers)), maxSections) || names >= count {
		return nil, 0, f.damaged("its %d section headers cannot be read", count)
	}
	return headers[:count], names, nil
}

func (f *File) parseSections() error {
	if f.header.Shoff == 0 {
		return nil
	}
	headers, namesIndex, err := f.sectionHeaders()
	if err != nil {
		return err
	}
	nameBytes, ok := within(f.data, headers[namesIndex].Off, headers[namesIndex].Size)
	if !ok {
		return f.damaged("its section names cannot be read")
	}
	names := string(nameBytes) // one allocation for all
	f.sections = make([]Section, len(headers))
	for i, h := range headers {
		start := min(int(h.Name), len(names))
		length := len(stringAt(nameBytes[start:min(start+maxSectionName, len(names))], 0))
		s := Section{
			Name: names[start : start+length], Type: elf.SectionType(h.Type), Flags: elf.SectionFlag(h.Flags),
			Addr: h.Addr, Size: h.Size, offset: h.Off, align: h.Addralign, link: h.Link, info: h.Info,
		}
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			s.Data, _ = within(f.data, h.Off, h.Size)
		}
		f.debugOnly = f.debugOnly || s.Type == elf.SHT_NOBITS && (s.Name == ".text" || s.Name == ".dynamic")
		f.sections[i] = s
	}
	return nil
}

// findBuildID prefers sections, because a debug file's program headers may describe its program.
func (f *File) findBuildID() string {
	for _, s := range f.sections {
		if s.Type == elf.SHT_NOTE {
			if id := buildIDIn(s.Data, s.align); id != "" {
				return id
			}
		}
	}
	for _, p := range f.segments {
		if p.Type == elf.PT_NOTE && len(f.sections) == 0 {
			if id := buildIDIn(f.segmentData(p), p.Align); id != "" {
				return id
			}
		}
	}
	return ""
}

func buildIDIn(notes []byte, align uint64) string {
	const headerSize, maxNotes = 12, 64
	if align != 8 {
		align = 4
	}
	for n := 0; n < maxNotes && len(notes) >= headerSize; n++ {
		nameSize, size := uint64(binary.LittleEndian.Uint32(notes)), uint64(binary.LittleEndian.Uint32(notes[4:]))
		start := alignUp(headerSize+nameSize, align)
		content, ok := within(notes, start, size)
		if !ok {
			break
		}
		if binary.LittleEndian.Uint32(notes[8:]) == noteGNUBuildID && string(notes[headerSize:][:nameSize]) == "GNU\x00" && size <= maxBuildID {
			return hex.EncodeToString(content)
		}
		notes = notes[min(alignUp(start+size, align), uint64(len(notes))):]
	}
	return ""
}
