package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	emulatedPrefix = "__emutls_v."
	maxSymbolName  = 1 << 20 // longer names are cut
)

// table is one symbol table, read in place. A file that lacks the table has an empty one.
type table struct {
	file     *File
	entries  []elf.Sym64
	names    []byte
	packed   bool              // each entry has a string of its own, in order
	locals   int               // how many entries come before the first global one
	sections []uint32          // SHT_SYMTAB_SHNDX: section numbers too large for an entry
	hash     *elfparse.GNUHash // nil but for a .dynsym that has one

	scans        atomic.Int32 // how often a name was sought without an index
	lastMentions atomic.Pointer[mentions]
	byName       func() []uint64
	byAddress    func() []span
	variables    func() *subset
	groups       func() []group
	threadLocals func() []int
	extents      func() extents

	mu       sync.Mutex
	covering map[uint64][]span // for the addresses that were sought without an index
}

func (f *File) newTable(entries []elf.Sym64, names []byte) *table {
	t := &table{file: f, entries: entries, names: names, covering: map[uint64][]span{}}
	t.byName = sync.OnceValue(t.indexNames)
	t.byAddress = sync.OnceValue(t.indexAddresses)
	t.variables = sync.OnceValue(t.variableSubset)
	t.groups = sync.OnceValue(t.findGroups)
	t.threadLocals = sync.OnceValue(t.findThreadLocals)
	t.extents = sync.OnceValue(t.findExtents)
	return t
}

func (f *File) sectionTable(kind elf.SectionType) *table {
	index := slices.IndexFunc(f.sections, func(s Section) bool { return s.Type == kind && int(s.link) < len(f.sections) })
	if index < 0 {
		return f.newTable(nil, nil)
	}
	s := f.sections[index]
	t := f.newTable(elfparse.Records[elf.Sym64](s.Data), f.sections[s.link].Data)
	t.locals = min(int(s.info), len(t.entries))
	for _, extension := range f.sections {
		if extension.Type == elf.SHT_SYMTAB_SHNDX && int(extension.link) == index {
			t.sections = elfparse.Records[uint32](extension.Data)
		}
	}
	return t
}

func (f *File) readSymtab() *table { return f.sectionTable(elf.SHT_SYMTAB) }

func (f *File) readDynsym() *table {
	t := f.sectionTable(elf.SHT_DYNSYM)
	hash := parseGNUHash(f.dynamicBytes(elf.DT_GNU_HASH))
	if len(t.entries) == 0 { // no section headers: only a hash table tells how many symbols there are
		count := 0
		if words := elfparse.Records[uint32](f.dynamicBytes(elf.DT_HASH)); len(words) >= 2 {
			count = int(words[1])
		} else if hash != nil {
			count = hash.SymbolCount()
		}
		entries := elfparse.Records[elf.Sym64](f.dynamicBytes(elf.DT_SYMTAB))
		t = f.newTable(entries[:min(count, len(entries))], f.dynamicTable(elf.DT_STRTAB, elf.DT_STRSZ))
	}
	t.hash = hash
	return t
}

func (t *table) rawName(i int) []byte {
	start := int(t.entries[i].Name)
	return stringAt(t.names[:min(start+maxSymbolName, len(t.names))], uint64(start))
}

// linkName returns a symbol's name without its version.
func (t *table) linkName(i int) []byte {
	name, _, _ := bytes.Cut(t.rawName(i), []byte("@"))
	return name
}

// hasPrefix is cheaper than a test of rawName, which has to find the name's end.
func (t *table) hasPrefix(i int, prefix string) bool {
	start, ok := within(t.names, uint64(t.entries[i].Name), uint64(len(prefix)))
	return ok && string(start) == prefix
}

func (t *table) defined(i int) bool {
	section := elf.SectionIndex(t.entries[i].Shndx)
	return section != elf.SHN_UNDEF && (section < elf.SHN_LORESERVE || section == elf.SHN_XINDEX)
}

// section returns the section that defines a symbol, or nil.
func (t *table) section(i int) *Section {
	index := int(t.entries[i].Shndx)
	if index == int(elf.SHN_XINDEX) && i < len(t.sections) {
		index = int(t.sections[i])
	}
	if !t.defined(i) || index >= len(t.file.sections) {
		return nil
	}
	return &t.file.sections[index]
}

