package cache

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/base/fault"
)

// Buffer collects data that can be read while it grows, and published as an entry at any
// length. It lives in a temporary file of the cache; if that cannot be created, or the disk
// fills up, in anonymous memory. It is not safe for concurrent use.
type Buffer struct {
	cache    *Cache
	path     string // of the entry
	capacity uint64

	file *os.File // nil once published, or in anonymous memory
	sums []uint32

	size      uint64
	view      []byte // capacity bytes, of which size are there
	anonymous bool
	mappings  [][]byte // view and those before it, whose slices are still in use
}

// start moves an empty Buffer into a temporary file, if it can.
func (b *Buffer) start() {
	file, err := os.CreateTemp(b.cache.dir, "*"+temporarySuffix)
	if err != nil {
		return
	}
	b.file = file
	if !hold(file) {
		b.dropFile()
		return
	}
	// Data goes in through write calls, as a store to a mapping of a full disk is fatal.
	b.view, err = unix.Mmap(int(file.Fd()), 0, int(max(b.capacity, 1)), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		b.dropFile()
		return
	}
	b.mappings = append(b.mappings, b.view)
}

func (b *Buffer) dropFile() {
	if b.file != nil {
		_ = os.Remove(b.file.Name()) // or a later run removes it
		_ = b.file.Close()
		b.file = nil
	}
}

// Write appends data. It fails only past the capacity, or if memory runs out too.
func (b *Buffer) Write(data []byte) (int, error) {
	if uint64(len(data)) > b.capacity-b.size {
		return 0, fault.Unreadable.Errorf("more data than the %d bytes expected", b.capacity)
	}
	if !b.writeFile(data) {
		if err := b.moveToMemory(); err != nil {
			return 0, err
		}
		copy(b.view[b.size:], data)
	}
	b.size += uint64(len(data))
	return len(data), nil
}

func (b *Buffer) writeFile(data []byte) bool {
	if b.file == nil || fileSizeFor(b.size+uint64(len(data))) > b.cache.limit {
		return false
	}
	if _, err := b.file.Write(data); err != nil {
		return false
	}
	for at := b.size; len(data) > 0; {
		if at%chunkSize == 0 {
			b.sums = append(b.sums, 0)
		}
		n := min(uint64(len(data)), chunkSize-at%chunkSize)
		b.sums[at/chunkSize] = checksum(b.sums[at/chunkSize], data[:n])
		at, data = at+n, data[n:]
	}
	return true
}

func (b *Buffer) moveToMemory() error {
	if b.anonymous {
		return nil
	}
	b.dropFile()
	memory, err := unix.Mmap(-1, 0, int(max(b.capacity, 1)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return fault.Failed.Errorf("no room for %d bytes, in the cache or in memory: %w", b.capacity, err)
	}
	copy(memory, b.Bytes())
	b.Release(0, b.size)
	b.view, b.anonymous, b.mappings = memory, true, append(b.mappings, memory)
	return nil
}

// Bytes returns what has been written. It is read-only and stays valid until Close.
func (b *Buffer) Bytes() []byte { return b.view[:b.size:b.size] }

// Release hints that a range will not be read again soon.
func (b *Buffer) Release(off, n uint64) {
	if !b.anonymous {
		ReleasePages(b.Bytes(), off, n)
	}
}

// Publish makes what has been written an entry, in place of any other of its name.
// Nothing is synced to disk: the checksums detect what a crash corrupts.
func (b *Buffer) Publish() {
	if b.file == nil {
		return
	}
	defer b.dropFile()
	var trailer []byte
	for _, sum := range b.sums {
		trailer = binary.LittleEndian.AppendUint32(trailer, sum)
	}
	if _, err := b.file.Write(append(trailer, footer(b.path, b.size)...)); err != nil {
		return
	}
	_ = os.Remove(b.path) // ext4 would flush the whole file before renaming it over another
	if os.Rename(b.file.Name(), b.path) == nil {
		b.cache.trim()
	}
}

// Extend is Publish for a prefix of longer data: it leaves in place an entry that goes further.
func (b *Buffer) Extend() {
	if info, err := os.Stat(b.path); err != nil || uint64(info.Size()) < fileSizeFor(b.size) {
		b.Publish()
	}
}

// Close frees the Buffer, and drops it unless it was published.
func (b *Buffer) Close() {
	b.dropFile()
	for _, mapping := range b.mappings {
		_ = unix.Munmap(mapping) // cannot fail for a whole mapping
	}
	*b = Buffer{}
}

// OnDisk reports whether the Buffer can still be published.
func (b *Buffer) OnDisk() bool { return b.file != nil }
