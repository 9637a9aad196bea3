package linux

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// fileBackedCore is a core whose left-out pages come from files. It needs no lock, since a core's
// modules never change.
type fileBackedCore struct {
	backend.Linux
	program *program
}

func (c fileBackedCore) ReadMemory(addr uint64, buf []byte) error {
	if err := c.program.ReadMemory(addr, buf); err != nil {
		return err
	}
	return c.program.checkZeros(addr, buf)
}

// ReadMemory reads the process. What a core lacks comes from a file only if the build ID proves
// that it is the same, or if the core is of a kind that records no files and no IDs, as qemu-user's is.
func (p *program) ReadMemory(addr uint64, buf []byte) error {
	return p.readOrFill(addr, buf, func(addr uint64) *module {
		if m := p.moduleAt(addr); m != nil && (m.BuildID != "" || m.header == nil && m.mapping.Path == "") {
			return m
		}
		return nil
	})
}

// ReadMemory reads the module's own tables and code, for which any file that was accepted as
// its own will do. It never supplies a value that the user sees.
func (m *module) ReadMemory(addr uint64, buf []byte) error {
	return m.program.readOrFill(addr, buf, func(uint64) *module { return m })
}

func (p *program) readOrFill(addr uint64, buf []byte, source func(addr uint64) *module) error {
	if err := p.process.ReadMemory(addr, buf); err == nil || p.live {
		return err
	}
	for len(buf) > 0 {
		page := buf[:min(uint64(len(buf)), loaded.PageSize-addr%loaded.PageSize)]
		if err := p.process.ReadMemory(addr, page); err != nil {
			at := p.process.Arch().Untagged(addr)
			if err := source(at).fill(at, page, err); err != nil {
				return err
			}
		}
		addr, buf = addr+uint64(len(page)), buf[len(page):]
	}
	return nil
}

// fill reads constant bytes from the module's file. For any others, or with a nil module, it returns cause.
func (m *module) fill(addr uint64, buf []byte, cause error) error {
	if m == nil || !slices.ContainsFunc(m.image.Headers, func(h elf.ProgHeader) bool {
		offset := addr - m.Bias - h.Vaddr
		return h.Type == elf.PT_LOAD && h.Flags&elf.PF_W == 0 && offset < h.Filesz && uint64(len(buf)) <= h.Filesz-offset
	}) {
		return cause
	}
	file, err := m.open()
	switch {
	case errors.Is(err, fault.MissingFile):
		return fmt.Errorf("%w; %s", cause, err.Error()) // the code stays that of the read
	case err != nil:
		return err
	case file.DebugOnly() || hasTextRelocations(file) || file.ReadImage(addr-m.Bias, buf) != nil:
		return cause
	}
	return nil
}

func hasTextRelocations(file *elffile.File) bool {
	_, hasTag := file.DynamicValue(elf.DT_TEXTREL)
	flags, _ := file.DynamicValue(elf.DT_FLAGS)
	return hasTag || elf.DynFlag(flags)&elf.DF_TEXTREL != 0
}
