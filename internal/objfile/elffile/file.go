// Package elffile reads ELF executables, libraries, relocatable objects and debug files
// in place. Opening reads the headers alone; everything else is read on first use.
package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/object"
)

// Options configures a File. Every field may be left out.
type Options struct {
	Name    string // what Path returns, if not the path that is opened
	Cache   *cache.Cache
	Monitor *monitor.Monitor
	Locator Locator
}

// File is one ELF file. It is safe for concurrent use, and the bytes that it hands
// out are read-only and valid until Close.
type File struct {
	options  Options
	data     []byte
	disk     *os.File // nil if data is not a mapping of ours
	modified time.Time

	arch      *machine.Arch
	header    elf.Header64
	segments  []elf.ProgHeader
	sections  []Section
	buildID   string
	debugOnly bool

	dynamic    func() []elf.Dyn64
	tls        func() *object.TLS
	symtab     func() *table
	dynsym     func() *table
	miniSymtab func() *table
	store      func() *cache.Store

	search    sync.Mutex // held while the Locator looks for debugFile
	debugFile *File

	mu       sync.Mutex
	closed   bool
	contents map[string]object.Section // debug sections that were asked for
	closers  []func()
}

var _ object.File = (*File)(nil)

// Open maps the file at path.
func Open(path string, options Options) (*File, error) {
	options.Name = cmp.Or(options.Name, path)
	disk, info, err := openRegular(path, options.Name)
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(disk.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(fault.Unreadable.Errorf("cannot map %s: %w", options.Name, err), disk.Close())
	}
	f := &File{options: options, data: data, disk: disk, modified: info.ModTime()}
	if err := f.parse(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// openRegular looks before it opens, since opening a FIFO blocks and opening a device may act on it.
func openRegular(path, name string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, CannotOpen(name, err)
	case info.IsDir():
		return nil, nil, fault.Unsupported.Errorf("%s is a directory, not an ELF file", name)
	case info.Mode()&fs.ModeNamedPipe != 0:
		return nil, nil, fault.Unsupported.Errorf("%s is a FIFO, not an ELF file: save its contents to a file first", name)
	case !info.Mode().IsRegular():
		return nil, nil, fault.Unsupported.Errorf("%s is a device or socket, not an ELF file", name)
	case info.Size() == 0:
		return nil, nil, fault.Unsupported.Errorf("%s is not an ELF file: it is empty", name)
	}
	disk, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, CannotOpen(name, err)
	}
	info, err = disk.Stat()
	if err != nil { // the path may lead to another file by now
		return nil, nil, errors.Join(CannotOpen(name, err), disk.Close())
	}
	return disk, info, nil
}

// CannotOpen rewrites an error of package os for the file that the user knows as name.
func CannotOpen(name string, pathError error) error {
	return fault.MissingFile.Errorf("cannot open %s: %w", name, errors.Unwrap(pathError))
}

// FromBytes reads a file that is already in memory, such as the vDSO. Unlike Open, it
// accepts an image that ends before its section headers.
func FromBytes(name string, data []byte, options Options) (*File, error) {
	options.Name = name
	f := &File{options: options, data: data}
	if err := f.parse(); err != nil {
		return nil, err
	}
	return f, nil
}

// Close releases the file, but not those that its Locator found. It does not wait for
// sections that are being inflated: what is done so far goes to the cache.
func (f *File) Close() error {
	f.mu.Lock()
	closers, wasClosed := f.closers, f.closed
	f.closers, f.closed = nil, true
	f.mu.Unlock()
	for _, release := range slices.Backward(closers) { // sections use the store to the end
		release()
	}
	if wasClosed || f.disk == nil {
		return nil
	}
	return errors.Join(unix.Munmap(f.data), f.disk.Close())
}

// Release hints that the pages read so far will not be read again soon.
func (f *File) Release() {
	if f.disk != nil {
		cache.ReleasePages(f.data, 0, uint64(len(f.data)))
	}
}

// Path implements object.File.
func (f *File) Path() string { return f.options.Name }

// Arch implements object.File.
func (f *File) Arch() *machine.Arch { return f.arch }

// BuildID implements object.File.
func (f *File) BuildID() string { return f.buildID }

// Standardize implements object.File. A linker gives address 0 to the variables that it
// discards; in a position-independent file, that would be the ELF header.
func (f *File) Standardize(location []byte) ([]byte, error) {
	const addressZero = "\x03\x00\x00\x00\x00\x00\x00\x00\x00" // DW_OP_addr 0
	if f.Type() != elf.ET_REL && string(location) == addressZero {
		return nil, fault.OptimizedOut.Errorf("the linker discarded it")
	}
	return location, nil
}

// Type returns ET_EXEC, ET_DYN or ET_REL.
func (f *File) Type() elf.Type { return elf.Type(f.header.Type) }

// Entry returns the address of the entry point.
func (f *File) Entry() uint64 { return f.header.Entry }

// DebugOnly reports whether this is a separate debug file, which has the layout and the
// symbols of its program but none of its code, data, dynamic entries or relocations.
func (f *File) DebugOnly() bool { return f.debugOnly }

// Contents returns a reader of the whole file. Unlike the mapping, it leaves nothing
// resident, and it fails with an error if the file shrinks.
func (f *File) Contents() *io.SectionReader {
	if f.disk == nil {
		return io.NewSectionReader(bytes.NewReader(f.data), 0, int64(len(f.data)))
	}
	return io.NewSectionReader(f.disk, 0, int64(len(f.data)))
}
