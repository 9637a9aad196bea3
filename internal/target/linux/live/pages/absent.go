package pages

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// allowance is how many absent pages of each kind a Reader lets the kernel fault in. For anonymous
// memory that maps the zero page, which costs far less than asking smaps about userfaultfd.
// For shared memory it is the last resort, if the file cannot be opened.
var allowance = [kinds]uint64{anonymous: 16, inMemory: 64}

// mayFault takes some pages from the allowance, if they fit.
func (r *Reader) mayFault(k kind, addr uint64, buf []byte) bool {
	count := (addr%pageSize + uint64(len(buf)) + pageSize - 1) / pageSize
	if r.faulted[k]+count > allowance[k] {
		return false
	}
	r.faulted[k] += count
	return true
}

// readAbsent reads pages of one area that are not in the process's page tables.
func (r *Reader) readAbsent(area procfs.Area, addr uint64, buf []byte) (int, error) {
	k := r.kindOf(area)
	switch {
	case k == selfServed:
		return 0, errFUSE
	case k == anonymous && r.mayFault(k, addr, buf):
		if n, err := r.readFile(addr, buf); err == nil || !r.usageOf(area).Served {
			return n, err
		}
		return 0, errUserfault
	case k == other, k == onDisk && r.backing(area) == nil:
		return r.withDeadline(area, r.direct(), addr, buf)
	case k == onDisk:
		return r.withDeadline(area, r.readBacking(area), addr, buf)
	case r.usageOf(area).Served:
		if n, err := r.readFile(addr, buf); err != nil {
			return n, errUserfault
		}
		return len(buf), nil
	case k == anonymous, k == anonymousHuge:
		clear(buf)
		return len(buf), nil
	case r.backing(area) != nil:
		return r.readBacking(area)(addr, buf)
	case r.usedByOthers(area, addr, addr+uint64(len(buf))), !r.usageOf(area).Huge && r.mayFault(k, addr, buf):
		return r.readFile(addr, buf)
	}
	return 0, errHidden
}

// readBacking reads an area's file, in which a hole gives zeros and stays a hole.
func (r *Reader) readBacking(area procfs.Area) readFunc {
	file := r.backing(area)
	return func(addr uint64, buf []byte) (int, error) {
		offset := area.Offset + addr - area.Start
		n, err := file.ReadAt(buf, int64(offset))
		if errors.Is(err, io.EOF) { // the last page is filled up with zeros, and there is none after it
			size := sizeInPages(file)
			end := max(n, int(min(uint64(len(buf)), max(size, offset)-offset)))
			clear(buf[n:end])
			n = end
		}
		if n < len(buf) {
			return n, r.unmapped()
		}
		return n, nil
	}
}

// sizeInPages returns a file's size, rounded up to whole pages.
func sizeInPages(file *os.File) uint64 {
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return (uint64(info.Size()) + pageSize - 1) &^ (pageSize - 1)
}

// backing opens the regular file that an area maps, or returns nil.
func (r *Reader) backing(area procfs.Area) *os.File {
	const maxOpen = 64
	id := fileOf(area)
	if file, known := r.files[id]; known {
		return file
	}
	if len(r.files) >= maxOpen {
		r.closeFiles()
	}
	// map_files takes privileges. Without them, the file needs a name or a descriptor.
	tid := r.thread()
	file := openIf(id, procfs.MappedFile(tid, area.Start, area.End))
	if file == nil && area.Path != "" && !area.Deleted {
		file = openIf(id, procfs.Path(tid, "root"+area.Path), area.Path)
	}
	if file == nil {
		for path, name := range r.openFiles() {
			if file == nil && name == area.Name {
				file = openIf(id, path)
			}
		}
	}
	r.files[id] = file
	return file
}

// fileID tells files apart.
type fileID struct {
	device procfs.Device
	inode  uint64
}

func fileOf(area procfs.Area) fileID { return fileID{area.Device, area.Inode} }

// openIf opens the first path that is the wanted file. It never opens a device, as that can have effects.
func openIf(want fileID, paths ...string) *os.File {
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		device := uint64(stat.Dev) //nolint:unconvert // Its type depends on the system.
		if want != (fileID{procfs.Device{Major: unix.Major(device), Minor: unix.Minor(device)}, stat.Ino}) {
			continue
		}
		if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			return file
		}
	}
	return nil
}
