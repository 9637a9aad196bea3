package heap

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tlv/tlv/internal/target/backend"
)

// ranges is a set of addresses, as ascending regions that do not overlap.
type ranges []backend.Region

func region(start, end uint64) backend.Region { return backend.Region{Start: start, End: end} }

// rangesOf joins regions that overlap or touch.
func rangesOf(regions []backend.Region) ranges {
	slices.SortFunc(regions, func(a, b backend.Region) int { return cmp.Compare(a.Start, b.Start) })
	var joined ranges
	for _, r := range regions {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else if r.Start < r.End {
			joined = append(joined, r)
		}
	}
	return joined
}

// within returns the part of the set from start up to end.
func (rs ranges) within(start, end uint64) ranges {
	var part ranges
	for i := sort.Search(len(rs), func(i int) bool { return rs[i].End > start }); i < len(rs) && rs[i].Start < end && start < end; i++ {
		part = append(part, region(max(rs[i].Start, start), min(rs[i].End, end)))
	}
	return part
}

func (rs ranges) intersect(other ranges) ranges {
	var common ranges
	for _, r := range other {
		common = append(common, rs.within(r.Start, r.End)...)
	}
	return common
}

func (rs ranges) subtract(other ranges) ranges {
	var rest ranges
	var from uint64
	for _, r := range other {
		rest, from = append(rest, rs.within(from, r.Start)...), r.End
	}
	return append(rest, rs.within(from, ^uint64(0))...)
}

func (rs ranges) size() (bytes uint64) {
	for _, r := range rs {
		bytes += r.End - r.Start
	}
	return bytes
}
