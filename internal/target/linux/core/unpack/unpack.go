// Package unpack gives random access to a compressed core. It decompresses only as far as
// reads reach, into a sparse file that has no name and so vanishes with the process.
package unpack

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/linux/core/sparse"
)

const (
	chunkSize = 256 << 10
	// maxSize is below the largest file that ext4 can hold.
	maxSize = 8 << 40
)

// File is the unpacked contents of a compressed file. It is safe for concurrent use.
type File struct {
	packed  *os.File
	format  string
	monitor *monitor.Monitor
	folder  string // where the copy is
	copy    storage

	mu              sync.Mutex
	stream          io.Reader
	expected, limit int64
	size            int64 // how much the copy holds
	buffer          []byte
	pending         []byte // unpacked, but not yet in the copy
	ended           bool
	failure         error
}

type storage interface {
	io.ReaderAt
	io.WriterAt
	io.Seeker
	io.Closer
}

// Open starts to unpack a file that is [Compressed]. On success, the result owns packed.
func Open(packed *os.File, m *monitor.Monitor) (*File, error) {
	format, ok := detect(packed)
	if !ok {
		return nil, fault.Unsupported.Errorf("not compressed with zstd, gzip, xz or lz4")
	}
	// The cache folder comes first because /tmp is often held in memory.
	unpacked, err := createInCache()
	if err != nil {
		unpacked, err = createNameless(os.TempDir())
	}
	if err != nil {
		return nil, fault.Failed.Errorf("nowhere to unpack the core; set XDG_CACHE_HOME to a writable folder: %w", err)
	}
	f := &File{
		packed: packed, format: format.name, monitor: m, folder: filepath.Dir(unpacked.Name()), copy: unpacked,
		expected: math.MaxInt64, limit: maxSize, buffer: make([]byte, chunkSize),
	}
	f.stream, err = format.open(packed)
	if err != nil {
		f.end(err)
	}
	return f, nil
}

func createInCache() (*os.File, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(cache, "tlv")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	return createNameless(folder)
}

func createNameless(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, "unpacked-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Expect says how long the contents should be, and how much more may follow. A read that
// reaches that length also checks the stream's checksum, and refuses a stream that goes on.
func (f *File) Expect(size, trailer uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expected, f.limit = int64(size), int64(min(size+trailer, maxSize))
}

// Close closes the compressed file and frees the copy.
func (f *File) Close() error { return errors.Join(f.packed.Close(), f.copy.Close()) }

// ReadAt reads unpacked bytes. A truncated stream simply ends early, with io.EOF. After an
// interruption or a full disk, the next call carries on from where this one stopped.
func (f *File) ReadAt(buf []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset > maxSize {
		return 0, fault.Unsupported.Errorf("tlv unpacks at most %d TiB of a core; unpack it with %s", maxSize>>40, f.format)
	}
	if err := f.unpackTo(offset + int64(len(buf))); err != nil {
		return 0, err
	}
	held := buf[:max(0, min(int64(len(buf)), f.size-offset))]
	n, err := f.copy.ReadAt(held, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, err
	}
	clear(held[n:]) // trailing zeros were never written
	if len(held) < len(buf) {
		return len(held), io.EOF
	}
	return len(buf), nil
}

// Data is sparse.Data for the unpacked contents. What a truncated stream lacks counts as data, so that reading it fails.
func (f *File) Data(start, end int64) ([]sparse.Range, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.unpackTo(min(end, maxSize)); err != nil {
		return nil, err
	}
	ranges := sparse.Data(f.copy, start, min(end, f.size))
	if f.size < end {
		ranges = append(ranges, sparse.Range{Start: max(start, f.size), End: end})
	}
	return ranges, nil
}

func (f *File) unpackTo(goal int64) error {
	if goal >= f.expected {
		goal = f.limit + 1
	}
	more := func() bool { return f.failure == nil && f.size < goal && (!f.ended || len(f.pending) > 0) }
	if !more() {
		return f.failure
	}
	defer f.monitor.EndProgress()
	for start := f.size; more(); {
		if err := f.monitor.Progress("unpacking the core", uint64(f.size-start), uint64(goal-start)); err != nil {
			return err
		}
		if err := f.unpackChunk(); err != nil {
			return err
		}
	}
	return f.failure
}

func (f *File) unpackChunk() error {
	if len(f.pending) == 0 {
		n, err := io.ReadFull(f.stream, f.buffer)
		f.pending = f.buffer[:n]
		if err != nil {
			f.end(err)
		}
	}
	if err := sparse.WriteAt(f.copy, f.pending, f.size); err != nil {
		return fault.Failed.Errorf("cannot unpack the core in %s; free some space there, or set XDG_CACHE_HOME to another disk: %w", f.folder, err)
	}
	f.size, f.pending = f.size+int64(len(f.pending)), nil
	if f.size > f.limit {
		f.failure = fault.Unsupported.Errorf("the %s stream unpacks to more than the %d bytes that the core's headers allow", f.format, f.limit)
	}
	return nil
}

// end records why the decoder stopped. Damage fails every read, also of earlier bytes,
// since a decoder notices it only some way after the first wrong one.
func (f *File) end(cause error) {
	f.ended = true
	switch {
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
	case errors.Is(cause, errWindow), errors.Is(cause, zstd.ErrWindowSizeExceeded), errors.Is(cause, zstd.ErrDecoderSizeExceeded):
		f.failure = fault.Unsupported.Errorf("unpack the core with %s first: %w", f.format, errWindow)
	default:
		f.failure = fault.Unreadable.Errorf("the %s stream is damaged, so none of it can be trusted: %w", f.format, cause)
	}
}
