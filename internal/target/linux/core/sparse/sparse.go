// Package sparse writes and reads files in which pages of zeros take no room.
package sparse

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

const pageSize = 4096

var zeroPage [pageSize]byte

// WriteAt writes data to a part of w that has never been written, leaving a hole for each
// page of zeros. Trailing zeros therefore do not lengthen the file.
func WriteAt(w io.WriterAt, data []byte, offset int64) error {
	for len(data) > 0 {
		hole := run(data, true)
		end := hole + run(data[hole:], false)
		if end > hole {
			if _, err := w.WriteAt(data[hole:end], offset+int64(hole)); err != nil {
				return err
			}
		}
		data, offset = data[end:], offset+int64(end)
	}
	return nil
}

// run returns the length of the leading pages that are all zero, or that are not.
func run(data []byte, zero bool) int {
	n := 0
	for n < len(data) {
		page := data[n:min(n+pageSize, len(data))]
		if bytes.Equal(page, zeroPage[:len(page)]) != zero {
			break
		}
		n += len(page)
	}
	return n
}

// Range is a part of a file.
type Range struct{ Start, End int64 }

// Data returns the parts of a file from start up to end that are not holes. It may include small holes.
func Data(file io.Seeker, start, end int64) (ranges []Range) {
	// Reading this many zeros costs about as much as asking for them to be left out.
	const minHole = 32 << 10
	for start < end {
		data, err := file.Seek(start, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && data >= end {
			break
		}
		hole, holeErr := file.Seek(data, unix.SEEK_HOLE)
		if err != nil || holeErr != nil || hole <= start {
			return append(ranges, Range{start, end}) // the file system cannot tell
		}
		if last := len(ranges) - 1; last >= 0 && data-ranges[last].End < minHole {
			ranges[last].End = min(hole, end)
		} else {
			ranges = append(ranges, Range{data, min(hole, end)})
		}
		start = hole
	}
	return ranges
}
