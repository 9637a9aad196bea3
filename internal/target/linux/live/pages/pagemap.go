package pages

import (
	"context"
	"io"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// pagemap is a process's page tables, as /proc shows them. Its file is nil if tlv may not open it.
type pagemap struct{ *os.File }

func openPagemap(tid int) pagemap {
	file, _ := os.Open(procfs.Path(tid, "pagemap"))
	return pagemap{file}
}

// entry describes one page.
type entry uint64

const (
	entryExclusive entry = 1 << 56
	entryUserfault entry = 1 << 57
	entryFile      entry = 1 << 61
	entrySwapped   entry = 1 << 62
	entryPresent   entry = 1 << 63
)

type state int

const (
	absent state = iota
	present
	away // in swap, or tracked by userfaultfd
)

func (e entry) state() state {
	switch {
	case e&entryPresent != 0 && e&entryUserfault == 0:
		return present
	case e&(entryPresent|entrySwapped) != 0:
		return away
	}
	return absent
}

// entries describes count pages, or fewer at the end of the address space or of the process.
func (p pagemap) entries(page, count uint64) []entry {
	entries := make([]entry, count)
	n, _ := p.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&entries[0])), 8*count), int64(8*page))
	return entries[:n/8]
}

// extend adds a range to an ascending list.
func extend(regions []backend.Region, start, end uint64) []backend.Region {
	if last := len(regions) - 1; last >= 0 && start <= regions[last].End {
		regions[last].End = max(regions[last].End, end)
		return regions
	}
	return append(regions, backend.Region{Start: start, End: end})
}

// scan lists the pages in use with PAGEMAP_SCAN (Linux 6.7), which skips empty page tables.
// It leaves out the zero page, and with private set, those of a file.
func (p pagemap) scan(start, end uint64, private bool) ([]backend.Region, error) {
	const request = 0xc0606610
	const isFile, isPresent, isSwapped, isZero = 1 << 2, 1 << 3, 1 << 4, 1 << 5
	found := make([]struct{ start, end, categories uint64 }, 512)
	var pinner runtime.Pinner
	pinner.Pin(&found[0])
	defer pinner.Unpin()
	arg := struct{ size, flags, start, end, walkEnd, vector, length, maxPages, inverted, allOf, anyOf, returned uint64 }{
		size: 96, start: start, end: end, vector: uint64(uintptr(unsafe.Pointer(&found[0]))), length: uint64(len(found)),
		inverted: isZero, anyOf: isPresent | isSwapped,
	}
	if private {
		arg.inverted |= isFile
	}
	arg.allOf = arg.inverted
	var regions []backend.Region
	for ; arg.start < end; arg.start = arg.walkEnd {
		n, _, errno := syscall.Syscall(syscall.SYS_IOCTL, p.Fd(), request, uintptr(unsafe.Pointer(&arg)))
		if errno != 0 {
			return nil, errno
		}
		for _, run := range found[:n] {
			regions = extend(regions, run.start, run.end)
		}
	}
	return regions, nil
}

// walk is scan for older kernels, page by page. It works inward from both ends, where heaps and
// stacks begin, and ends once it has seen as many bytes as are used.
func (p pagemap) walk(ctx context.Context, start, end uint64, private bool, used uint64) ([]backend.Region, error) {
	const batch = 1 << 16
	var regions []backend.Region
	for fromEnd := false; start < end && used > 0; fromEnd = !fromEnd {
		size, at := min(batch*pageSize, end-start), start
		if fromEnd {
			end -= size
			at = end
		} else {
			start += size
		}
		entries := p.entries(at/pageSize, size/pageSize)
		if uint64(len(entries)) < size/pageSize {
			return nil, io.ErrUnexpectedEOF
		}
		var found []backend.Region
		for _, e := range entries {
			if e&(entryPresent|entrySwapped) != 0 && (!private || e&entryFile == 0) {
				found = extend(found, at, at+pageSize)
			}
			// The zero page and userfaultfd's markers are not among the used bytes.
			if e&(entryExclusive|entrySwapped|entryFile) != 0 && e&entryUserfault == 0 {
				used -= min(used, pageSize)
			}
			at += pageSize
		}
		regions = append(regions, found...)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return merge(regions), nil
}
