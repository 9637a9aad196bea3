package procfs

import (
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"github.com/tlv/tlv/internal/target/backend"
)

// Area is a mapping, with what only a live process can tell of it.
type Area struct {
	backend.Mapping
	Name   string // the path, or a label such as [stack]
	Device Device
	Inode  uint64
}

// Device is the number of a file system.
type Device struct{ Major, Minor uint32 }

func parseDevice(text string, base int) Device {
	major, minor, _ := strings.Cut(text, ":")
	return Device{uint32(number(major, base)), uint32(number(minor, base))}
}

// Mappings reads the address space through a living thread.
func Mappings(tid int) ([]backend.Mapping, error) {
	areas, err := Areas(tid)
	mappings := make([]backend.Mapping, len(areas))
	for i, area := range areas {
		mappings[i] = area.Mapping
	}
	return mappings, err
}

// Areas is like Mappings.
func Areas(tid int) ([]Area, error) {
	text, err := os.ReadFile(Path(tid, "maps"))
	if err != nil {
		return nil, err
	}
	var areas []Area
	for line := range strings.Lines(string(text)) {
		area, err := parseArea(tid, strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil, err
		}
		areas = append(areas, area)
	}
	return areas, nil
}

// NextArea returns the first mapping that ends after addr. It takes PROCMAP_QUERY, which is new in Linux 6.11.
func NextArea(tid int, addr uint64) (Area, error) {
	const request, coveringOrNext = 0xc0686611, 0x10
	const read, write, exec, shared = 1, 2, 4, 8
	file, err := os.Open(Path(tid, "maps"))
	if err != nil {
		return Area{}, err
	}
	defer file.Close()
	var name [syscall.PathMax]byte
	query := struct {
		size, flags, addr, start, end, may, _, offset, inode uint64
		device                                               Device
		nameSize, _                                          uint32
		name                                                 *byte
		_                                                    uint64
	}{size: 104, flags: coveringOrNext, addr: addr, nameSize: syscall.PathMax, name: &name[0]}
	switch _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, file.Fd(), request, uintptr(unsafe.Pointer(&query))); errno {
	case 0:
	case syscall.ENOENT:
		return Area{Mapping: backend.Mapping{Start: math.MaxUint64, End: math.MaxUint64}}, nil
	default:
		return Area{}, errno
	}
	m := backend.Mapping{
		Start: query.start, End: query.end, Offset: query.offset,
		Read: query.may&read != 0, Write: query.may&write != 0, Exec: query.may&exec != 0, Shared: query.may&shared != 0,
	}
	return newArea(tid, m, string(name[:max(query.nameSize, 1)-1]), query.device, query.inode), nil
}

// parseArea reads "START-END PERMISSIONS OFFSET DEVICE INODE   NAME".
func parseArea(tid int, line string) (Area, error) {
	fields := strings.SplitN(line+" ", " ", 6)
	if len(fields) < 6 || len(fields[1]) < 4 {
		return Area{}, fmt.Errorf("malformed line in maps file: %q", line)
	}
	start, end, _ := strings.Cut(fields[0], "-")
	may, name := fields[1], strings.TrimSuffix(strings.TrimLeft(fields[5], " "), " ")
	m := backend.Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(fields[2], 16),
		Read: may[0] == 'r', Write: may[1] == 'w', Exec: may[2] == 'x', Shared: may[3] == 's',
	}
	return newArea(tid, m, name, parseDevice(fields[3], 16), number(fields[4], 10)), nil
}

// newArea completes a mapping with what its name tells.
func newArea(tid int, m backend.Mapping, name string, device Device, inode uint64) Area {
	// The kernel's own data pages cannot be read from outside.
	if m.Read && !strings.HasPrefix(name, "[vvar") && name != "[vsyscall]" {
		m.Present = m.End - m.Start
	}
	if strings.HasPrefix(name, "/") {
		m.Path, m.Deleted = strings.CutSuffix(strings.ReplaceAll(name, `\012`, "\n"), " (deleted)")
		m.Handle = MappedFile(tid, m.Start, m.End)
	}
	return Area{m, name, device, inode}
}

// MappedFile names the file of the mapping from start to end.
func MappedFile(tid int, start, end uint64) string {
	return Path(tid, fmt.Sprintf("map_files/%x-%x", start, end))
}

// FileSystems gives the type of each file system that a thread or tlv can see.
func FileSystems(tid int) map[Device]string {
	types := map[Device]string{}
	for _, path := range []string{"/proc/self/mountinfo", Path(tid, "mountinfo")} {
		text, _ := os.ReadFile(path) // a type that stays unknown is treated with care
		for line := range strings.Lines(string(text)) {
			mount, source, _ := strings.Cut(line, " - ")
			if fields := strings.Fields(mount); len(fields) > 2 {
				types[parseDevice(fields[2], 10)], _, _ = strings.Cut(source, " ")
			}
		}
	}
	return types
}

// OpenFiles maps the paths in a thread's fd folder to the names of their files, as far as tlv may know.
func OpenFiles(tid int) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(Path(tid, "fd"))
	for _, entry := range entries {
		path := Path(tid, "fd/"+entry.Name())
		files[path], _ = os.Readlink(path)
	}
	return files
}
