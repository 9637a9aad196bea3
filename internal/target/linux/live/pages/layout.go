package pages

import (
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// kind says where an area's absent pages come from.
type kind int

const (
	other         kind = iota // only a fault can tell: the kernel's own pages, or a remote or stacked file system
	anonymous                 // private, and zero
	anonymousHuge             // the same from hugetlb, which has no zero page
	inMemory                  // shared anonymous memory, memfd, System V, tmpfs and hugetlbfs
	onDisk
	selfServed // a file of a FUSE file system that the process may be serving
	kinds
)

// layout is what a Reader has learned of the address space. Each part is loaded when first needed.
type layout struct {
	areas     []procfs.Area
	areasHold bool // they were read since the process stopped
	queries   int  // for single areas, in their stead

	fileSystems map[procfs.Device]string
	descriptors map[string]string
	files       map[fileID]*os.File
	sharers     map[fileID][]backend.Region
	stalled     map[uint64]bool // by the area's start

	usages     map[uint64]procfs.Usage
	usagesRead time.Time
	usagesHold bool
}

// SetStopped says whether the process stands still, so that its layout cannot change.
func (r *Reader) SetStopped(stopped bool) {
	old := r.layout
	r.Forget()
	r.stopped, r.areas, r.usages, r.usagesRead = stopped, old.areas, old.usages, old.usagesRead
}

// Forget drops what was learned, for a process that has run.
func (r *Reader) Forget() {
	r.closeFiles()
	r.layout = layout{files: map[fileID]*os.File{}, sharers: map[fileID][]backend.Region{}, stalled: map[uint64]bool{}}
}

func (r *Reader) closeFiles() {
	for _, file := range r.files {
		_ = file.Close() // it was only read
	}
	clear(r.files)
}

// currentAreas lists the address space. That of a running process is read each time.
func (r *Reader) currentAreas() ([]procfs.Area, error) {
	if r.areasHold {
		return r.areas, nil
	}
	areas, err := procfs.Areas(r.thread())
	if !slices.Equal(areas, r.areas) {
		r.SetStopped(r.stopped)
	}
	r.areas, r.areasHold = areas, r.stopped && err == nil
	return areas, err
}

// areasIn returns the areas that overlap a range.
func (r *Reader) areasIn(start, end uint64) ([]procfs.Area, error) {
	if known := overlapping(r.areas, start, end); r.areas != nil && !r.areasHold && r.unchanged(known, start, end) {
		return known, nil
	}
	// A stop at a breakpoint needs few areas, and the list of all may be long.
	const maxQueries = 32
	if r.stopped && !r.areasHold && r.queries < maxQueries {
		r.queries++
		if area, err := procfs.NextArea(r.via, start); err == nil && area.Start <= start && start < end && end <= area.End {
			return []procfs.Area{area}, nil
		}
	}
	areas, err := r.currentAreas()
	return overlapping(areas, start, end), err
}

func overlapping(areas []procfs.Area, start, end uint64) []procfs.Area {
	areas = areas[sort.Search(len(areas), func(i int) bool { return areas[i].End > start }):]
	return areas[:sort.Search(len(areas), func(i int) bool { return areas[i].Start >= end })]
}

// unchanged confirms what is known of a range, where that takes no new list of all areas.
func (r *Reader) unchanged(known []procfs.Area, start, end uint64) bool {
	if len(known) > 1 || len(known) == 1 && (start < known[0].Start || end > known[0].End) {
		return false
	}
	next, err := procfs.NextArea(r.via, start)
	switch {
	case len(known) == 0:
		return err == nil && next.Start >= end || end <= pageSize // programs may not map null
	case err == nil:
		area := known[0]
		return next.Start == area.Start && next.End == area.End && next.Offset == area.Offset && fileOf(next) == fileOf(area)
	}
	name, err := os.Readlink(known[0].Handle)
	return err == nil && name == known[0].Name && !known[0].Deleted
}

// eachArea divides a read between areas. It never touches an address outside them, as that could grow a stack.
func (r *Reader) eachArea(addr uint64, buf []byte, read func(procfs.Area, uint64, []byte) (int, error)) (int, error) {
	areas, err := r.areasIn(addr, addr+uint64(len(buf)))
	done := 0
	for _, area := range areas {
		if area.Start > addr+uint64(done) {
			break
		}
		n, err := read(area, addr+uint64(done), buf[done:min(uint64(len(buf)), area.End-addr)])
		if done += n; err != nil {
			return done, err
		}
	}
	if err == nil && done < len(buf) {
		err = r.unmapped()
	}
	return done, err
}

// kindOf asks no file system, since one that the process serves would not answer.
func (r *Reader) kindOf(area procfs.Area) kind {
	named := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(area.Name, prefix) })
	}
	if area.Name == "" || named("[heap]", "[stack", "[anon:") || area.Name == "/dev/zero" && !area.Shared {
		return anonymous
	}
	if r.fileSystems == nil {
		r.fileSystems = procfs.FileSystems(r.thread())
	}
	system, mounted := r.fileSystems[area.Device]
	system, _, _ = strings.Cut(system, ".")
	switch {
	case system == "fuse" || system == "fuseblk":
		if r.servesFUSE() && !r.holdsProgram(area.Device) {
			return selfServed
		}
	case area.Device.Major != 0:
		return onDisk
	case !mounted && named("/anon_hugepage") && !area.Shared:
		return anonymousHuge
	case system == "tmpfs", system == "hugetlbfs", (system == "devtmpfs" || system == "rootfs") && r.backing(area) != nil,
		!mounted && named("/dev/zero", "/memfd:", "/SYSV", "/anon_hugepage", "[anon_shmem:", "/dev/shm/"):
		return inMemory
	}
	return other
}

func (r *Reader) openFiles() map[string]string {
	if r.descriptors == nil {
		r.descriptors = procfs.OpenFiles(r.thread())
	}
	return r.descriptors
}

func (r *Reader) servesFUSE() bool {
	for _, name := range r.openFiles() {
		if strings.HasSuffix(name, "/dev/fuse") {
			return true
		}
	}
	return false
}

// holdsProgram reports whether the process was started from a file system, which it then cannot be serving.
func (r *Reader) holdsProgram(device procfs.Device) bool {
	program, _ := os.Readlink(procfs.Path(r.thread(), "exe"))
	areas := r.areas
	if r.stopped {
		areas, _ = r.currentAreas() // a process that has gone holds nothing
	}
	return slices.ContainsFunc(areas, func(area procfs.Area) bool { return area.Device == device && area.Name == program })
}

// usageOf asks smaps, which is slow in a large process. So an answer serves for a moment after the
// process has run, which keeps the question out of the short pause that follows a rehearsal.
func (r *Reader) usageOf(area procfs.Area) procfs.Usage {
	const moment = time.Second
	if !r.usagesHold && (r.usages[area.Start].End != area.End || time.Since(r.usagesRead) > moment) {
		r.readUsages()
	}
	usage, ok := r.usages[area.Start]
	usage.Served = usage.Served || !ok // which makes no claim about absent pages
	return usage
}

func (r *Reader) readUsages() {
	r.usages, _ = procfs.Usages(r.thread()) // usageOf allows for a missing answer
	r.usagesRead, r.usagesHold = time.Now(), r.stopped
}
