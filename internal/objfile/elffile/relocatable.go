package elffile

import (
	"debug/elf"
	"encoding/binary"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	// relocatableBase is where a relocatable object's TLS block is put, with its other sections
	// behind. It is not 0, which in DWARF marks what the linker discarded.
	relocatableBase = 0x400000
	maxTLSImage     = 1 << 28

	sectionTypeCREL elf.SectionType = 0x40000014 // LLVM's compact relocations
)

// layOut does what a linker would: it gives every section of a relocatable object an address.
// A debug section's address is its offset among the sections of its name.
func (f *File) layOut() {
	next := uint64(0)
	place := func(flags elf.SectionFlag, belongs func(Section) bool) {
		for i, s := range f.sections {
			if s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) == flags && belongs(s) {
				next = alignUp(next, s.align)
				f.sections[i].Addr = relocatableBase + next
				next += s.Size
			}
		}
	}
	place(elf.SHF_ALLOC|elf.SHF_TLS, func(s Section) bool { return s.Type != elf.SHT_NOBITS })
	place(elf.SHF_ALLOC|elf.SHF_TLS, func(s Section) bool { return s.Type == elf.SHT_NOBITS })
	place(elf.SHF_ALLOC, func(Section) bool { return true })

	ends := map[string]uint64{}
	for i, s := range f.sections {
		if name, ok := debugName(s); ok {
			f.sections[i].Addr = ends[name]
			if stream, err := f.streamOf(s); err == nil {
				ends[name] += stream.size
			}
		}
	}
}

func (f *File) sectionExtentAt(addr uint64) (data []byte, zeros uint64) {
	for _, s := range f.sections {
		into := addr - s.Addr
		switch {
		case s.Flags&elf.SHF_ALLOC == 0 || addr < s.Addr || into >= s.Size:
		case s.Type == elf.SHT_NOBITS:
			return nil, s.Size - into
		case s.Data != nil:
			return s.Data[into:], 0
		}
	}
	return nil, 0
}

func (f *File) relocatableTLS() *object.TLS {
	block := &object.TLS{Addr: relocatableBase, Align: 1, ImageUnknown: f.debugOnly}
	for _, s := range f.sections {
		if s.Flags&elf.SHF_TLS == 0 {
			continue
		}
		offset := s.Addr - relocatableBase
		block.Size, block.Align = max(block.Size, offset+s.Size), max(block.Align, s.align)
		switch {
		case s.Type == elf.SHT_NOBITS:
		case s.Data == nil || offset > maxTLSImage || offset < uint64(len(block.Image)):
			block.ImageUnknown = true
		default:
			block.Image = append(block.Image, make([]byte, offset-uint64(len(block.Image)))...)
			block.Image = append(block.Image, s.Data...)
		}
	}
	if block.Size == 0 {
		return nil
	}
	if block.ImageUnknown {
		block.Image = nil
	}
	return block
}

// relocate applies a SHT_RELA section to data, a copy of the debug section that it is for.
func (f *File) relocate(data []byte, relocations Section) error {
	if relocations.Type == sectionTypeCREL {
		return fault.Unsupported.Errorf("%s has compact relocations, which tlv cannot apply: link the file first", f.Path())
	}
	if relocations.Data == nil {
		return f.damaged("%s lies beyond its end", relocations.Name)
	}
	symbols := f.symtab()
	for _, r := range elfparse.Records[elf.Rela64](relocations.Data) {
		// TLS relocations need no special case, since their symbols' values are offsets already.
		width, known := f.arch.Relocations.Widths[elf.R_TYPE64(r.Info)]
		if !known {
			return fault.Unsupported.Errorf("%s: %s has a relocation of type %d, which tlv cannot apply: link the file first",
				f.Path(), relocations.Name, elf.R_TYPE64(r.Info))
		}
		place, ok := within(data, r.Off, width)
		symbol := int(elf.R_SYM64(r.Info))
		if !ok || symbol >= len(symbols.entries) {
			return f.damaged("%s has a bad relocation for offset %#x", relocations.Name, r.Off)
		}
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], symbols.value(symbol)+uint64(r.Addend))
		copy(place, word[:])
	}
	return nil
}
