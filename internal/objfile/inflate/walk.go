package inflate

import (
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tlv/tlv/internal/base/monitor"
)

// A Walk inflates a span ahead for each core, within these bounds on its memory.
const minAhead, maxAhead = 4, 16

// Walk yields a Stream's spans in order, while other goroutines inflate the next ones.
// Spans with a known start are inflated at once. Any other waits for the one before it,
// or meanwhile makes a guess.
type Walk struct {
	stream     *Stream
	until      uint64
	guessEvery int           // how many spans there are to one guess, or 0
	guessing   chan struct{} // holds a token for each guess under way

	next    int // the span that the next job gets
	jobs    []*job
	stopped atomic.Bool
	guessed int // how many spans came from a guess
}

// A job inflates one span.
type job struct {
	index int
	// ended is closed once end is set, which may be long before data is. Both stay unset
	// unless ok, which is false for a span that failed or is not needed.
	ended, done chan struct{}
	ok, guessed bool
	end         point
	data        []byte
	sum         uint32
	err         error
}

// Span is part of what a Stream inflates to.
type Span struct {
	Offset uint64
	Data   []byte
}

// End returns the offset after the span.
func (s Span) End() uint64 { return s.Offset + uint64(len(s.Data)) }

// Walk starts at the last access point at or before from, and ends with the span that reaches until.
//
// Where there are no access points yet, it makes guesses on the cores that the caller leaves idle.
// A guess takes more processor time than inflating in turn, so few cores make few guesses.
func (s *Stream) Walk(from, until uint64, idleCores float64) *Walk {
	w := &Walk{stream: s, until: until, next: s.spanAt(from)}
	if idleCores > 0 {
		w.guessEvery, w.guessing = int(max(1.5/idleCores, 1)), make(chan struct{}, int(3*idleCores))
	}
	return w
}

// Next returns the next span, or io.EOF. After any error, only Close may be called.
func (w *Walk) Next() (Span, error) {
	for len(w.jobs) < min(max(runtime.GOMAXPROCS(0), minAhead), maxAhead) {
		j := &job{index: w.next, ended: make(chan struct{}), done: make(chan struct{})}
		var previous *job
		if len(w.jobs) > 0 {
			previous = w.jobs[len(w.jobs)-1]
		}
		w.jobs, w.next = append(w.jobs, j), w.next+1
		go w.run(j, previous)
	}
	j := w.jobs[0]
	<-j.done
	w.jobs = slices.Delete(w.jobs, 0, 1)
	if j.err != nil {
		return Span{}, j.err
	} else if !j.ok {
		return Span{}, io.EOF
	}
	if j.guessed {
		w.guessed++
	}
	if err := w.stream.record(j.index, j.end, j.sum); err != nil {
		return Span{}, err
	}
	return Span{j.end.offset - uint64(len(j.data)), j.data}, nil
}

// Close waits for the goroutines.
func (w *Walk) Close() {
	w.stopped.Store(true)
	for _, j := range w.jobs {
		<-j.done
		w.stream.Reuse(Span{Data: j.data})
	}
	w.jobs = nil
}

// needs reports whether to inflate the span at start. A walk that reaches the end goes on to the checksum.
func (w *Walk) needs(start point) bool {
	return !w.stopped.Load() && !start.last && (start.offset < w.until || start.offset == w.stream.size)
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

func (w *Walk) run(j, previous *job) {
	defer close(j.done)
	defer monitor.Protect()()
	announce := sync.OnceFunc(func() { close(j.ended) })
	defer announce()
	s, limit := w.stream, uint64(j.index+1)*w.stream.stride
	start, known := s.point(j.index)
	var g *guess
	if !known {
		if previous == nil {
			return
		}
		if w.worthGuessing(j, previous) {
			select {
			case w.guessing <- struct{}{}:
				defer func() { <-w.guessing }()
				g = guesses.Get().(*guess)
				defer guesses.Put(g)
				g.make(s, limit-s.stride, limit)
			default:
			}
		}
		if <-previous.ended; !previous.ok {
			return
		}
		start = previous.end
	}
	if !w.needs(start) {
		return
	}
	j.guessed = g != nil && g.fits(start, s.size)
	if j.guessed {
		j.end = g.end(start)
	} else {
		j.err = s.inflate(j, start, limit)
	}
	j.ok = j.err == nil
	announce()
	runtime.Gosched() // the next span takes this core at once, since all later ones wait for it
	if j.guessed {
		j.data = g.resolve(s.buffer())
	}
	j.sum = checksum(j.data)
}

// worthGuessing is false if the start is there already, or the span probably lies past the walk's end.
func (w *Walk) worthGuessing(j, previous *job) bool {
	select {
	case <-previous.ended:
		return false
	default:
		known := w.stream.spanAt(w.stream.size)
		last, _ := w.stream.point(known)
		return w.guessEvery > 0 && j.index%w.guessEvery == 0 &&
			!w.stopped.Load() && j.index > known && last.offset+uint64(j.index-known)*w.stream.spanSize < w.until
	}
}

// inflate fills in j, going from start to the first block boundary at or after the bit limit.
func (s *Stream) inflate(j *job, start point, limit uint64) error {
	r := readers.Get().(*Reader)
	defer readers.Put(r)
	if err := r.enter(s, start.bit); err != nil {
		return err
	}
	r.out = copy(r.output[:], start.window)
	r.given = r.out
	data := s.buffer()
	for !r.reached(limit) {
		if err := r.advance(); err != nil {
			return err
		}
		data, r.given = append(data, r.output[r.given:r.out]...), r.out
		if uint64(len(data)) > s.size-start.offset {
			return errLong
		}
	}
	j.data = data
	j.end = point{bit: r.position(), offset: start.offset + uint64(len(data)), last: r.lastBlock}
	if known, ok := s.point(j.index + 1); ok {
		j.end.window = known.window
	} else {
		j.end.window = slices.Clone(r.output[max(r.out-history, 0):r.out])
	}
	return nil
}

// enter makes r read from a block's first bit, or from the stream's, with an empty window.
func (r *Reader) enter(s *Stream, bit uint64) error {
	r.source, r.base = s.from(bit/8), bit/8
	r.bits, r.count, r.in, r.inEnd, r.given, r.out = 0, 0, 0, 0, 0, 0
	r.step, r.between, r.lastBlock, r.drained = (*Reader).blockHeader, true, false, false
	if bit == 0 {
		r.step = (*Reader).streamHeader
	}
	err := r.fetch()
	r.take(uint(bit % 8))
	return err
}

// position returns the number of the stream's next bit.
func (r *Reader) position() uint64 { return (r.base+uint64(r.in))*8 - uint64(r.count) }

func (r *Reader) reached(limit uint64) bool {
	return r.between && (r.lastBlock || r.position() >= limit)
}

func (s *Stream) buffer() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spare) == 0 {
		return make([]byte, 0, s.spanSize*5/4)
	}
	data := s.spare[len(s.spare)-1]
	s.spare = slices.Delete(s.spare, len(s.spare)-1, len(s.spare))
	return data
}

// Reuse takes back the memory of a span that is no longer needed.
func (s *Stream) Reuse(span Span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cap(span.Data) > 0 {
		s.spare = append(s.spare, span.Data[:0])
	}
}