// value returns a symbol's address, or its offset into the TLS block.
func (t *table) value(i int) uint64 {
	value := t.entries[i].Value
	if t.file.Type() != elf.ET_REL {
		return t.file.Arch().Untagged(value) // HWASan tags the symbols of variables
	}
	switch s := t.section(i); {
	case s == nil:
		return 0
	case s.Flags&elf.SHF_TLS != 0:
		return value + s.Addr - relocatableBase
	default:
		return value + s.Addr
	}
}

// kind classifies a symbol, and reports whether it is one that object.Symbols lists.
func (t *table) kind(i int) (kind object.SymbolKind, listed bool) {
	entry := &t.entries[i]
	if !t.defined(i) || entry.Name == 0 {
		return 0, false
	}
	switch elf.ST_TYPE(entry.Info) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		return object.Function, true
	case elf.STT_TLS:
		return object.ThreadLocal, entry.Size > 0 || !t.isMarker(i)
	case elf.STT_OBJECT:
		const controlSize = 32
		if entry.Size == controlSize && t.hasPrefix(i, emulatedPrefix) {
			return object.Emulated, true
		}
		return object.Data, true
	case elf.STT_NOTYPE: // an assembler's or linker's label, or a marker such as $x
		s := t.section(i)
		if s == nil || s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) != elf.SHF_ALLOC || t.hasPrefix(i, "$") {
			return 0, false
		}
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			return object.Function, true
		}
		return object.Data, true
	default:
		return 0, false
	}
}

// symbol decodes an entry. The program is the file that has the data and the dynamic
// symbols, which a debug file lacks.
func (t *table) symbol(i int, program *File) (object.Symbol, bool) {
	kind, listed := t.kind(i)
	if !listed {
		return object.Symbol{}, false
	}
	entry := &t.entries[i]
	s := object.Symbol{
		Name: string(t.linkName(i)), Value: t.value(i), Size: entry.Size, Kind: kind,
		Local: elf.ST_BIND(entry.Info) == elf.STB_LOCAL, Indirect: elf.ST_TYPE(entry.Info) == elf.STT_GNU_IFUNC,
	}
	if entry.Size == 0 {
		s.Size, s.Unsized = t.extents().sizes[i], true
	}
	if s.Local {
		s.Group, s.File = t.groupOf(i)
	} else if elf.ST_VISIBILITY(entry.Other) == elf.STV_DEFAULT && program.IsLibrary() {
		s.Preemptible = program.debugOnly || t == program.dynsym() || len(program.dynsym().named(s.Name)) > 0
	}
	if kind == object.Emulated {
		s.Name, s.Size = s.Name[len(emulatedPrefix):], 0
		if control := program.BytesAt(s.Value); len(control) >= 8 {
			s.Size = binary.LittleEndian.Uint64(control)
		}
	}
	return s, true
}

func (t *table) findThreadLocals() []int {
	var found []int
	for i := range t.entries {
		if symbolType := elf.ST_TYPE(t.entries[i].Info); symbolType != elf.STT_TLS && symbolType != elf.STT_OBJECT {
			continue
		}
		if kind, listed := t.kind(i); listed && (kind == object.ThreadLocal || kind == object.Emulated) {
			found = append(found, i)
		}
	}
	return found
}

// group is the entries from a named STT_FILE symbol up to the next STT_FILE symbol.
type group struct{ start, end int }

func (t *table) findGroups() []group {
	var groups []group
	for i := range t.locals {
		if elf.ST_TYPE(t.entries[i].Info) != elf.STT_FILE {
			continue
		}
		if last := len(groups) - 1; last >= 0 {
			groups[last].end = min(groups[last].end, i)
		}
		if t.entries[i].Name != 0 && !t.hasPrefix(i, "\x00") {
			groups = append(groups, group{i, t.locals})
		}
	}
	return groups
}

func (t *table) groupOf(i int) (number int, file string) {
	groups := t.groups()
	number, _ = slices.BinarySearchFunc(groups, i, func(g group, i int) int { return g.start - i })
	if number == 0 || i >= groups[number-1].end {
		return 0, ""
	}
	return number, string(t.rawName(groups[number-1].start))
}

func (t *table) codeOfGroup(number int) []uint64 {
	groups := t.groups()
	if number < 1 || number > len(groups) {
		return nil
	}
	var code []uint64
	for i := groups[number-1].start; i < groups[number-1].end; i++ {
		symbolType := elf.ST_TYPE(t.entries[i].Info)
		if t.defined(i) && (symbolType == elf.STT_FUNC || symbolType == elf.STT_NOTYPE && t.hasPrefix(i, "$x")) {
			code = append(code, t.value(i))
		}
	}
	return code
}
