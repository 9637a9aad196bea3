package elffile

import (
	"io/fs"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
)

const (
	// inflateStep is how much is inflated between one wake-up of the readers and the next.
	inflateStep = 256 << 10
	// stepsInFlight is how far inflating may get ahead of writing.
	stepsInFlight = 8
)

// run inflates in one goroutine and writes in this one, since filling the page cache
// can cost half as much as inflating does.
func (s *inflating) run() {
	defer monitor.Protect()()
	steps := make(chan []byte, stepsInFlight)
	var damage, writeErr error
	go func() {
		defer close(steps)
		defer monitor.Protect()()
		damage = s.inflate(steps)
	}()
	for step := range steps {
		if writeErr != nil {
			continue // until the inflater notices
		}
		writeErr = s.deliver(step)
		if writeErr != nil {
			s.fail(writeErr)
		}
	}
	// The damage may lie anywhere before the place where it showed, so nothing is kept.
	if damage != nil && s.fail(s.file.cannotInflate(s.stream, damage)) {
		s.store.Remove(s.name)
	}
}

func (s *inflating) inflate(steps chan<- []byte) error {
	content, err := s.stream.open(readerAtFunc(s.readStored))
	if err != nil {
		return err
	}
	defer content.Close()
	var ring [stepsInFlight + 2][]byte // those in the channel, one being filled and one being written
	for done := uint64(0); done < s.Size() && s.awaitDemand(done); done += inflateStep {
		buf := &ring[done/inflateStep%uint64(len(ring))]
		if *buf == nil {
			*buf = make([]byte, inflateStep)
		}
		step := (*buf)[:min(inflateStep, s.Size()-done)]
		if err := fill(content, step, done+inflateStep >= s.Size()); err != nil {
			return err
		}
		steps <- step
	}
	return nil
}

type readerAtFunc func(buf []byte, off int64) (int, error)

func (read readerAtFunc) ReadAt(buf []byte, off int64) (int, error) { return read(buf, off) }

// readStored keeps the inflater, which may outlive Close, away from bytes that are gone.
func (s *inflating) readStored(buf []byte, off int64) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	return s.file.Contents().ReadAt(buf, off)
}

// awaitDemand waits while done has reached the goal, and reports whether to go on.
func (s *inflating) awaitDemand(done uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && done >= s.goal {
		changed := s.changed
		s.mu.Unlock()
		<-changed
		s.mu.Lock()
	}
	return s.err == nil
}

// deliver makes the next inflated bytes readable.
func (s *inflating) deliver(step []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.closed {
		return fs.ErrClosed
	}
	if s.output == nil {
		s.output = s.store.NewBuffer(s.name, s.Size())
	}
	if _, err := s.output.Write(step); err != nil {
		return err
	}
	ready := s.output.Bytes()
	if uint64(len(ready)) == s.Size() && !s.temporary {
		s.output.Publish()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready.Store(&ready)
	s.broadcast()
	return nil
}

// fail makes every later read return err, and reports whether this is the first failure.
func (s *inflating) fail(err error) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return false
	}
	s.err = err
	s.ready.Store(new([]byte))
	s.cached.Store(nil)
	s.broadcast()
	return true
}

func (s *inflating) hasFailed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil
}

// close keeps what has been inflated, as a prefix that later runs can read at once.
func (s *inflating) close() {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.closed = true
	intact := s.fail(fault.Unreadable.Errorf("%s: %w", s.file.Path(), fs.ErrClosed))
	if s.output == nil {
		return
	}
	if intact && !s.temporary {
		s.output.Extend()
	}
	s.output.Close()
	s.output = nil
}
