package finder

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tlv/tlv/internal/objfile/elffile"
)

const (
	systemDebugDir  = "/usr/lib/debug"
	maxSymlinks     = 40 // as in Linux
	maxPathLength   = 4096
	maxIndexedFiles = 200_000 // in each debug directory
)

// resolveIn returns the host path of what path names for a process whose "/" is root: absolute
// links and ".." stay inside. It returns "" for a loop of links. The root itself is left as it
// is, since /proc/PID/root reads as "/" yet leads elsewhere.
func (f *Finder) resolveIn(root, path string) string {
	if len(path) > maxPathLength {
		return ""
	}
	resolved, links := "/", 0
	for path != "" {
		var part string
		part, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, part)
		if next == resolved || part == ".." {
			resolved = next
			continue
		}
		target, err := f.readLink(filepath.Join(root, next), path != "")
		if errors.Is(err, fs.ErrNotExist) && !strings.Contains(path, "..") {
			return filepath.Join(root, next, path) // nothing below it can be a link
		}
		if err != nil {
			resolved = next
			continue
		}
		links++
		if links > maxSymlinks {
			return ""
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		path = target + "/" + path
	}
	return filepath.Join(root, resolved)
}

// readLink is os.Readlink. It remembers the directories that are no links, since every library's paths pass through the same few.
func (f *Finder) readLink(path string, isDirectory bool) (string, error) {
	if _, known := f.plainDirectories.Load(path); known {
		return "", syscall.EINVAL
	}
	target, err := os.Readlink(path)
	if isDirectory && errors.Is(err, syscall.EINVAL) {
		f.plainDirectories.Store(path, true)
	}
	return target, err
}

// InSysroot returns the host path of a path of the target's.
func (f *Finder) InSysroot(path string) string {
	if f.options.Sysroot == "" {
		return path
	}
	return f.resolveIn(f.options.Sysroot, path)
}

// inRoots yields the host paths that a path of the target's may stand for.
func (f *Finder) inRoots(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if yield(f.InSysroot(path)) && f.options.HostToo {
			yield(path)
		}
	}
}

func inEach(dirs []string, name string) []string {
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// inDebugTrees yields the possible paths of a path below /usr/lib/debug. A debug directory may
// be such a tree itself, or an unpacked package that contains one.
func (f *Finder) inDebugTrees(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for system := range f.inRoots(systemDebugDir + "/" + path) {
			if !yield(system) {
				return
			}
		}
		for _, dir := range f.options.DebugDirs {
			if !yield(f.resolveIn(dir, path)) || !yield(f.resolveIn(dir, systemDebugDir+"/"+path)) {
				return
			}
		}
	}
}

// byBuildID yields the .build-id links for an ID. The suffix is ".debug", or "" for the binary.
func (f *Finder) byBuildID(id, suffix string) iter.Seq[string] {
	if len(id) <= 2 {
		return concat()
	}
	return f.inDebugTrees(".build-id/" + id[:2] + "/" + id[2:] + suffix)
}

// inElfutilsCache yields what gdb and other clients of debuginfod have downloaded. An empty file there records a miss.
func (f *Finder) inElfutilsCache(id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		dir := f.options.Debuginfod.ElfutilsCache
		for _, kind := range []artifact{executable, debugInfo} {
			if dir == "" || id == "" {
				return
			}
			path := filepath.Join(dir, id, string(kind))
			if info, err := os.Stat(path); err == nil && info.Size() > 0 && !yield(path) {
				return
			}
		}
	}
}

// indexed yields the files with an ID, wherever they are in the debug directories.
// It comes last in a search, as it has to open every file there.
func (f *Finder) indexed(id string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if id == "" {
			return
		}
		for _, path := range f.index()[id] {
			if !yield(path) {
				return
			}
		}
	}
}

func (f *Finder) indexDebugDirs() map[string][]string {
	index := map[string][]string{}
	for _, dir := range f.options.DebugDirs {
		count := 0
		// The slash makes the walk enter a directory that is named by a link.
		_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
			count++
			if count > maxIndexedFiles {
				f.options.Monitor.Warnf("only the first %d files of %s are searched: name a smaller directory", maxIndexedFiles, dir)
				return filepath.SkipAll
			}
			if err != nil {
				f.options.Monitor.Warnf("cannot search a debug directory: %v", err)
			} else if id := idOf(path, entry); id != "" {
				index[id] = append(index[id], path)
			}
			return nil
		})
	}
	return index
}

// idOf returns the ID by which others ask for a file, or "".
func idOf(path string, entry fs.DirEntry) string {
	if entry.IsDir() {
		return ""
	}
	file, err := elffile.Open(path, elffile.Options{})
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	return file.SupplementID()
}
