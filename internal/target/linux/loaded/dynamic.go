package loaded

import (
	"debug/elf"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
)

const (
	maxDynamicEntries = 1 << 14
	maxRelocations    = 1 << 24
	relocationSize    = 24
)

// Symbol is an entry of the dynamic symbol table.
type Symbol struct {
	// Value is an address in the process, or for a thread-local its offset.
	Value, Size uint64
	Type        elf.SymType
	index       uint32
}

// Relocation is a word that the loader fills in.
type Relocation struct {
	Addr   uint64 // in the process
	Type   uint32
	Addend int64
}

// DynamicEntries reads the dynamic section as it is now.
func (m *Image) DynamicEntries() ([]elf.Dyn64, error) {
	segment, _ := m.Segment(elf.PT_DYNAMIC)
	data := make([]byte, min(segment.Filesz/elfparse.DynamicEntrySize, maxDynamicEntries)*elfparse.DynamicEntrySize)
	if len(data) == 0 {
		return nil, nil
	}
	if err := m.Memory.ReadMemory(m.Dynamic(), data); err != nil {
		return nil, err
	}
	return elfparse.Dynamic(data), nil
}

// Debug returns the DT_DEBUG entry, which is 0 until the loader stores r_debug's address in it.
func (m *Image) Debug() (addr uint64, present bool, err error) {
	m.tags = nil
	if err := m.readTags(); err != nil {
		return 0, false, err
	}
	addr, present = m.tags[elf.DT_DEBUG]
	return addr, present, nil
}

func (m *Image) readTags() error {
	if m.tags != nil {
		return nil
	}
	entries, err := m.DynamicEntries()
	if err != nil {
		return err
	}
	m.tags = make(map[elf.DynTag]uint64, len(entries))
	for _, entry := range entries {
		m.tags[elf.DynTag(entry.Tag)] = entry.Val
	}
	return nil
}

// HasFlag reports whether DT_FLAGS has a flag, or the older tag that means the same is present.
func (m *Image) HasFlag(flag elf.DynFlag, tag elf.DynTag) (bool, error) {
	if err := m.readTags(); err != nil {
		return false, err
	}
	_, present := m.tags[tag]
	return present || elf.DynFlag(m.tags[elf.DT_FLAGS])&flag != 0, nil
}

// Initializer returns the address of the DT_INIT function, or 0.
func (m *Image) Initializer() (uint64, error) {
	if err := m.readTags(); err != nil {
		return 0, err
	}
	return m.table(elf.DT_INIT), nil
}

// table returns the address that a tag holds, or 0. glibc adds the bias in place, and musl does not.
func (m *Image) table(tag elf.DynTag) uint64 {
	addr := m.tags[tag]
	if start, end := m.Extent(); addr != 0 && (addr < start || addr >= end) {
		addr += m.Bias
	}
	return addr
}

// Lookup finds a symbol that the image defines and exports. It reports false also when the
// tables are unreadable.
func (m *Image) Lookup(name string) (Symbol, bool) {
	switch {
	case m.readTags() != nil:
		return Symbol{}, false
	case m.table(elf.DT_GNU_HASH) != 0:
		return m.lookupGNU(m.table(elf.DT_GNU_HASH), name)
	case m.table(elf.DT_HASH) != 0:
		return m.lookupSystemV(m.table(elf.DT_HASH), name)
	}
	return Symbol{}, false
}

func (m *Image) lookupGNU(table uint64, name string) (Symbol, bool) {
	hash := elfparse.ParseGNUHash(func(i int) (word uint32, ok bool) {
		err := read(m.Memory, table+4*uint64(i), &word)
		return word, err == nil
	})
	if hash == nil {
		return Symbol{}, false
	}
	for index := range hash.Candidates(name) {
		if symbol, ok := m.definition(uint32(index), name); ok {
			return symbol, true
		}
	}
	return Symbol{}, false
}

func (m *Image) lookupSystemV(table uint64, name string) (Symbol, bool) {
	const headerWords = 2
	buckets := m.element(table, 0)
	if buckets == 0 {
		return Symbol{}, false
	}
	var hash uint32
	for _, c := range []byte(name) {
		hash = hash<<4 + uint32(c)
		hash = (hash ^ hash>>24&0xf0) & 0x0fffffff
	}
	index := m.element(table, headerWords+hash%buckets)
	for n := 0; n < elfparse.MaxHashChain && index != 0; n++ {
		if symbol, ok := m.definition(index, name); ok {
			return symbol, true
		}
		index = m.element(table, headerWords+buckets+index)
	}
	return Symbol{}, false
}

// element reads from an array of 32-bit words, and gives 0 if it cannot.
func (m *Image) element(array uint64, index uint32) (word uint32) {
	if read(m.Memory, array+4*uint64(index), &word) != nil {
		return 0
	}
	return word
}

func (m *Image) symbol(index uint32, name string) (raw elf.Sym64, hasName bool) {
	if read(m.Memory, m.table(elf.DT_SYMTAB)+uint64(index)*elf.Sym64Size, &raw) != nil {
		return raw, false
	}
	text := make([]byte, len(name)+1)
	return raw, m.Memory.ReadMemory(m.table(elf.DT_STRTAB)+uint64(raw.Name), text) == nil && string(text) == name+"\x00"
}

func (m *Image) definition(index uint32, name string) (Symbol, bool) {
	raw, hasName := m.symbol(index, name)
	if !hasName || elf.SectionIndex(raw.Shndx) == elf.SHN_UNDEF {
		return Symbol{}, false
	}
	symbol := Symbol{Value: raw.Value, Size: raw.Size, Type: elf.ST_TYPE(raw.Info), index: index}
	if symbol.Type != elf.STT_TLS {
		symbol.Value += m.Bias
	}
	return symbol, true
}

// References returns the relocations that name a symbol, whether the image defines it or not.
func (m *Image) References(name string) ([]Relocation, error) {
	if err := m.readRelocations(); err != nil {
		return nil, err
	}
	if symbol, ok := m.Lookup(name); ok {
		return m.references[symbol.index], nil
	}
	for index, relocations := range m.references {
		if _, hasName := m.symbol(index, name); hasName {
			return relocations, nil
		}
	}
	return nil, nil
}

func (m *Image) readRelocations() error {
	if err := m.readTags(); err != nil || m.references != nil {
		return err
	}
	references := map[uint32][]Relocation{}
	relative := min(m.tags[elf.DT_RELACOUNT]*relocationSize, m.tags[elf.DT_RELASZ]) // these name no symbol
	for _, table := range []struct{ addr, size uint64 }{
		{m.table(elf.DT_RELA) + relative, m.tags[elf.DT_RELASZ] - relative},
		{m.table(elf.DT_JMPREL), m.tags[elf.DT_PLTRELSZ]},
	} {
		if table.size/relocationSize > maxRelocations {
			return fault.Unreadable.Errorf("a table of relocations claims %d bytes", table.size)
		}
		batch := make([]elf.Rela64, PageSize)
		for addr, left := table.addr, table.size/relocationSize; left > 0; {
			batch = batch[:min(uint64(len(batch)), left)]
			if err := read(m.Memory, addr, batch); err != nil {
				return err
			}
			for _, r := range batch {
				if index := elf.R_SYM64(r.Info); index != 0 {
					references[index] = append(references[index], Relocation{m.Bias + r.Off, elf.R_TYPE64(r.Info), r.Addend})
				}
			}
			addr, left = addr+uint64(len(batch))*relocationSize, left-uint64(len(batch))
		}
	}
	m.references = references
	return nil
}
