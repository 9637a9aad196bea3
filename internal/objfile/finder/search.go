package finder

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// maxReasons is how many rejected files an error names.
const maxReasons = 3

// search tries one candidate after another, until one passes the check and is complete.
// One that only passes is kept as a fallback.
type search struct {
	check    func(*elffile.File) error
	complete func(*elffile.File) bool // nil if every file that passes is

	file         *elffile.File
	hostPath     string
	done         bool
	reasons      []string // why files that exist were not used
	interruption error
}

// errUseless rejects a file without mentioning it in the error.
var errUseless = errors.New("of no use")

func (s *search) try(f *Finder, hostPath, name string) (done bool) {
	if !s.done && hostPath != "" {
		file, err := f.open(hostPath, name)
		s.consider(file, hostPath, err)
	}
	return s.done
}

// tryHandle holds on to what a handle leads to, since that changes when one library takes another's place.
func (s *search) tryHandle(f *Finder, handle, name string) (done bool) {
	held, err := os.OpenFile(handle, unix.O_PATH, 0)
	if err != nil {
		s.consider(nil, handle, elffile.CannotOpen(name, err))
		return s.done
	}
	defer func() { _ = held.Close() }()
	path := fmt.Sprintf("/proc/self/fd/%d", held.Fd())
	if now, err := os.Readlink(path); err == nil && filepath.Base(strings.TrimSuffix(now, " (deleted)")) != filepath.Base(name) && isLink(handle) {
		name = now // the file keeps its name for the module that it does belong to
	}
	file, err := f.open(path, name)
	s.consider(file, handle, err)
	return s.done
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func (s *search) tryAll(f *Finder, hostPaths iter.Seq[string]) {
	if s.done {
		return
	}
	for path := range hostPaths {
		if s.try(f, path, path) {
			return
		}
	}
}

func (s *search) tryServers(f *Finder, buildID string, kind artifact) {
	if s.done || s.interruption != nil {
		return
	}
	file, err := f.servers.fetch(buildID, kind)
	if fault.CodeOf(err) == fault.Interrupted {
		s.interruption = err
		return
	}
	s.consider(file, "", err)
}

func (s *search) consider(file *elffile.File, hostPath string, err error) {
	if err == nil {
		err = s.check(file)
	}
	switch {
	case err == nil:
		s.done = s.complete == nil || s.complete(file)
		if s.done || s.file == nil {
			s.file, s.hostPath = file, hostPath
		}
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, errUseless):
	case len(s.reasons) < maxReasons && !slices.Contains(s.reasons, err.Error()):
		s.reasons = append(slices.Clip(s.reasons), err.Error()) // a search may be a copy of another
	}
}

// failure explains a search that found nothing.
func (s *search) failure(what, advice string) error {
	if s.interruption != nil {
		return s.interruption
	}
	return fault.MissingFile.Errorf("cannot find %s: %s", what, strings.Join(append(slices.Clip(s.reasons), advice), "; "))
}

func describe(name, buildID string) string {
	if buildID == "" {
		return name
	}
	return name + " with build ID " + buildID
}

func concat(sequences ...iter.Seq[string]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, sequence := range sequences {
			for path := range sequence {
				if !yield(path) {
					return
				}
			}
		}
	}
}
