package loaded

import (
	"bytes"
	"debug/elf"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/target/backend"
)

// Header is what the first page of a file says without its program headers. BOLT and patchelf
// move those to the end of the file, which cores leave out.
type Header struct {
	Entry       uint64 // in the file
	HeaderCount int
	BuildID     string
}

// ReadHeader reads the page that starts with the ELF header at addr.
func ReadHeader(memory backend.Memory, addr uint64) (*Header, error) {
	page := make([]byte, PageSize)
	if err := memory.ReadMemory(addr, page); err != nil {
		return nil, err
	}
	raw, isELF := elfparse.Header(page)
	if !isELF || elf.Class(raw.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return nil, fault.Unreadable.Errorf("no ELF header at %#x", addr)
	}
	header := &Header{Entry: raw.Entry, HeaderCount: int(raw.Phnum)}
	const sizesLength, typeAndOwner = 8, "\x03\x00\x00\x00GNU\x00" // of a build ID's note
	if i := bytes.Index(page, []byte(typeAndOwner)); i >= elfparse.HeaderSize && i%4 == 0 {
		header.BuildID, _ = elfparse.BuildID(page[i-sizesLength:], 4)
	}
	return header, nil
}
