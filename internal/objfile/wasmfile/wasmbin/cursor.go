package wasmbin

import (
	"iter"
	"math"

	"github.com/tlv/tlv/internal/base/cursor"
)

// Cursor adds WebAssembly's own encodings to the byte cursor.
type Cursor struct{ cursor.Cursor }

// NewCursor returns a Cursor at the start of data.
func NewCursor(data []byte) *Cursor { return &Cursor{cursor.Cursor{Data: data}} }

// Uint reads an unsigned LEB128 number of up to 32 bits.
func (c *Cursor) Uint() uint32 {
	n := c.ULEB()
	if n > math.MaxUint32 {
		c.Failf("a number is too large")
	}
	if c.Failed() {
		return 0
	}
	return uint32(n)
}

// Block reads a length and that many bytes.
func (c *Cursor) Block() []byte { return c.Bytes(uint64(c.Uint())) }

// Name reads a string.
func (c *Cursor) Name() string { return string(c.Block()) }

// maxItems bounds a vector. The largest are a dump's segments: a million of 4 KiB fill a memory.
const maxItems = 1 << 22

// Vector reads a count, and yields the index of each item for the caller to read.
func (c *Cursor) Vector() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		count := c.Uint()
		if count > maxItems || int(count) > len(c.Data)-c.Pos {
			c.Failf("a list claims %d items", count)
		}
		for i := range count {
			if c.Failed() || !yield(i) {
				return
			}
		}
	}
}
