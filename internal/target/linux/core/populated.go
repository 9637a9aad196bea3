package core

import (
	"os"
	"sort"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core/sparse"
	"github.com/tlv/tlv/internal/target/linux/core/unpack"
)

// Populated returns the parts of a mapping that the core holds, without its holes.
func (f *File) Populated(m backend.Mapping) ([]backend.Region, error) {
	i := sort.Search(len(f.segments), func(i int) bool { return f.segments[i].end > m.Start })
	if m.Present == 0 || i == len(f.segments) {
		return nil, nil
	}
	start := int64(f.segments[i].offset + m.Start - f.segments[i].start)
	end := start + int64(m.Present)
	var ranges []sparse.Range
	switch source := f.pages.source.(type) {
	case *os.File:
		ranges = sparse.Data(source, start, end)
	case *unpack.File:
		var err error
		if ranges, err = source.Data(start, end); err != nil {
			return nil, err
		}
	default:
		ranges = []sparse.Range{{Start: start, End: end}}
	}
	regions := make([]backend.Region, len(ranges))
	for i, r := range ranges {
		regions[i] = backend.Region{Start: m.Start + uint64(r.Start-start), End: m.Start + uint64(r.End-start)}
	}
	return regions, nil
}
