package elffile

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/objfile/inflate"
	"github.com/tlv/tlv/internal/objfile/object"
)

const (
	// recentSpans stay in memory after a read.
	recentSpans = 4
	// A span that had to be inflated maxVisits times is kept whole, which bounds the cost of scattered reads.
	maxVisits = 8
	// Inflating in turn keeps one core busy, and scanning a stream about half of another.
	inflatingCores, scanningCores = 1, 0.5
)

func idleCores() float64 { return float64(runtime.GOMAXPROCS(0) - inflatingCores) }

// seekable is a large zlib section. A read inflates the spans that it touches, from the nearest
// access point. The cache gets the access points, and the excerpts that were read.
type seekable struct {
	excerpted
	file   *File
	stream stream
	store  *cache.Store
	spans  func() *inflate.Stream

	// These are guarded by mu.
	opened   bool   // whether spans was called
	restored uint64 // how far the access points from the cache went
	recent   []inflate.Span
	visits   map[uint64]int // by the span's offset
	err      error          // why all further inflating fails
}

var _ object.Streamer = (*seekable)(nil)

func newSeekable(file *File, st stream, name string, store *cache.Store) *seekable {
	s := &seekable{file: file, stream: st, store: store, visits: map[uint64]int{}}
	s.excerpted = excerpted{name: name, size: st.size, excerpts: store.Excerpts(name, st.size), add: s.excerpt}
	s.spans = sync.OnceValue(s.openSpans)
	return s
}

func (s *seekable) pointsName() string { return s.name + ".points" }

// openSpans is first called with s.mu held.
func (s *seekable) openSpans() *inflate.Stream {
	spans := inflate.NewStream(io.NewSectionReader(s.file.Contents(), int64(s.stream.offset), int64(s.stream.stored)), s.stream.stored, s.Size())
	if entry := s.store.Entry(s.pointsName()); entry != nil {
		if saved, err := entry.Slice(0, entry.Size()); err == nil {
			spans.Restore(saved)
		}
	}
	s.opened, s.restored = true, spans.Reached()
	return spans
}

// excerpt adds an excerpt that covers the bytes from start to end.
func (s *seekable) excerpt(start, end uint64) error {
	if s.err != nil {
		return s.err
	}
	var walk *inflate.Walk
	for at := start; at < end; {
		i := slices.IndexFunc(s.recent, func(span inflate.Span) bool { return span.Offset <= at && at < span.End() })
		if i < 0 {
			if walk == nil {
				walk = s.spans().Walk(at, end, idleCores())
				defer walk.Close()
			}
			if err := s.inflateTo(walk, at); err != nil {
				return err
			}
			continue
		}
		span := s.recent[i]
		s.recent = append(slices.Delete(s.recent, i, i+1), span)
		if s.visits[span.Offset] >= maxVisits && at == start && end <= span.End() {
			start, at, end = span.Offset, span.Offset, span.End()
		}
		part := span.Data[at-span.Offset : min(end, span.End())-span.Offset]
		if err := s.excerpts.Append(start, at, end, part); err != nil {
			return err
		}
		at += uint64(len(part))
	}
	return nil
}

// inflateTo walks to the span that holds an offset, and adds it to the recent ones.
func (s *seekable) inflateTo(walk *inflate.Walk, off uint64) error {
	monitor := s.file.options.Monitor
	for skipped := false; ; skipped = true {
		span, err := s.next(walk)
		if err != nil {
			return s.fail(err)
		}
		if span.End() > off {
			s.remember(span)
			return monitor.Context().Err()
		}
		s.spans().Reuse(span)
		if !skipped {
			defer monitor.EndProgress()
		}
		if err := monitor.Progress("inflating "+s.name+" of "+filepath.Base(s.file.Path()), span.End(), s.Size()); err != nil {
			return err
		}
	}
}

// next gives the last bytes only once the checksum behind them has been checked.
func (s *seekable) next(walk *inflate.Walk) (inflate.Span, error) {
	span, err := walk.Next()
	for err == nil && span.End() == s.Size() {
		_, err = walk.Next()
		if errors.Is(err, io.EOF) {
			return span, nil
		}
	}
	return span, err
}

func (s *seekable) remember(span inflate.Span) {
	s.visits[span.Offset]++
	if len(s.recent) == recentSpans {
		s.spans().Reuse(s.recent[0])
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.recent = append(s.recent, span)
}

// fail drops all that was inflated, since the damage may lie anywhere before the place where it showed. s.mu is held.
func (s *seekable) fail(damage error) error {
	if s.err == nil {
		s.err = s.file.cannotInflate(s.stream, damage)
		s.excerpts.Discard()
		s.store.Remove(s.pointsName())
	}
	return s.err
}

func (s *seekable) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && s.opened && s.spans().Reached() > s.restored {
		buffer := s.store.NewBuffer(s.pointsName(), s.Size())
		if buffer.OnDisk() && s.spans().Save(buffer) == nil {
			buffer.Extend()
		}
		buffer.Close()
	}
	s.err = fault.Unreadable.Errorf("%s: %w", s.file.Path(), fs.ErrClosed)
	s.excerpts.Close()
}

// Stream implements object.Streamer.
func (s *seekable) Stream(off uint64) io.ReadCloser {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &spanReader{section: s, at: off, err: s.err, walk: s.spans().Walk(off, s.Size(), idleCores()-scanningCores)}
}

type spanReader struct {
	section *seekable
	walk    *inflate.Walk
	span    inflate.Span
	at      uint64
	err     error
}

func (r *spanReader) Read(buf []byte) (int, error) {
	s := r.section
	if r.at >= s.Size() {
		return 0, io.EOF
	}
	for r.err == nil && r.at >= r.span.End() {
		s.spans().Reuse(r.span)
		r.span, r.err = s.next(r.walk)
		if r.err != nil {
			s.mu.Lock()
			r.err = s.fail(r.err)
			s.mu.Unlock()
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(buf, r.span.Data[r.at-r.span.Offset:])
	r.at += uint64(n)
	return n, nil
}

func (r *spanReader) Close() error {
	r.walk.Close()
	return nil
}
