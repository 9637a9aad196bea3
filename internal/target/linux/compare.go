package linux

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

// How much of each section is compared. Reading a live process brings its pages into memory.
const (
	maxComparedInCore = 64 << 20
	maxComparedLive   = 256 << 10
)

// mismatch says how a file differs from the one that was loaded, or returns nil.
func (m *module) mismatch(file *elffile.File) error {
	switch want := m.program.process.Arch(); {
	case file.Arch() != want:
		return fmt.Errorf("it is for %s, and the process is %s", file.Arch().Name, want.Name)
	case m.BuildID != "" && file.BuildID() == "":
		return fmt.Errorf("it has no build ID, and the process has %s", m.BuildID)
	case m.BuildID != "" && file.BuildID() != m.BuildID:
		return fmt.Errorf("its build ID is %s, and the process has %s", file.BuildID(), m.BuildID)
	case m.BuildID != "":
		if err := m.rewriteMismatch(file); err != nil {
			return fmt.Errorf("it has the same build ID, which a tool such as BOLT can leave, but %w", err)
		}
		return nil
	}
	if err := m.buildMismatch(file); err != nil {
		return fmt.Errorf("there is no build ID to compare, and %w", err)
	}
	return nil
}

// rewriteMismatch tells apart the files that were made from one link. BOLT flips one bit of the
// build ID, so all its results share an ID. strip and patchelf move nothing that is compared here.
func (m *module) rewriteMismatch(file *elffile.File) error {
	frames, _ := file.Segment(elf.PT_GNU_EH_FRAME)
	loadedFrames, hasFrames := m.image.Segment(elf.PT_GNU_EH_FRAME)
	switch {
	case m.header != nil && m.header.Entry != file.Entry():
		return errors.New("its entry point is not the process's")
	case file.DebugOnly():
		return nil
	case m.memoryHeaders == nil: // a tool has moved them, and may have left the ID as it was
		return m.buildMismatch(file)
	case hasFrames && frames.Filesz != 0 && loadedFrames.Filesz != 0 && frames.Vaddr != loadedFrames.Vaddr:
		return errors.New("its program headers are not the process's")
	case file.IsFromBOLT():
		return m.contentMismatch(file)
	}
	return nil
}

// buildMismatch compares all that the target shows of a file with no build ID.
func (m *module) buildMismatch(file *elffile.File) error {
	switch {
	case m.memoryHeaders != nil && !slices.Equal(file.Segments(), m.memoryHeaders),
		m.header != nil && m.header.HeaderCount != len(file.Segments()):
		return errors.New("its program headers are not the process's")
	case m.header != nil && m.header.Entry != file.Entry():
		return errors.New("its entry point is not the process's")
	case m.memoryHeaders == nil && (!m.hasLayoutOf(file) || !m.hasEndOf(file)), !m.hasDynamicSectionOf(file):
		return errors.New("its layout is not the process's")
	}
	return m.contentMismatch(file)
}

// biasFor returns where a file would have been loaded, if it is this module's.
func (m *module) biasFor(file *elffile.File) uint64 {
	if m.memoryHeaders == nil && m == m.program.started {
		return m.program.auxv[atEntry] - file.Entry()
	}
	return m.Bias
}

// hasLayoutOf compares a file with what the kernel or the loader noted of it.
func (m *module) hasLayoutOf(file *elffile.File) bool {
	bias := m.biasFor(file)
	if m != m.program.started {
		dynamic, _ := file.Segment(elf.PT_DYNAMIC)
		return bias+dynamic.Vaddr == m.link.Dynamic
	}
	if table, ok := file.Segment(elf.PT_PHDR); ok && bias != 0 && bias+table.Vaddr != m.program.auxv[atProgramHeaders] {
		return false
	}
	return bias%loaded.PageSize == 0 && (bias == 0 || file.Type() == elf.ET_DYN) &&
		uint64(len(file.Segments())) == m.program.auxv[atProgramHeaderCount]
}

// hasEndOf compares the size of a last segment that holds code, as BOLT's does, with its mapping in a core.
func (m *module) hasEndOf(file *elffile.File) bool {
	var last elf.ProgHeader
	for _, h := range file.Segments() {
		if h.Type == elf.PT_LOAD && h.Vaddr >= last.Vaddr {
			last = h
		}
	}
	if last.Flags&elf.PF_X == 0 || last.Filesz == 0 || m.mapping.Path == "" {
		return true
	}
	mappings, _ := m.program.process.Mappings() // a core's cannot fail
	end := m.biasFor(file) + last.Vaddr + last.Filesz
	mapping := addressSpace(mappings).at(end - 1)
	onHugePages := mapping.Exec && mapping.Path != m.mapping.Path
	return onHugePages || mapping.Path == m.mapping.Path && mapping.End-end < max(m.program.auxv[atPageSize], loaded.PageSize)
}

