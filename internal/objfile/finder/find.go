package finder

import (
	"cmp"
	"encoding/hex"
	"iter"
	"path/filepath"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// Want describes an executable or library that a target has loaded.
type Want struct {
	Path    string        // as the target knows it
	BuildID string        // in hexadecimal; empty if unknown
	Arch    *machine.Arch // nil for any
	// Handles are host paths that should open the very file, such as /proc/PID/exe. They come first.
	Handles []string
	// Dirs are more host directories to try, such as the core's and the executable's.
	Dirs []string
	// Mismatch, if set, says how a file with the right build ID, or with none to check, differs from the loaded one.
	Mismatch func(*elffile.File) error
	// NoDownload keeps the search on this machine, for a file that is not needed yet.
	NoDownload bool
}

// Check fails with fault.MissingFile if file is not the one that is wanted.
func (w Want) Check(file *elffile.File) error {
	if w.Arch != nil && file.Arch() != w.Arch {
		return fault.MissingFile.Errorf("%s is for %s, not %s", file.Path(), file.Arch().Name, w.Arch.Name)
	}
	if w.BuildID != "" && file.BuildID() != w.BuildID {
		return fault.MissingFile.Errorf("%s has build ID %s, not %s", file.Path(), cmp.Or(file.BuildID(), "(none)"), w.BuildID)
	}
	if w.Mismatch == nil {
		return nil
	}
	if err := w.Mismatch(file); err != nil {
		return fault.MissingFile.Errorf("%s is not the file that the process loaded: %w", file.Path(), err)
	}
	return nil
}

// Find returns the wanted file. If only its debug file is found, that is used instead:
// see elffile.File.DebugOnly. The error is fault.MissingFile, unless the user interrupts.
func (f *Finder) Find(want Want) (*elffile.File, error) {
	if _, err := hex.DecodeString(want.BuildID); err != nil {
		return nil, fault.MissingFile.Errorf("%q is not a build ID", want.BuildID)
	}
	s := search{check: want.Check, complete: func(file *elffile.File) bool { return !file.DebugOnly() }}
	for _, handle := range want.Handles {
		if s.tryHandle(f, handle, cmp.Or(want.Path, handle)) {
			break
		}
	}
	if want.Path != "" {
		s.tryAll(f, f.inRoots(want.Path))
	}
	certain := s.done || want.BuildID != ""
	s.tryAll(f, f.binaryPaths(want))
	if !want.NoDownload {
		s.tryServers(f, want.BuildID, executable)
		if s.file == nil {
			s.tryServers(f, want.BuildID, debugInfo)
		}
	}
	if s.file == nil || s.interruption != nil {
		return nil, s.failure(describe(cmp.Or(want.Path, "the file"), want.BuildID), "supply it with --sysroot or --debug-dir")
	}
	if !certain {
		f.options.Monitor.Warnf("using %s for %s by its name alone: no build ID confirms it", s.file.Path(), want.Path)
	}
	f.remember(s.file, &origin{targetPath: want.Path, hostPath: s.hostPath, dirs: want.Dirs})
	return s.file, nil
}

// binaryPaths yields where a binary, or a debug file to use instead, may be if not at its own path.
func (f *Finder) binaryPaths(want Want) iter.Seq[string] {
	var named []string
	if want.Path != "" {
		for _, dir := range f.options.DebugDirs {
			named = append(named, f.resolveIn(dir, want.Path))
		}
		named = append(named, inEach(f.options.DebugDirs, filepath.Base(want.Path))...)
		named = append(named, inEach(want.Dirs, filepath.Base(want.Path))...)
	}
	return concat(f.byBuildID(want.BuildID, ""), slices.Values(named), f.byBuildID(want.BuildID, ".debug"), f.inElfutilsCache(want.BuildID), f.indexed(want.BuildID))
}
