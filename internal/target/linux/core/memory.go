package core

import (
	"debug/elf"
	"errors"
	"io"
	"math"
	"sort"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
)

// Why memory cannot be read, for [errors.Is]. Each comes with fault.Unreadable.
var (
	ErrUnmapped = errors.New("not mapped in the process")
	// ErrLeftOut means that the writer skipped the bytes, as it does for those that the
	// mapped file also holds.
	ErrLeftOut   = errors.New("mapped, but left out of the core")
	ErrTruncated = errors.New("cut off, because the core file is truncated")
)

// ReadMemory fills all of buf, or fails. It never makes up zeros.
func (f *File) ReadMemory(addr uint64, buf []byte) error {
	for len(buf) > 0 {
		at := f.arch.Untagged(addr) // errors keep the address as it was given
		i := sort.Search(len(f.segments), func(i int) bool { return f.segments[i].end > at })
		if i == len(f.segments) || at < f.segments[i].start || at-f.segments[i].start >= f.segments[i].fileSize {
			return unreadable(addr, f.whyAbsent(at))
		}
		s := f.segments[i]
		part := buf[:min(uint64(len(buf)), s.start+s.fileSize-at)]
		n, err := f.pages.ReadAt(part, int64(s.offset+at-s.start))
		if errors.Is(err, io.EOF) {
			f.warnTruncated()
			return unreadable(addr+uint64(n), ErrTruncated)
		}
		if err != nil {
			return fault.Unreadable.Errorf("cannot read address %#x from the core: %w", addr, err)
		}
		addr, buf = addr+uint64(n), buf[n:]
	}
	return nil
}

func unreadable(addr uint64, reason error) error {
	return fault.Unreadable.Errorf("address %#x is %w", addr, reason)
}

func (f *File) whyAbsent(addr uint64) error {
	i := sort.Search(len(f.mappings), func(i int) bool { return f.mappings[i].End > addr })
	if i < len(f.mappings) && f.mappings[i].Start <= addr {
		return ErrLeftOut
	}
	return ErrUnmapped
}

// mergeMappings joins the segments, which have permissions and contents, with the mapped
// files, which have paths. Neither list covers the other: gdb writes no segment for a
// mapping that it leaves out. The result is cut wherever either list has a boundary.
func mergeMappings(segments []segment, files []backend.Mapping, coreSize uint64) []backend.Mapping {
	merged := make([]backend.Mapping, 0, len(segments))
	for at := uint64(0); ; {
		for len(segments) > 0 && segments[0].end <= at {
			segments = segments[1:]
		}
		for len(files) > 0 && files[0].End <= at {
			files = files[1:]
		}
		if len(segments) == 0 && len(files) == 0 {
			return merged
		}
		s := segment{start: math.MaxUint64}
		if len(segments) > 0 {
			s = segments[0]
		}
		file := backend.Mapping{Start: math.MaxUint64}
		if len(files) > 0 {
			file = files[0]
		}
		m := mappingAt(max(at, min(s.start, file.Start)), s, file, coreSize)
		merged, at = append(merged, m), m.End
	}
}

// mappingAt describes the memory from start, which lies in s, in file or in both.
func mappingAt(start uint64, s segment, file backend.Mapping, coreSize uint64) backend.Mapping {
	m := backend.Mapping{Start: start, End: file.Start, Read: true}
	if file.Start <= start {
		m.End, m.Path, m.Deleted, m.Offset = file.End, file.Path, file.Deleted, file.Offset+start-file.Start
	}
	if start < s.start {
		m.End = min(m.End, s.start)
		return m
	}
	m.End = min(m.End, s.end)
	m.Read, m.Write, m.Exec = s.flags&elf.PF_R != 0, s.flags&elf.PF_W != 0, s.flags&elf.PF_X != 0
	stored := min(s.fileSize, coreSize-min(coreSize, s.offset))
	m.Present = max(start, min(m.End, s.start+stored)) - start
	return m
}

const (
	cachePageSize = 4096
	cachePages    = 256
)

// pageCache saves a system call for most of the small reads that following pointers makes.
// Each page of the file has one slot that it can be in.
type pageCache struct {
	source io.ReaderAt

	mu    sync.Mutex
	slots [cachePages]struct {
		offset int64
		data   []byte // short at the end of the file; nil if the slot is free
	}
}

func (c *pageCache) ReadAt(buf []byte, offset int64) (int, error) {
	within := int(offset % cachePageSize)
	if within+len(buf) > cachePageSize {
		return c.source.ReadAt(buf, offset)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	page, err := c.page(offset - int64(within))
	if err != nil {
		return 0, err
	}
	n := copy(buf, page[min(within, len(page)):])
	if n < len(buf) {
		return n, io.EOF
	}
	return n, nil
}

func (c *pageCache) page(offset int64) ([]byte, error) {
	slot := &c.slots[offset/cachePageSize%cachePages]
	if slot.data != nil && slot.offset == offset {
		return slot.data, nil
	}
	data := slot.data
	if data == nil {
		data = make([]byte, cachePageSize)
	}
	slot.data = nil
	n, err := c.source.ReadAt(data[:cachePageSize], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slot.offset, slot.data = offset, data[:n]
	return slot.data, nil
}
