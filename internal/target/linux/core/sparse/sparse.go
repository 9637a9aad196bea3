// Package sparse writes files in which pages of zeros take no room.
package sparse

import (
	"bytes"
	"io"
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
