package linux

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elffile"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/target/backend"
)

const maxVDSOSize = 1 << 20

// open returns the module's file, which it looks for only once.
func (m *module) open() (*elffile.File, error) {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.file == nil && fault.CodeOf(m.fileErr) != fault.MissingFile { // an interrupted search starts again
		m.file, m.fileErr = m.find()
	}
	return m.file, m.fileErr
}

func (m *module) find() (*elffile.File, error) {
	options := m.program.options
	switch {
	case m.unmapped:
		return nil, transitionError{m.name()}
	case m.isVDSO():
		return m.readVDSO()
	case options.Executable != nil && m.mismatch(options.Executable) == nil:
		m.warnIfRebuilt(options.Executable)
		return options.Executable, nil
	}
	file, err := m.search()
	// Once a library has gone, its mapping and its memory lead to another's file, or to none.
	if (err != nil || m.BuildID == "") && m.program.live && !m.executable && !m.isLoaded() {
		return nil, transitionError{m.name()}
	}
	if err == nil {
		m.warnIfRebuilt(file)
	}
	return file, err
}

// search tries the file's real path, and then the name that the loader opened it by.
func (m *module) search() (*elffile.File, error) {
	p := m.program
	if pager, ok := p.process.(backend.Pager); ok && pager.Serves(m.mapping) {
		return m.searchCopy()
	}
	want := finder.Want{Path: cmp.Or(m.mapping.Path, m.Path), BuildID: m.BuildID, Arch: p.process.Arch(), Mismatch: m.mismatch}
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
	return file, err
}

// searchCopy avoids a file that the process itself serves, as reading it during a pause would never end.
func (m *module) searchCopy() (*elffile.File, error) {
	p := m.program
	if m.BuildID != "" {
		file, err := p.options.Finder.Find(finder.Want{BuildID: m.BuildID, Arch: p.process.Arch(), Mismatch: m.mismatch})
		if !errors.Is(err, fault.MissingFile) {
			return file, err
		}
	}
	return nil, fault.MissingFile.Errorf("the process may be serving %s itself through FUSE, so tlv does not open it: "+
		"put a copy under .build-id in a --debug-dir", m.name())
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
