// Package core reads and writes the ELF core files of aarch64 and x86-64 Linux processes,
// on any host. Opening a core reads its headers and notes; memory is read on demand.
package core

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"syscall"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/objfile/elfparse"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core/unpack"
)

// Why a file does not open as a core, for [errors.Is].
var (
	ErrNotELF = errors.New("not an ELF file")
	// ErrNotCore suggests that the executable and the core were given in the wrong order.
	ErrNotCore = errors.New("an executable or library, not a core file")
)

// File is an open core. It is safe for concurrent use.
type File struct {
	path    string
	monitor *monitor.Monitor
	closer  io.Closer
	pages   *pageCache

	arch     *machine.Arch
	notes    *notes
	segments []segment
	mappings []backend.Mapping
	// size is the length of the file, and unknownSize for a compressed one.
	size     uint64
	declared uint64 // the length that the headers declare
}

var _ backend.Linux = (*File)(nil)

const unknownSize = math.MaxUint64

// Open opens a core, which may be compressed with zstd, gzip, xz or lz4.
func Open(path string, m *monitor.Monitor) (*File, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, monitor: m, closer: file, size: size}
	if err := f.loadFile(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, nil
}

// Is reports whether path holds a core, compressed or not. It reads only the ELF header.
func Is(path string) bool {
	file, _, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [identifyingBytes]byte
	if unpack.Peek(file, start[:]) != nil {
		return false
	}
	header, isELF := elfparse.Header(start[:])
	return isELF && elf.Type(header.Type) == elf.ET_CORE
}

func openRegular(path string) (*os.File, uint64, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, fault.MissingFile.Errorf("cannot open the core: %w", err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fault.Unsupported.Errorf("%s is a directory, not a core file", path)
	case !info.Mode().IsRegular():
		err = fault.Unsupported.Errorf("%s is a pipe or device: save the core to a file first", path)
	default:
		return file, uint64(info.Size()), nil
	}
	return nil, 0, errors.Join(err, file.Close())
}

func (f *File) loadFile(file *os.File) error {
	if !unpack.Compressed(file) {
		return f.load(file)
	}
	unpacked, err := unpack.Open(file, f.monitor)
	if err != nil {
		return err
	}
	f.closer, f.size = unpacked, unknownSize
	return f.load(unpacked)
}

func (f *File) load(source io.ReaderAt) error {
	layout, err := readLayout(source)
	if err != nil {
		return err
	}
	if unpacked, ok := source.(*unpack.File); ok {
		unpacked.Expect(layout.size, layout.trailer())
	}
	f.notes, err = readNotes(source, layout)
	if err != nil {
		return err
	}
	f.pages = &pageCache{source: source}
	f.arch, f.segments, f.declared = layout.arch, layout.loads, layout.size
	f.mappings = mergeMappings(f.segments, f.notes.files, f.size)
	if f.size < f.declared {
		f.warnTruncated()
	}
	return nil
}

func (f *File) warnTruncated() {
	extent := "it ends before"
	if f.size != unknownSize {
		extent = fmt.Sprintf("it has %d of", f.size)
	}
	f.monitor.Warnf("%s is truncated: %s the %d bytes that its headers describe, so some memory cannot be read",
		f.path, extent, f.declared)
}

// Close releases the file, and the unpacked copy of a compressed one.
func (f *File) Close() error { return f.closer.Close() }

// Arch returns the architecture of the process.
func (f *File) Arch() *machine.Arch { return f.arch }

// PID returns the id that the process had.
func (f *File) PID() int { return f.notes.pid }

// CommandLine returns the arguments joined by spaces. A core keeps at most 79 bytes of them.
func (f *File) CommandLine() string { return f.notes.commandLine }

// FaultAddress returns the address whose use crashed the process, if the core records one.
func (f *File) FaultAddress() (uint64, bool) { return f.notes.first.SignalInfo.Address() }

// Epoch never changes, since a core's memory does not.
func (f *File) Epoch() uint64 { return 0 }

// Auxv returns the auxiliary vector, by AT_ number.
func (f *File) Auxv() (map[uint64]uint64, error) {
	if len(f.notes.auxv) == 0 {
		return nil, fault.Unreadable.Errorf("%s has no auxiliary vector (NT_AUXV), which locates the executable", f.path)
	}
	return maps.Clone(f.notes.auxv), nil
}

// Mappings lists the address space in ascending order. In a compressed core, Present
// counts what the headers declare, since a truncation shows only when a read meets it.
func (f *File) Mappings() ([]backend.Mapping, error) { return slices.Clone(f.mappings), nil }

// Threads lists the main thread first, and the others by id.
func (f *File) Threads() ([]backend.Thread, error) {
	threads := make([]backend.Thread, 0, len(f.notes.threads))
	for _, t := range f.notes.threads {
		listed := t.Thread
		if t.innerID != t.ID {
			listed.InnerID = t.innerID
		}
		threads = append(threads, listed)
	}
	rank := func(t backend.Thread) int {
		if t.ID == f.notes.pid {
			return math.MinInt
		}
		return t.ID
	}
	slices.SortFunc(threads, func(a, b backend.Thread) int { return cmp.Compare(rank(a), rank(b)) })
	return threads, nil
}

// Registers returns a thread's registers.
func (f *File) Registers(tid int) (*machine.Registers, error) {
	t, err := f.thread(tid)
	if err != nil {
		return nil, err
	}
	registers := t.registers
	registers.Words = slices.Clone(registers.Words)
	return &registers, nil
}

// PointerRegister returns a thread's TPIDR_EL0 or fs_base, or 0 if the core lacks it.
func (f *File) PointerRegister(tid int) (uint64, error) {
	t, err := f.thread(tid)
	if err != nil {
		return 0, err
	}
	return t.pointer, nil
}

// InnerID returns a thread's id in its own PID namespace. The kernel records just that id;
// tlv's own dumps record both.
func (f *File) InnerID(tid int) int {
	if t, ok := f.notes.threads[tid]; ok {
		return t.innerID
	}
	return tid
}

func (f *File) thread(tid int) (*thread, error) {
	t, ok := f.notes.threads[tid]
	if !ok {
		return nil, fault.Failed.Errorf("the core has no thread %d", tid)
	}
	return t, nil
}
