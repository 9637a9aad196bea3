package elffile

import (
	"debug/elf"
	"iter"
	"slices"

	"github.com/tlv/tlv/internal/objfile/elfparse"
)

// Dynamic returns the entries of the dynamic segment, up to DT_NULL.
func (f *File) Dynamic() []elf.Dyn64 { return f.dynamic() }

func (f *File) readDynamic() []elf.Dyn64 {
	p, ok := f.Segment(elf.PT_DYNAMIC)
	if !ok || f.debugOnly {
		return nil
	}
	return elfparse.Dynamic(f.segmentData(p))
}

// DynamicValue returns the value of the first dynamic entry that has the tag.
func (f *File) DynamicValue(tag elf.DynTag) (uint64, bool) {
	for _, d := range f.Dynamic() {
		if d.Tag == int64(tag) {
			return d.Val, true
		}
	}
	return 0, false
}

// dynamicBytes returns what lies from the address that a dynamic entry gives to the end of its segment.
func (f *File) dynamicBytes(tag elf.DynTag) []byte {
	if addr, ok := f.DynamicValue(tag); ok {
		return f.BytesAt(addr)
	}
	return nil
}

// dynamicTable returns a table whose address and size two dynamic entries give.
func (f *File) dynamicTable(addrTag, sizeTag elf.DynTag) []byte {
	size, _ := f.DynamicValue(sizeTag)
	data, _ := within(f.dynamicBytes(addrTag), 0, size)
	return data
}

// parseGNUHash returns nil if data does not start with a valid table.
func parseGNUHash(data []byte) *elfparse.GNUHash {
	words := elfparse.Records[uint32](data)
	return elfparse.ParseGNUHash(func(i int) (uint32, bool) {
		if i >= len(words) {
			return 0, false
		}
		return words[i], true
	})
}

// IsLibrary tells a shared library from a program, position-independent or not.
func (f *File) IsLibrary() bool {
	if f.debugOnly {
		_, hasLoader := f.Segment(elf.PT_INTERP)
		return f.Type() == elf.ET_DYN && !hasLoader
	}
	flags, _ := f.DynamicValue(elf.DT_FLAGS_1)
	_, hasDebug := f.DynamicValue(elf.DT_DEBUG) // marks programs from before DF_1_PIE
	return f.Type() == elf.ET_DYN && flags&uint64(elf.DF_1_PIE) == 0 && !hasDebug
}

// Relocation is one relocation, with what the file says of its symbol.
type Relocation struct {
	Offset uint64 // the address that it changes
	Type   uint32 // see machine.Relocations
	Addend int64
	// Symbol is the name as stored. It is empty for symbol 0 and for a section's symbol.
	Symbol string
	// Defined reports whether this file defines the symbol, and Value is then its address,
	// or its offset into the TLS block.
	Defined bool
	Value   uint64
}

// DynamicRelocations yields the loader's relocations, the PLT's included, that have one of
// the types; with no type, all of them. Those packed in DT_RELR are left out.
func (f *File) DynamicRelocations(types ...uint32) iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		general := elfparse.Records[elf.Rela64](f.dynamicTable(elf.DT_RELA, elf.DT_RELASZ))
		// The relative ones come first, and a large program has megabytes of them.
		if count, _ := f.DynamicValue(elf.DT_RELACOUNT); count > 0 && count <= uint64(len(general)) &&
			!wanted(types, elf.R_TYPE64(general[0].Info)) {
			general = general[count:]
		}
		plt := elfparse.Records[elf.Rela64](f.dynamicTable(elf.DT_JMPREL, elf.DT_PLTRELSZ))
		_ = f.dynsym().yieldRelocations(general, 0, types, yield) && f.dynsym().yieldRelocations(plt, 0, types, yield)
	}
}

// StaticRelocations is like DynamicRelocations, for the code and data of a relocatable object.
func (f *File) StaticRelocations(types ...uint32) iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		for _, s := range f.sections {
			if f.Type() != elf.ET_REL || s.Type != elf.SHT_RELA || int(s.info) >= len(f.sections) {
				continue
			}
			target := f.sections[s.info]
			if target.Flags&elf.SHF_ALLOC != 0 && !f.symtab().yieldRelocations(elfparse.Records[elf.Rela64](s.Data), target.Addr, types, yield) {
				return
			}
		}
	}
}

func wanted(types []uint32, kind uint32) bool { return len(types) == 0 || slices.Contains(types, kind) }

func (t *table) yieldRelocations(entries []elf.Rela64, base uint64, types []uint32, yield func(Relocation) bool) bool {
	for _, entry := range entries {
		r := Relocation{Offset: base + entry.Off, Type: elf.R_TYPE64(entry.Info), Addend: entry.Addend}
		if !wanted(types, r.Type) {
			continue
		}
		if i := int(elf.R_SYM64(entry.Info)); i != 0 && i < len(t.entries) {
			r.Symbol = string(t.rawName(i))
			r.Defined = t.defined(i)
			if r.Defined {
				r.Value = t.value(i)
			}
		}
		if !yield(r) {
			return false
		}
	}
	return true
}
