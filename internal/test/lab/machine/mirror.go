package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The disk is a sparse file on the host. Each machine writes only to its own half.
const (
	hostHalf  = 0
	guestHalf = 32 << 30
	diskSize  = 2 * guestHalf
)

// mirror keeps chosen paths the same on both machines, sending only what has changed.
type mirror struct {
	disk   string
	half   int64
	shared map[string]Stamp // what both machines have
	buffer []byte
}

func newMirror(disk string, half int64) *mirror {
	return &mirror{disk: disk, half: half, shared: map[string]Stamp{}, buffer: make([]byte, 1<<20)}
}

// Parcel lists changes. The contents of its files are on the disk, until the next parcel.
type Parcel struct{ Entries []Entry }

// Entry is one file, folder or link that is new, changed or removed.
type Entry struct {
	Path string
	Stamp
	Removed bool
	Extents []Extent
}

// Stamp tells whether a file has changed.
type Stamp struct {
	Mode           fs.FileMode
	Size, Modified int64
	Link           string
}

// Extent is a part of a file that is not a hole. Cores are mostly holes.
type Extent struct{ InFile, OnDisk, Size int64 }

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func (m *mirror) pack(roots []string) (Parcel, error) {
	var parcel Parcel
	for _, root := range roots {
		entries, err := m.changes(root)
		if err != nil {
			return Parcel{}, err
		}
		parcel.Entries = append(parcel.Entries, entries...)
	}
	end := m.half
	return parcel, m.withDisk(func(disk *os.File) error {
		for i, entry := range parcel.Entries {
			if entry.Removed || !entry.Mode.IsRegular() {
				continue
			}
			if err := m.store(disk, &parcel.Entries[i], &end); err != nil {
				return err
			}
		}
		return nil
	})
}

// withDisk opens the disk anew for each parcel: closing it makes the guest's
// kernel write out and forget what it has cached of it.
func (m *mirror) withDisk(use func(*os.File) error) error {
	disk, err := os.OpenFile(m.disk, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return cmp.Or(use(disk), disk.Close())
}

// changes lists what differs under root from the last time, and records it as shared.
func (m *mirror) changes(root string) ([]Entry, error) {
	var entries []Entry
	present := map[string]bool{}
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return unlessMissing(err)
		}
		present[path] = true
		stamp, ok := stampOf(path, info)
		if old, known := m.shared[path]; ok && (!known || old != stamp) {
			m.shared[path] = stamp
			entries = append(entries, Entry{Path: path, Stamp: stamp})
		}
		return nil
	})
	for path := range m.shared {
		if within(path, root) && !present[path] {
			delete(m.shared, path)
			entries = append(entries, Entry{Path: path, Removed: true})
		}
	}
	return entries, err
}

// unlessMissing ignores the error for a file that a parallel test has just removed.
func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func stampOf(path string, info fs.FileInfo) (Stamp, bool) {
	stamp := Stamp{Mode: info.Mode()}
	if info.Mode().IsRegular() {
		stamp.Size, stamp.Modified = info.Size(), info.ModTime().UnixNano()
		return stamp, true
	}
	stamp.Link, _ = os.Readlink(path) // empty unless it is a link
	return stamp, info.IsDir() || stamp.Link != ""
}

// store copies a file's data to the disk at *end.
func (m *mirror) store(disk *os.File, entry *Entry, end *int64) error {
	file, err := os.Open(entry.Path)
	if err != nil {
		return unlessMissing(err)
	}
	defer file.Close()
	for offset := int64(0); ; {
		start, err := file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		}
		if offset, err = file.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		extent := Extent{InFile: start, OnDisk: *end, Size: offset - start}
		if err := m.copy(disk, extent.OnDisk, file, start, extent.Size); err != nil {
			return err
		}
		entry.Extents = append(entry.Extents, extent)
		*end += extent.Size
	}
}

func (m *mirror) copy(to *os.File, toOffset int64, from *os.File, fromOffset, size int64) error {
	_, err := io.CopyBuffer(io.NewOffsetWriter(to, toOffset), io.NewSectionReader(from, fromOffset, size), m.buffer)
	return err
}

func (m *mirror) unpack(parcel Parcel) error {
	return m.withDisk(func(disk *os.File) error {
		for _, entry := range parcel.Entries {
			if err := m.apply(disk, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *mirror) apply(disk *os.File, entry Entry) error {
	if entry.Removed {
		delete(m.shared, entry.Path)
		return os.RemoveAll(entry.Path)
	}
	m.shared[entry.Path] = entry.Stamp
	if entry.Mode.IsDir() {
		return cmp.Or(os.MkdirAll(entry.Path, 0o755), os.Chmod(entry.Path, entry.Mode))
	}
	// A running program cannot be overwritten, but it can be replaced.
	if err := cmp.Or(os.MkdirAll(filepath.Dir(entry.Path), 0o755), os.RemoveAll(entry.Path)); err != nil {
		return err
	}
	if entry.Link != "" {
		return os.Symlink(entry.Link, entry.Path)
	}
	file, err := os.Create(entry.Path)
	if err != nil {
		return err
	}
	for _, extent := range entry.Extents {
		err = cmp.Or(err, m.copy(file, extent.InFile, disk, extent.OnDisk, extent.Size))
	}
	modified := time.Unix(0, entry.Modified)
	return cmp.Or(err, file.Truncate(entry.Size), file.Chmod(entry.Mode), file.Close(), os.Chtimes(entry.Path, modified, modified))
}
