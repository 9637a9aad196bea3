package inflate

import (
	"encoding/binary"
	"errors"
	"io"
	"sort"
	"sync"
)

// A Stream is cut into about spansPerStream spans. More would make a read in the middle
// quicker, but each costs a window.
const (
	spansPerStream = 384
	minSpan        = 512 << 10
	maxSpan        = 4 << 20
)

var (
	errShort   = errors.New("it is shorter than its header says")
	errLong    = errors.New("it is longer than its header says")
	errChanged = errors.New("it has changed since it was first read")
)

// A point is a place between two blocks, with all that it takes to go on from there.
type point struct {
	bit, offset uint64 // in the stream, and in what it inflates to
	sum         uint32 // of all bytes before offset
	last        bool   // only the checksum follows
	window      []byte // the bytes before offset, as far as a match may reach
}

// Stream is a zlib stream that remembers access points as it is read, so that it can be entered
// at any of them. Span i ends at the first block boundary that lies i+1 strides or more into
// the stream. It is safe for concurrent use.
type Stream struct {
	source       io.ReaderAt
	stored, size uint64
	spanSize     uint64 // on average
	stride       uint64 // in bits

	mu     sync.Mutex
	points []point // where each span starts, as far as is known
	spare  [][]byte
}

// NewStream returns the stream of stored bytes in source, which must inflate to size bytes.
func NewStream(source io.ReaderAt, stored, size uint64) *Stream {
	return newStream(source, stored, size, min(max(size/spansPerStream, minSpan), maxSpan))
}

func newStream(source io.ReaderAt, stored, size, spanSize uint64) *Stream {
	return &Stream{
		source: source, stored: stored, size: size, spanSize: spanSize,
		stride: 8 * (stored/(size/spanSize+1) + 1), points: []point{{sum: 1}},
	}
}

// Reached returns how far the access points go.
func (s *Stream) Reached() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.points[len(s.points)-1].offset
}

// spanAt returns the number of the span that holds offset, or of the first whose end is unknown.
func (s *Stream) spanAt(offset uint64) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sort.Search(len(s.points), func(i int) bool { return s.points[i].offset > offset }) - 1
}

func (s *Stream) point(i int) (point, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i >= len(s.points) {
		return point{}, false
	}
	return s.points[i], true
}

// record notes where span i ends, or checks that against what is known.
func (s *Stream) record(i int, end point, spanSum uint32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.points[i]
	end.sum = joinSums(start.sum, spanSum, end.offset-start.offset)
	if i+1 < len(s.points) {
		if known := s.points[i+1]; known.bit != end.bit || known.offset != end.offset || known.sum != end.sum {
			return errChanged
		}
		return nil
	}
	if end.last {
		if err := s.checkEnd(end); err != nil {
			return err
		}
	}
	s.points = append(s.points, end)
	return nil
}

func (s *Stream) checkEnd(end point) error {
	var sum [4]byte
	if _, err := io.ReadFull(s.from((end.bit+7)/8), sum[:]); err != nil {
		return io.ErrUnexpectedEOF
	}
	switch {
	case binary.BigEndian.Uint32(sum[:]) != end.sum:
		return errChecksum
	case end.offset < s.size:
		return errShort
	default:
		return nil
	}
}

func (s *Stream) from(offset uint64) io.Reader {
	return io.NewSectionReader(s.source, int64(offset), int64(s.stored-min(offset, s.stored)))
}

// savedPoint is the stored form of a point. Its window follows it.
type savedPoint struct {
	Bit, Offset uint64
	Sum         uint32
	Last        bool
}

// Save writes the access points.
func (s *Stream) Save(w io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.points[1:] {
		if err := binary.Write(w, binary.LittleEndian, savedPoint{p.bit, p.offset, p.sum, p.last}); err != nil {
			return err
		}
		if _, err := w.Write(p.window); err != nil {
			return err
		}
	}
	return nil
}

// Restore gives a new Stream the access points that Save wrote, unless they do not fit it. It keeps saved.
func (s *Stream) Restore(saved []byte) {
	points := s.points
	for len(saved) > 0 {
		var p savedPoint
		n, err := binary.Decode(saved, binary.LittleEndian, &p)
		before, end := points[len(points)-1], n+int(min(p.Offset, history))
		if err != nil || end > len(saved) || before.last || p.Bit < before.bit || p.Bit/8 > s.stored ||
			p.Offset < before.offset || p.Offset > s.size || p.Last && p.Offset != s.size {
			return
		}
		points, saved = append(points, point{p.Bit, p.Offset, p.Sum, p.Last, saved[n:end]}), saved[end:]
	}
	s.points = points
}