// hasDynamicSectionOf compares the sizes and addresses of many tables at once. It
// reports true if memory does not hold the section.
func (m *module) hasDynamicSectionOf(file *elffile.File) bool {
	bias := m.biasFor(file)
	image := loaded.Image{Memory: m.program.process, Bias: bias, Headers: file.Segments()}
	entries, err := image.DynamicEntries()
	return err != nil || slices.EqualFunc(entries, file.Dynamic(), func(got, want elf.Dyn64) bool {
		return got.Tag == want.Tag && (got.Val == want.Val || got.Val == want.Val+bias || elf.DynTag(got.Tag) == elf.DT_DEBUG)
	})
}

// contentMismatch compares the parts of a file that do not change with what the target holds of them.
func (m *module) contentMismatch(file *elffile.File) error {
	p := m.program
	var mappings addressSpace
	if !p.live {
		var err error
		if mappings, err = p.process.Mappings(); err != nil {
			return err
		}
	}
	// The C library and its loader change their own relro data before they protect it.
	_, hasInterpreter := file.Segment(elf.PT_INTERP)
	holdsCLibrary := hasInterpreter != m.executable || m == p.loader
	comparison := loaded.Comparison{Memory: p.process, File: file, Bias: m.biasFor(file), CodePointersOnly: holdsCLibrary}
	var patched error
	for _, part := range loaded.ConstantParts(file) {
		for _, held := range m.heldRanges(mappings, comparison.Bias+part.Addr, uint64(len(part.Data))) {
			addr, differs := comparison.FirstDifference(part, held)
			if !differs {
				continue
			}
			err := fmt.Errorf("its %s differs from the process's at %#x", part.Kind, addr)
			if !part.Kind.IsReadOnly() || !m.mayBePatched(mappings, addr) {
				return err
			}
			patched = err
		}
	}
	if patched != nil && (!p.live || m.isLoaded()) { // or else the memory was the next library's
		p.options.Monitor.Warnf("%s may be the wrong file, unless the process has patched itself: %v", file.Path(), patched)
	}
	return nil
}

// heldRanges returns the parts of a range that the target holds, up to the limit for comparing.
func (m *module) heldRanges(mappings addressSpace, addr, size uint64) (held []backend.Region) {
	if m.program.live {
		return []backend.Region{{Start: addr, End: addr + min(size, maxComparedLive)}}
	}
	end := addr + min(size, maxComparedInCore)
	for _, mapping := range mappings.overlapping(addr, end) {
		if part := (backend.Region{Start: max(addr, mapping.Start), End: min(end, mapping.Start+mapping.Present)}); part.Start < part.End {
			held = append(held, part)
		}
	}
	return held
}

// mayBePatched reports whether the process itself may have changed the read-only bytes at addr.
// A core that leaves out most mapped files keeps the mappings that were written to.
func (m *module) mayBePatched(mappings addressSpace, addr uint64) bool {
	if m.program.live {
		return !m.mapping.Deleted
	}
	isPartial := func(mapping backend.Mapping) bool {
		return mapping.Path != "" && mapping.Read && mapping.Present < mapping.End-mapping.Start
	}
	mapping := mappings.at(addr)
	keptForHeader := mapping.Offset == 0 && (!mapping.Exec || mapping.Present <= loaded.PageSize)
	return !keptForHeader && !isPartial(mapping) && slices.ContainsFunc(mappings, isPartial)
}

// warnIfRebuilt covers the rebuilds that show in nothing but the code, which most cores leave out.
func (m *module) warnIfRebuilt(file *elffile.File) {
	written := m.program.options.Written
	if m.BuildID != "" || written.IsZero() {
		return
	}
	used, usedErr := os.Stat(file.Path())
	recorded, recordedErr := os.Stat(m.mapping.Path)
	if usedErr == nil && recordedErr == nil && os.SameFile(used, recorded) && used.ModTime().After(written) {
		m.program.options.Monitor.Warnf("%s was changed after the core was written, and no build ID confirms it: "+
			"if it was rebuilt, values may be wrong", file.Path())
	}
}
