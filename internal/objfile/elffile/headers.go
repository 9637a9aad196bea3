package elffile

import (
	"bytes"
	"debug/elf"
	"sync"
	"unsafe"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
)

const (
	maxSections    = 1 << 22
	maxSectionName = 4 << 10 // longer names are cut; only those that hold a symbol's name get there
)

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
	header, isELF := elfparse.Header(f.data)
	switch {
	case bytes.HasPrefix(f.data, []byte("#!")):
		return fault.Unsupported.Errorf("%s is not an ELF file but a script: name the program that it runs", f.Path())
	case !isELF:
		return fault.Unsupported.Errorf("%s is not an ELF file", f.Path())
	case len(f.data) < elfparse.HeaderSize:
		return f.damaged("it ends within the ELF header")
	}
	arch, err := elfparse.Arch(header)
	if err != nil {
		return fault.Unsupported.Errorf("%s: %w", f.Path(), err)
	}
	f.header, f.arch = header, arch
	if f.Type() == elf.ET_CORE {
		return fault.Unsupported.Errorf("%s is a core file, not a program: open it with `tlv core [EXE] CORE`", f.Path())
	}
	return nil
}

func (f *File) parseSegments() error {
	if f.header.Phnum == 0 {
		return nil
	}
	data, ok := within(f.data, f.header.Phoff, uint64(f.header.Phnum)*elfparse.ProgramHeaderSize)
	if !ok || f.header.Phentsize != elfparse.ProgramHeaderSize {
		return f.damaged("its program headers cannot be read")
	}
	f.segments = elfparse.ProgramHeaders(data)
	return nil
}

// sectionHeaders returns the section table and the index of the section of names.
// Where either number outgrows the ELF header, section 0 holds it.
func (f *File) sectionHeaders() (headers []elf.Section64, names uint64, err error) {
	headers = elfparse.Records[elf.Section64](f.data[min(f.header.Shoff, uint64(len(f.data))):])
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
			if id, _ := elfparse.BuildID(s.Data, s.align); id != "" {
				return id
			}
		}
	}
	for _, p := range f.segments {
		if p.Type == elf.PT_NOTE && len(f.sections) == 0 {
			if id, _ := elfparse.BuildID(f.segmentData(p), p.Align); id != "" {
				return id
			}
		}
	}
	return ""
}
