package elffile

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Section is a section as the file stores it. DWARF gives debug sections ready for use.
type Section struct {
	Name  string
	Type  elf.SectionType
	Flags elf.SectionFlag
	Addr  uint64 // in a relocatable object, the address that this package gave it
	Size  uint64
	Data  []byte // nil if the file does not hold the bytes

	offset, align uint64
	link, info    uint32
}

// Range is a run of addresses, without End.
type Range struct{ Start, End uint64 }

// Sections returns all sections, in the file's order.
func (f *File) Sections() []Section { return f.sections }

// Section returns the first section of that name whose bytes the file holds. It finds
// .eh_frame_hdr and .eh_frame even in a file that has no section headers.
func (f *File) Section(name string) (Section, bool) {
	for _, s := range f.sections {
		if s.Name == name && s.Data != nil {
			return s, true
		}
	}
	if name == ".eh_frame_hdr" || name == ".eh_frame" {
		return f.frameSection(name)
	}
	return Section{}, false
}

// IsFromBOLT reports whether the optimizer BOLT has rewritten the file.
func (f *File) IsFromBOLT() bool {
	return slices.ContainsFunc(f.sections, func(s Section) bool { return s.Name == ".note.bolt_info" || strings.HasPrefix(s.Name, ".bolt.org") })
}

// frameSection follows PT_GNU_EH_FRAME. The .eh_frame that it gives runs to the end of its segment.
func (f *File) frameSection(name string) (Section, bool) {
	const pcRelativeInt32, pointerOffset = 0x1b, 4 // every linker encodes the pointer to .eh_frame so
	p, _ := f.Segment(elf.PT_GNU_EH_FRAME)
	addr, data := p.Vaddr, f.segmentData(p)
	if len(data) < pointerOffset+4 || f.debugOnly {
		return Section{}, false
	}
	if name == ".eh_frame" {
		if data[1] != pcRelativeInt32 {
			return Section{}, false
		}
		addr += pointerOffset + uint64(int32(binary.LittleEndian.Uint32(data[pointerOffset:])))
		data = f.BytesAt(addr)
	}
	return Section{Name: name, Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Addr: addr, Size: uint64(len(data)), Data: data}, data != nil
}

// Segments returns the program headers.
func (f *File) Segments() []elf.ProgHeader { return f.segments }

// Segment returns the first program header of a type.
func (f *File) Segment(kind elf.ProgType) (elf.ProgHeader, bool) {
	return elfparse.Segment(f.segments, kind)
}

func (f *File) segmentData(p elf.ProgHeader) []byte {
	data, _ := within(f.data, p.Off, p.Filesz)
	return data
}

// ExecutableRanges returns where code lies: the executable sections, or else segments.
func (f *File) ExecutableRanges() []Range {
	var ranges []Range
	for _, s := range f.sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 {
			ranges = append(ranges, Range{s.Addr, s.Addr + s.Size})
		}
	}
	for _, p := range f.segments {
		if len(f.sections) == 0 && p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			ranges = append(ranges, Range{p.Vaddr, p.Vaddr + p.Memsz})
		}
	}
	return ranges
}

// extentAt returns the rest of the segment around addr, or of the section in a relocatable
// object: first the bytes that the file holds, then a count of zeros.
func (f *File) extentAt(addr uint64) (data []byte, zeros uint64) {
	if f.debugOnly {
		return nil, 0
	}
	if f.Type() == elf.ET_REL {
		return f.sectionExtentAt(addr)
	}
	for _, p := range f.segments {
		into := addr - p.Vaddr
		if p.Type != elf.PT_LOAD || addr < p.Vaddr || into >= p.Memsz || p.Filesz > p.Memsz {
			continue
		}
		if into >= p.Filesz {
			return nil, p.Memsz - into
		}
		data = f.data[min(p.Off, uint64(len(f.data))):]
		if uint64(len(data)) < p.Filesz { // truncated
			return data[min(into, uint64(len(data))):], 0
		}
		return data[into:p.Filesz], p.Memsz - p.Filesz
	}
	return nil, 0
}

// BytesAt returns, in place, the bytes that the file holds from addr to the end of its segment.
func (f *File) BytesAt(addr uint64) []byte {
	data, _ := f.extentAt(addr)
	return data
}

// ReadImage implements object.File. No relocation is applied.
func (f *File) ReadImage(addr uint64, buf []byte) error {
	if f.debugOnly {
		return fault.MissingFile.Errorf(
			"%s is only a debug file, without code or data: supply the binary with --sysroot or --debug-dir", f.Path())
	}
	for len(buf) > 0 {
		data, zeros := f.extentAt(addr)
		n := copy(buf, data)
		cleared := int(min(zeros, uint64(len(buf)-n)))
		clear(buf[n : n+cleared])
		n += cleared
		if n == 0 {
			return fault.Unreadable.Errorf("%s has nothing at address %#x", f.Path(), addr)
		}
		addr, buf = addr+uint64(n), buf[n:]
	}
	return nil
}

// TLS implements object.File.
func (f *File) TLS() *object.TLS { return f.tls() }

func (f *File) readTLS() *object.TLS {
	if f.Type() == elf.ET_REL {
		return f.relocatableTLS()
	}
	p, ok := f.Segment(elf.PT_TLS)
	if !ok || p.Memsz == 0 {
		return nil
	}
	block := &object.TLS{Addr: p.Vaddr, Size: p.Memsz, Align: max(p.Align, 1)}
	if image, ok := within(f.data, p.Off, p.Filesz); f.debugOnly || p.Filesz > p.Memsz || !ok && p.Filesz > 0 {
		block.ImageUnknown = true
	} else {
		block.Image = image
	}
	return block
}
