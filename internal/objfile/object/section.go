package object

import (
	"bytes"

	"github.com/tlv/tlv/internal/base/fault"
)

// Section is a run of bytes that may be produced on demand: a read can wait for
// inflating to reach it. It is safe for concurrent use.
type Section interface {
	Size() uint64
	// Slice returns n bytes at off. They are read-only and valid until the file is closed.
	Slice(off, n uint64) ([]byte, error)
	// CString returns the bytes from off up to the next NUL.
	CString(off uint64) ([]byte, error)
	// Release hints that a range will not be read again soon. Its slices stay valid.
	Release(off, n uint64)
}

// Bytes is a Section that is already in memory.
type Bytes []byte

// Size implements Section.
func (b Bytes) Size() uint64 { return uint64(len(b)) }

// Slice implements Section.
func (b Bytes) Slice(off, n uint64) ([]byte, error) {
	if off > b.Size() || n > b.Size()-off {
		return nil, fault.Unreadable.Errorf("%d bytes at %#x lie outside a section of %d bytes", n, off, len(b))
	}
	return b[off : off+n : off+n], nil
}

// CString implements Section.
func (b Bytes) CString(off uint64) ([]byte, error) {
	if off < b.Size() {
		if n := bytes.IndexByte(b[off:], 0); n >= 0 {
			return b.Slice(off, uint64(n))
		}
	}
	return nil, fault.Unreadable.Errorf("no string at %#x in a section of %d bytes", off, len(b))
}

// Release implements Section.
func (Bytes) Release(_, _ uint64) {}
