package loaded

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/target/backend"
)

// PartKind is a kind of content, as messages name it.
type PartKind string

// The kinds of content that only the loader changes.
const (
	TLSImage     PartKind = "TLS image"
	RelroData    PartKind = "relocated read-only data"
	ReadOnlyData PartKind = "read-only data"
	Code         PartKind = "code"
)

// IsReadOnly reports whether such content is mapped read-only from the start.
func (k PartKind) IsReadOnly() bool { return k == Code || k == ReadOnlyData }

// Part is a piece of a file that a process holds unchanged, but for relocations.
type Part struct {
	Kind PartKind
	Addr uint64 // in the file
	Data []byte
}

// ConstantParts lists them. It prefers sections to segments, since strip rewrites the ELF header and the padding.
func ConstantParts(file *elffile.File) (parts []Part) {
	if block := file.TLS(); block != nil {
		parts = append(parts, Part{TLSImage, block.Addr, block.Image})
	}
	for _, s := range file.Sections() {
		switch {
		case s.Flags&elf.SHF_ALLOC == 0 || s.Flags&elf.SHF_TLS != 0:
		case s.Flags&elf.SHF_WRITE == 0 && s.Type != elf.SHT_DYNSYM && s.Type != elf.SHT_DYNAMIC: // strip renumbers the symbols' sections
			parts = append(parts, Part{readOnlyKind(s.Flags&elf.SHF_EXECINSTR != 0), s.Addr, s.Data})
		case strings.HasPrefix(s.Name, ".data.rel.ro") || s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY:
			parts = append(parts, Part{RelroData, s.Addr, s.Data})
		}
	}
	for _, h := range file.Segments() {
		if len(file.Sections()) == 0 && h.Type == elf.PT_LOAD && h.Flags&elf.PF_W == 0 {
			addr := h.Vaddr + elfparse.HeaderSize - min(h.Off, elfparse.HeaderSize)
			parts = append(parts, Part{readOnlyKind(h.Flags&elf.PF_X != 0), addr, file.BytesAt(addr)})
		}
	}
	return parts
}

func readOnlyKind(executable bool) PartKind {
	if executable {
		return Code
	}
	return ReadOnlyData
}

// Comparison compares a file with the memory at which it would have been loaded.
type Comparison struct {
	Memory backend.Memory
	File   *elffile.File
	Bias   uint64
	// CodePointersOnly limits the comparison of RelroData to the words that point to code.
	CodePointersOnly bool
}

// FirstDifference returns the first address, in a range of the process that lies within part, at which memory
// differs from the file in a way that loading does not explain. Memory that cannot be read does not differ.
func (c Comparison) FirstDifference(part Part, within backend.Region) (addr uint64, differs bool) {
	start := within.Start - c.Bias
	want, got := part.Data[start-part.Addr:][:within.End-within.Start], make([]byte, within.End-within.Start)
	if c.Memory.ReadMemory(within.Start, got) != nil || bytes.Equal(got, want) {
		return 0, false
	}
	want = c.relocate(start, want, got)
	for i := 0; i < len(got); i++ {
		if got[i] != want[i] && !c.explains(part.Kind, start, want, got, i) {
			return within.Start + uint64(i), true
		}
	}
	return 0, false
}

// relocate returns a copy of the file's bytes at start, with the loader's relocations. Those whose
// results depend on other modules, or that the loader has yet to reach, take what memory has.
func (c Comparison) relocate(start uint64, original, got []byte) []byte {
	want, types := slices.Clone(original), c.File.Arch().Relocations
	for r := range c.File.DynamicRelocations() {
		at, size := r.Offset-start, uint64(8)
		if at >= uint64(len(want)) {
			continue
		}
		if types.Dynamic[r.Type] == machine.Descriptor {
			size = 16
		}
		end := min(at+size, uint64(len(want)))
		if r.Type == types.Relative && end-at == 8 && !bytes.Equal(got[at:end], original[at:end]) {
			binary.LittleEndian.PutUint64(want[at:], c.Bias+uint64(r.Addend))
		} else {
			copy(want[at:end], got[at:end])
		}
	}
	return want
}

// explains reports whether byte i may differ in the right file. The bytes begin at the file's address start.
func (c Comparison) explains(kind PartKind, start uint64, want, got []byte, i int) bool {
	if kind == Code { // another debugger's breakpoint, or a uprobe
		trap := c.File.Arch().Debug.Trap
		return bytes.HasPrefix(got[max(0, i-int((start+uint64(i))%uint64(len(trap)))):], trap)
	}
	first := i - int((start+uint64(i))%8)
	if first < 0 || first+8 > len(got) {
		return kind == RelroData
	}
	wanted, found := binary.LittleEndian.Uint64(want[first:]), binary.LittleEndian.Uint64(got[first:])
	switch {
	case kind == ReadOnlyData:
		return false
	case wanted != 0 && found == wanted+c.Bias: // a relocation that is packed in DT_RELR
		return true
	case kind == TLSImage:
		return false
	}
	// Copy relocations and start-up code fill in what the file leaves zero.
	return wanted == 0 || c.CodePointersOnly && !c.isCode(wanted) && !c.isCode(wanted-c.Bias)
}

func (c Comparison) isCode(addr uint64) bool {
	return slices.ContainsFunc(c.File.ExecutableRanges(), func(r elffile.Range) bool { return r.Start <= addr && addr < r.End })
}
