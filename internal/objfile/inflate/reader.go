// Package inflate reads zlib streams (RFC 1950 and 1951). Inflating is most of what a first
// look at a large program costs, and the general readers take their input a byte at a time.
// This one takes eight, and keeps both buffers in arrays with room to spare at their ends,
// so that its inner loop needs no special case for either.
//
// A Reader goes through a stream once. A Stream can also be entered in the middle, and uses all cores.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
)

const (
	inputSize  = 64 << 10  // a power of two, so that a mask stands in for a bounds check
	outputSize = 256 << 10 // likewise
	history    = 32 << 10  // how far back a match may reach
	// spare is more than a block's header takes, and more than a match writes.
	spare = 1 << 10
)

var (
	errHeader   = errors.New("not a zlib stream")
	errCorrupt  = errors.New("the compressed data is corrupt")
	errChecksum = errors.New("the checksum is wrong")
)

// Reader inflates one stream. It reads ahead in its source, past the end of the stream.
type Reader struct {
	source io.Reader
	step   func(*Reader) error // decodes what comes next
	err    error
	sum    adler

	lastBlock bool
	between   bool // whether a block has just ended
	stored    int  // the bytes left in a block that is not compressed

	bits       uint64 // the next bits of input, lowest first
	count      uint   // how many of them have been taken from input
	in, inEnd  int    // input[in:inEnd] is still to be taken; in passes inEnd only if drained
	base       uint64 // where input[0] is in the stream
	drained    bool   // whether the source has ended
	given, out int    // output[given:out] is still to be read

	literals, distances table
	input               [inputSize + spare]byte
	output              [outputSize + spare]byte
}

// NewReader returns a reader of what source inflates to.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, step: (*Reader).streamHeader, sum: adler{low: 1}}
}

// Read implements io.Reader. It returns io.EOF only once the checksum has been verified.
func (r *Reader) Read(buf []byte) (int, error) {
	for r.given == r.out {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.advance()
		r.sum.add(r.output[r.given:r.out])
	}
	n := copy(buf, r.output[r.given:r.out])
	r.given += n
	return n, nil
}

// advance takes one step. The output of a step that fails is dropped.
func (r *Reader) advance() error {
	if r.out >= outputSize-spare {
		r.out = copy(r.output[:], r.output[r.out-history:r.out])
		r.given = r.out
	}
	if err := r.fetch(); err != nil {
		return err
	}
	err := r.step(r)
	if r.in-int(r.count/8) > r.inEnd {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		r.out = r.given
	}
	return err
}

// fetch makes sure of spare bytes of input, unless the source has ended.
func (r *Reader) fetch() error {
	if r.drained || r.inEnd-r.in >= spare {
		return nil
	}
	r.putBackBytes()
	kept := copy(r.input[:], r.input[r.in:r.inEnd])
	n, err := io.ReadFull(r.source, r.input[kept:inputSize-spare])
	r.base, r.in, r.inEnd = r.base+uint64(r.in), 0, kept+n
	r.drained = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if r.drained {
		return nil
	}
	return err
}

// refill tops bits up to at least 56, from the word at in. It also brings in part of the
// byte after those that it counts, which the next refill merely repeats.
func (r *Reader) refill(bits uint64, count uint, in int) (uint64, uint, int) {
	at := in & (inputSize - 1)
	return bits | binary.LittleEndian.Uint64(r.input[at:at+8])<<(count&63), count | 56, in + int(^count>>3&7)
}

// peek returns the next 56 bits or more.
func (r *Reader) peek() uint64 {
	r.bits, r.count, r.in = r.refill(r.bits, r.count, r.in)
	return r.bits
}

func (r *Reader) take(n uint) int {
	value := r.peek() & (1<<n - 1)
	r.bits, r.count = r.bits>>n, r.count-n
	return int(value)
}

// putBackBytes returns the whole bytes among bits to the input.
func (r *Reader) putBackBytes() {
	r.in -= int(r.count / 8)
	r.count %= 8
	r.bits &= 1<<r.count - 1
}
