package pages

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"sort"
	"strconv"
	"syscall"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
)

// Populated is that of backend.Pager.
func (r *Reader) Populated(ctx context.Context, m backend.Mapping) ([]backend.Region, error) {
	areas, err := r.areasIn(m.Start, m.End)
	var all []backend.Region
	for _, area := range areas {
		regions, err := r.inUse(ctx, area)
		if err != nil {
			return nil, err
		}
		if r.kindOf(area) == inMemory {
			regions = merge(append(regions, r.written(area, regions)...))
		}
		for _, region := range regions {
			if start, end := max(region.Start, m.Start), min(region.End, m.End); start < end {
				all = extend(all, start, end)
			}
		}
	}
	return all, err
}

// Unpopulated is that of backend.Pager.
func (r *Reader) Unpopulated(m backend.Mapping) (backend.Content, error) {
	areas, err := r.areasIn(m.Start, m.End)
	if len(areas) == 0 {
		return 0, cmp.Or(err, r.unmapped())
	}
	area := areas[0]
	switch k := r.kindOf(area); {
	case k == other || k == onDisk:
		return backend.FileBytes, nil
	case k == selfServed || r.usageOf(area).Served:
		return backend.Unserved, nil
	case k != inMemory:
		return backend.Zeros, nil
	case r.backing(area) == nil:
		return backend.Hidden, nil
	case sizeInPages(r.backing(area)) < area.Offset+area.End-area.Start:
		return backend.FileBytes, nil // past the end there are no zeros, but errors
	}
	return backend.Zeros, nil
}

// Serves is that of backend.Pager.
func (r *Reader) Serves(m backend.Mapping) bool {
	areas, _ := r.areasIn(m.Start, m.End) // a process that has gone serves nothing
	return len(areas) > 0 && r.kindOf(areas[0]) == selfServed
}

// inUse lists the pages of an area that are in the process's page tables, but for a private mapping's file.
func (r *Reader) inUse(ctx context.Context, area procfs.Area) ([]backend.Region, error) {
	const quickWalk = 1 << 30
	if area.Start > math.MaxInt64 { // [vsyscall]
		return nil, nil
	}
	private := !area.Shared && r.kindOf(area) != inMemory
	if regions, err := r.pagemap.scan(area.Start, area.End, private); err == nil {
		return regions, nil
	}
	used := uint64(math.MaxUint64)
	if area.End-area.Start > quickWalk || r.pagemap.File == nil {
		if r.stopped && !r.usagesHold {
			r.readUsages()
		}
		if usage := r.usageOf(area); usage.End != 0 {
			used = usage.Used
		}
	}
	switch {
	case used == 0:
		return nil, nil
	case r.pagemap.File != nil:
		return r.pagemap.walk(ctx, area.Start, area.End, private, used)
	}
	return []backend.Region{{Start: area.Start, End: area.End}}, nil
}

// written lists the parts of an in-memory file that hold data, whoever wrote it and even if it is in swap.
func (r *Reader) written(area procfs.Area, inUse []backend.Region) []backend.Region {
	const seekData, seekHole = 3, 4
	file := r.backing(area)
	if file == nil {
		return addressesOf(area, r.offsetsOfSharers(area))
	}
	// hugetlbfs calls all of a file data, so first see whether the process has all that there is.
	var stat syscall.Stat_t
	if area.Shared && syscall.Fstat(int(file.Fd()), &stat) == nil && uint64(stat.Blocks)*512 == total(inUse) && r.usageOf(area).Huge {
		return nil
	}
	var offsets []backend.Region
	for at, end := area.Offset, area.Offset+area.End-area.Start; at < end; {
		data, err := file.Seek(int64(at), seekData)
		if errors.Is(err, syscall.ENXIO) {
			break
		}
		hole, holeErr := file.Seek(data, seekHole)
		if err != nil || holeErr != nil {
			return []backend.Region{{Start: area.Start, End: area.End}}
		}
		at = (uint64(hole) + pageSize - 1) &^ (pageSize - 1)
		offsets = extend(offsets, uint64(data), at)
	}
	return addressesOf(area, offsets)
}

// offsetsOfSharers lists the parts of an area's file that any process has in its page tables. It is
// all that can be known of a file that tlv may not open.
func (r *Reader) offsetsOfSharers(area procfs.Area) []backend.Region {
	if offsets, known := r.sharers[fileOf(area)]; known {
		return offsets
	}
	var offsets []backend.Region
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			offsets = append(offsets, offsetsInUse(pid, fileOf(area))...)
		}
	}
	r.sharers[fileOf(area)] = merge(offsets)
	return r.sharers[fileOf(area)]
}

func offsetsInUse(pid int, file fileID) (offsets []backend.Region) {
	areas, _ := procfs.Areas(pid) // another user's are none of tlv's business
	for _, area := range areas {
		if fileOf(area) != file || !area.Shared {
			continue
		}
		tables := openPagemap(pid)
		regions, err := tables.scan(area.Start, area.End, false)
		if err != nil {
			regions, _ = tables.walk(context.Background(), area.Start, area.End, false, math.MaxUint64)
		}
		_ = tables.Close() // it was only read
		for _, region := range regions {
			offsets = append(offsets, backend.Region{Start: region.Start - area.Start + area.Offset, End: region.End - area.Start + area.Offset})
		}
	}
	return offsets
}

// usedByOthers reports whether a range of an area exists already, so that reading it allocates nothing.
func (r *Reader) usedByOthers(area procfs.Area, start, end uint64) bool {
	offsets := r.offsetsOfSharers(area)
	start, end = start-area.Start+area.Offset, end-area.Start+area.Offset
	i := sort.Search(len(offsets), func(i int) bool { return offsets[i].End >= end })
	return i < len(offsets) && offsets[i].Start <= start
}

// addressesOf returns where an area shows some ranges of its file.
func addressesOf(area procfs.Area, offsets []backend.Region) (regions []backend.Region) {
	for _, o := range offsets {
		if start, end := max(o.Start, area.Offset), min(o.End, area.Offset+area.End-area.Start); start < end {
			regions = extend(regions, start-area.Offset+area.Start, end-area.Offset+area.Start)
		}
	}
	return regions
}

// merge sorts regions, and joins those that touch.
func merge(regions []backend.Region) (merged []backend.Region) {
	slices.SortFunc(regions, func(a, b backend.Region) int { return cmp.Compare(a.Start, b.Start) })
	for _, region := range regions {
		merged = extend(merged, region.Start, region.End)
	}
	return merged
}

func total(regions []backend.Region) (size uint64) {
	for _, region := range regions {
		size += region.End - region.Start
	}
	return size
}
