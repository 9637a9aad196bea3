package cache

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
)

// An entry's file holds the data, then a CRC-32C for each chunk of it, then a footer: the
// data's size, and a CRC-32C of that size and the file's name, which has the version and key.
const (
	formatVersion = "v3"
	chunkSize     = 64 << 10
	sumSize       = 4
	footerSize    = 8 + sumSize
)

// maxResident is how much of an entry is verified before its pages are given back. A reader
// that asks for a unit of megabytes seldom looks at more than a few pages of it.
const maxResident = 512 << 10

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func chunksIn(size uint64) uint64 { return (size + chunkSize - 1) / chunkSize }

func fileSizeFor(size uint64) uint64 { return size + chunksIn(size)*sumSize + footerSize }

func footer(path string, size uint64) []byte {
	data := binary.LittleEndian.AppendUint64(nil, size)
	return binary.LittleEndian.AppendUint32(data, checksum(checksum(0, data), []byte(filepath.Base(path))))
}

// Entry is stored data, as an object.Section. Each chunk is verified when it is first read,
// so a run touches only what it needs. A read that meets damage fails and removes the entry.
type Entry struct {
	path     string
	mapping  []byte
	data     object.Bytes
	sums     []byte
	verified []atomic.Bool // by chunk
	touched  atomic.Uint64 // how many chunks have been verified
	remove   sync.Once     // only once: a valid entry may replace it
}

// openEntry returns nil unless path is a whole entry that this user wrote.
func openEntry(path string) *Entry {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || int(stat.Uid) != os.Geteuid() {
		return nil
	}
	mapping, err := unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	entry := parseEntry(path, mapping)
	if entry == nil {
		_ = unix.Munmap(mapping)
		_ = os.Remove(path)
		return nil
	}
	now := time.Now()
	_ = os.Chtimes(path, now, now) // for eviction; a read-only cache evicts nothing
	return entry
}

func parseEntry(path string, file []byte) *Entry {
	if len(file) < footerSize {
		return nil
	}
	tail := file[len(file)-footerSize:]
	size := binary.LittleEndian.Uint64(tail)
	if size > uint64(len(file)) || fileSizeFor(size) != uint64(len(file)) || !bytes.Equal(tail, footer(path, size)) {
		return nil
	}
	return &Entry{path: path, mapping: file, data: file[:size], sums: file[size:], verified: make([]atomic.Bool, chunksIn(size))}
}

// Size implements object.Section.
func (e *Entry) Size() uint64 { return e.data.Size() }

// Slice implements object.Section.
func (e *Entry) Slice(off, n uint64) ([]byte, error) {
	data, err := e.data.Slice(off, n)
	if err != nil || n == 0 {
		return data, err
	}
	for chunk := off / chunkSize; chunk*chunkSize < off+n; chunk++ {
		if !e.verified[chunk].Load() {
			if err := e.verify(chunk); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

// CString implements object.Section.
func (e *Entry) CString(off uint64) ([]byte, error) {
	text, err := e.data.CString(off)
	length := uint64(len(text)) + 1
	if err != nil {
		length = e.Size() - min(off, e.Size()) // damage may have taken the NUL
	}
	if _, damage := e.Slice(off, length); damage != nil {
		return nil, damage
	}
	return text, err
}

// Release implements object.Section.
func (e *Entry) Release(off, n uint64) { ReleasePages(e.data, off, n) }

func (e *Entry) verify(chunk uint64) error {
	data := e.data[chunk*chunkSize : min((chunk+1)*chunkSize, e.Size())]
	if checksum(0, data) != binary.LittleEndian.Uint32(e.sums[chunk*sumSize:]) {
		e.remove.Do(func() { _ = os.Remove(e.path) }) // if it stays, the next run finds the damage again
		return fault.Unreadable.Errorf("the cache entry %s is damaged and has been dropped: try again", e.path)
	}
	e.verified[chunk].Store(true)
	if e.touched.Add(1)%(maxResident/chunkSize) == 0 {
		e.Release(0, e.Size())
	}
	return nil
}

// ReleasePages takes a range of data out of this process's resident memory. data must be
// part of a file's mapping, so that the kernel brings the pages back when they are next read.
func ReleasePages(data []byte, off, n uint64) {
	if off >= uint64(len(data)) {
		return
	}
	// A fault maps a whole block, and a C library has thousands of small units. The last range in a block releases it.
	const block = 64 << 10
	end := off + min(n, uint64(len(data))-off)
	if off/block == end/block && end < uint64(len(data)) {
		return
	}
	data = data[off-off%block : end]
	start := unsafe.Pointer(&data[0])
	intoPage := int(uintptr(start) % uintptr(os.Getpagesize()))
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Add(start, -intoPage)), intoPage+len(data)), unix.MADV_DONTNEED) // only a hint
}
