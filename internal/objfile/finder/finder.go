// Package finder locates executables, libraries and the files that hold their debug
// information: on disk, under a sysroot, in unpacked packages, and on debuginfod servers.
// A file with another build ID or architecture is never used.
package finder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/elffile"
)

// Options says where to search. Every field may be left out.
type Options struct {
	Sysroot string // the target's "/"; the host's if empty
	// HostToo tries the target's paths on the host as well: a process may enter a chroot after it has loaded its files.
	HostToo    bool
	DebugDirs  []string
	Cache      *cache.Cache
	Monitor    *monitor.Monitor
	Debuginfod Debuginfod
}

// Finder opens files and owns them until Close. It is safe for concurrent use.
type Finder struct {
	options Options
	index   func() map[string][]string // build ID to host paths in the debug directories
	servers *debuginfod

	plainDirectories sync.Map // a set of host paths

	mu      sync.Mutex
	opened  map[fileKey][]openFile
	origins map[*elffile.File]*origin
}

// fileKey is equal for two paths to one file, and rarely for two different files.
type fileKey struct{ size, modified int64 }

type openFile struct {
	info fs.FileInfo
	file *elffile.File
}

// origin says where a file came from, which is where the search for its debug files starts.
type origin struct {
	targetPath string   // as the target knows it; empty for a download
	hostPath   string   // empty for a download
	dirs       []string // the caller's extra directories

	debugSearch sync.Once
	debug       search // how the search for a debug file on disk ended
}

// New returns a Finder. It touches no file.
func New(options Options) *Finder {
	f := &Finder{options: options, opened: map[fileKey][]openFile{}, origins: map[*elffile.File]*origin{}}
	f.index = sync.OnceValue(f.indexDebugDirs)
	f.servers = newDebuginfod(options.Debuginfod, f.fileOptions(""))
	return f
}

func (f *Finder) fileOptions(name string) elffile.Options {
	return elffile.Options{Name: name, Cache: f.options.Cache, Monitor: f.options.Monitor, Locator: locator{f}}
}

// Open opens a file that the user names.
func (f *Finder) Open(hostPath string) (*elffile.File, error) {
	file, err := f.open(hostPath, hostPath)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(hostPath); err == nil {
		hostPath = resolved
	}
	f.remember(file, &origin{targetPath: f.targetPathOf(hostPath), hostPath: hostPath})
	return file, nil
}

// FromBytes opens an image from the target's memory, such as the vDSO.
func (f *Finder) FromBytes(name string, data []byte) (*elffile.File, error) {
	file, err := elffile.FromBytes(name, data, f.fileOptions(name))
	if err == nil {
		f.remember(file, &origin{})
	}
	return file, err
}

// targetPathOf guesses the path by which the target knows a file on the host.
func (f *Finder) targetPathOf(hostPath string) string {
	path, _ := filepath.Abs(hostPath)
	root, _ := filepath.Abs(f.options.Sysroot)
	if inside, ok := strings.CutPrefix(path, root+"/"); ok && f.options.Sysroot != "" {
		return "/" + inside
	}
	return path
}

// open opens a file once, by whatever path it is reached.
func (f *Finder) open(hostPath, name string) (*elffile.File, error) {
	info, err := os.Stat(hostPath)
	if err != nil {
		return nil, elffile.CannotOpen(name, err)
	}
	key := fileKey{info.Size(), info.ModTime().UnixNano()}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, known := range f.opened[key] {
		if os.SameFile(known.info, info) {
			return known.file, nil
		}
	}
	file, err := elffile.Open(hostPath, f.fileOptions(name))
	if err == nil {
		f.opened[key] = append(f.opened[key], openFile{info, file})
	}
	return file, err
}

// remember records a file's first origin, and returns that.
func (f *Finder) remember(file *elffile.File, from *origin) *origin {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.origins[file] == nil {
		f.origins[file] = from
	}
	return f.origins[file]
}

func (f *Finder) originOf(file *elffile.File) *origin { return f.remember(file, &origin{}) }

// Close closes every file that the Finder has opened, which also saves to the cache
// whatever they have inflated.
func (f *Finder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var err error
	for _, known := range f.opened {
		for _, open := range known {
			err = errors.Join(err, open.file.Close())
		}
	}
	for file := range f.origins { // those in memory too; closing twice does no harm
		err = errors.Join(err, file.Close())
	}
	clear(f.opened)
	clear(f.origins)
	return errors.Join(err, f.servers.close())
}
