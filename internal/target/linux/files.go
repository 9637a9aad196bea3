package linux

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/loaded"
)

const maxVDSOSize = 1 << 20

// open returns the module's file, which it looks for only once.
func (m *module) open() (*elffile.File, error) {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.file == nil && !errors.Is(m.fileErr, fault.MissingFile) { // an interrupted search starts again
		m.file, m.fileErr = m.find()
	}
	return m.file, m.fileErr
}

func (m *module) find() (*elffile.File, error) {
	options := m.program.options
	switch {
	case m.isVDSO():
		return m.readVDSO()
	case options.Executable != nil && m.mismatch(options.Executable) == nil:
		return options.Executable, nil
	}
	return m.search()
}

// search tries the file's real path, and then the name that the loader opened it by.
func (m *module) search() (*elffile.File, error) {
	p := m.program
	want := finder.Want{Path: cmp.Or(m.mapping.Path, m.Path), BuildID: m.BuildID, Arch: p.process.Arch()}
	if handle := executableOf(p.process); handle != "" && m == p.started {
		want.Handles = append(want.Handles, handle)
	}
	if m.mapping.Handle != "" {
		want.Handles = append(want.Handles, m.mapping.Handle)
	}
	if named := p.options.Executable; named != nil {
		want.Dirs = []string{filepath.Dir(named.Path())}
	}
	if want.Path == "" && want.BuildID == "" {
		return nil, fault.MissingFile.Errorf("the core does not say which program it is of: name the executable")
	}
	file, err := p.options.Finder.Find(want)
	if errors.Is(err, fault.MissingFile) && m.Path != want.Path {
		want.Path, want.NoDownload = m.Path, true
		if other, otherErr := p.options.Finder.Find(want); otherErr == nil {
			file, err = other, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if err := m.mismatch(file); err != nil {
		return nil, fault.MissingFile.Errorf("%s is not the file that the process loaded: %w", file.Path(), err)
	}
	return file, nil
}

// executableOf returns a path that opens a live process's program, or "".
func executableOf(process backend.Linux) string {
	if live, ok := process.(interface{ Executable() string }); ok {
		return live.Executable()
	}
	return ""
}

func (m *module) readVDSO() (*elffile.File, error) {
	data := make([]byte, min(m.mapping.End-m.Start, maxVDSOSize))
	if err := m.program.process.ReadMemory(m.Start, data); err != nil {
		return nil, fault.MissingFile.Errorf("the vDSO has no file, and its memory is not at hand: %w", err)
	}
	return m.program.options.Finder.FromBytes(m.Path, data)
}

// checkNamedExecutable accepts the program, or the loader that it was started through.
func (p *program) checkNamedExecutable() error {
	file := p.options.Executable
	err := p.modules[0].mismatch(file)
	if err == nil || p.started.mismatch(file) == nil {
		return nil
	}
	return fault.MissingFile.Errorf("%s is not the program that this process ran (%s): %w", file.Path(), p.modules[0].name(), err)
}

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
		return nil
	case m.memoryHeaders != nil && !slices.Equal(file.Segments(), m.memoryHeaders):
		return errors.New("there is no build ID to compare, and its program headers are not the process's")
	case m.memoryHeaders == nil && !m.hasLayoutOf(file), !m.hasDynamicSectionOf(file):
		return errors.New("there is no build ID to compare, and its layout is not the process's")
	}
	return nil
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
	return bias%loaded.PageSize == 0 && (bias == 0 || file.Type() == elf.ET_DYN) &&
		uint64(len(file.Segments())) == m.program.auxv[atProgramHeaderCount]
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
