// Package elfparse decodes the ELF structures that files, cores and a process's memory have in
// common. It does no I/O: callers supply the bytes, and word the errors.
package elfparse

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"
	"unsafe"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/machine"
)

// The sizes of the ELF64 structures.
const (
	HeaderSize        = 64
	ProgramHeaderSize = 56
	DynamicEntrySize  = 16
)

// Records views data as an array of ELF structures, without copying. Hosts and targets
// are all little-endian, and the structures have no padding.
func Records[T any](data []byte) []T {
	var record T
	count := len(data) / int(unsafe.Sizeof(record))
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), count)
}

// Header decodes the ELF header, and reports whether data starts with the ELF magic number.
// Fields past the end of data are zero. Ident, Type and Machine are right for any class and byte order.
func Header(data []byte) (header elf.Header64, isELF bool) {
	var raw [HeaderSize]byte
	copy(raw[:], data)
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(raw[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	_, err := binary.Decode(raw[:], order, &header)
	return header, err == nil && string(raw[:len(elf.ELFMAG)]) == elf.ELFMAG
}

// Arch returns the architecture that a header names, or an error if it is unsupported.
func Arch(header elf.Header64) (*machine.Arch, error) {
	return machine.ForELF(elf.Class(header.Ident[elf.EI_CLASS]), elf.Data(header.Ident[elf.EI_DATA]), elf.Machine(header.Machine))
}

// ProgramHeaders decodes a table of program headers.
func ProgramHeaders(table []byte) []elf.ProgHeader {
	headers := make([]elf.ProgHeader, len(table)/ProgramHeaderSize)
	for i, p := range Records[elf.Prog64](table) {
		headers[i] = elf.ProgHeader{
			Type: elf.ProgType(p.Type), Flags: elf.ProgFlag(p.Flags),
			Off: p.Off, Vaddr: p.Vaddr, Paddr: p.Paddr, Filesz: p.Filesz, Memsz: p.Memsz, Align: p.Align,
		}
	}
	return headers
}

// Segment returns the first program header of a type.
func Segment(headers []elf.ProgHeader, kind elf.ProgType) (elf.ProgHeader, bool) {
	if i := slices.IndexFunc(headers, func(h elf.ProgHeader) bool { return h.Type == kind }); i >= 0 {
		return headers[i], true
	}
	return elf.ProgHeader{}, false
}

// Dynamic returns the entries of a dynamic segment, up to DT_NULL.
func Dynamic(segment []byte) []elf.Dyn64 {
	entries := Records[elf.Dyn64](segment)
	if end := slices.IndexFunc(entries, func(d elf.Dyn64) bool { return d.Tag == int64(elf.DT_NULL) }); end >= 0 {
		return entries[:end]
	}
	return entries
}

// BuildID returns the GNU build ID in hexadecimal, or "", and its offset in notes.
// align is the alignment of their segment or section.
func BuildID(notes []byte, align uint64) (id string, offset uint64) {
	const noteGNUBuildID, maxNotes, maxSize = 3, 64, 64
	if align != 8 {
		align = 4
	}
	c := cursor.Cursor{Data: notes}
	for n := 0; n < maxNotes && c.More(); n++ {
		ownerSize, size, kind := c.Fixed(4), c.Fixed(4), c.Fixed(4)
		owner := c.Bytes(ownerSize)
		c.Bytes(-uint64(c.Pos) % align)
		content := c.Bytes(size)
		if !c.Failed() && kind == noteGNUBuildID && string(owner) == "GNU\x00" && size <= maxSize {
			return hex.EncodeToString(content), uint64(c.Pos) - size
		}
		c.Bytes(-uint64(c.Pos) % align)
	}
	return "", 0
}

// MaxHashChain bounds a chain of a hash table, which in damaged memory may never end.
const MaxHashChain = 1 << 16

// GNUHash is a DT_GNU_HASH table: the loader's index of the symbols that a file exports.
type GNUHash struct {
	First int // the first symbol that is indexed

	word             func(index int) (uint32, bool)
	buckets, nBucket int // the index of the first bucket's word, and their number
}

// ParseGNUHash returns nil if there is no valid table. word reads the table's 32-bit words, from a
// file or from memory, and reports whether it could.
func ParseGNUHash(word func(index int) (uint32, bool)) *GNUHash {
	const headerWords = 4
	nBucket, _ := word(0)
	first, _ := word(1)
	bloomSize, _ := word(2)
	h := &GNUHash{First: int(first), word: word, buckets: headerWords + 2*int(bloomSize), nBucket: int(nBucket)}
	if _, ok := word(h.buckets + h.nBucket - 1); !ok || nBucket == 0 {
		return nil
	}
	return h
}

// chain yields the symbols of the chain that starts at a symbol, with their hashes.
func (h *GNUHash) chain(start int) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		for i := start; i > 0 && i >= h.First && i-start < MaxHashChain; i++ {
			hash, ok := h.word(h.buckets + h.nBucket + i - h.First)
			if !ok || !yield(i, hash) || hash&1 != 0 { // the low bit ends a chain
				return
			}
		}
	}
}

// Candidates yields the indexes of the symbols whose names have the same hash as name.
func (h *GNUHash) Candidates(name string) iter.Seq[int] {
	want := uint32(5381)
	for i := range len(name) {
		want = want*33 + uint32(name[i])
	}
	return func(yield func(int) bool) {
		start, _ := h.word(h.buckets + int(want)%h.nBucket)
		for symbol, hash := range h.chain(int(start)) {
			if hash|1 == want|1 && !yield(symbol) {
				return
			}
		}
	}
}

// SymbolCount returns the length of the symbol table, which ends with the last chain.
func (h *GNUHash) SymbolCount() int {
	count, last := h.First, 0
	for i := range h.nBucket {
		start, _ := h.word(h.buckets + i)
		last = max(last, int(start))
	}
	for symbol := range h.chain(last) {
		count = symbol + 1
	}
	return count
}
