// Package spool queues output, so that a reader who stalls cannot hold up tlv, and with it the target.
package spool

import (
	"bytes"
	"context"
	"io"
	"math"
	"sync"
	"time"
)

// Limits on the backlog, for users of a Spool to apply.
const (
	// Congested is where output that the target causes, such as trace lines, is dropped and counted.
	Congested = 4 << 20
	// Full is where tlv gives up on a reader that has stalled.
	Full = 64 << 20
)

// Forever is the patience of a Wait that never gives up.
const Forever = time.Duration(math.MaxInt64)

// maxWrite is small enough that a slow reader shows progress.
const maxWrite = 16 << 10

// Spool is a writer that never blocks. It is safe for concurrent use.
type Spool struct {
	to     io.Writer
	broken func()

	mu       sync.Mutex
	queue    bytes.Buffer
	drained  chan struct{} // nil while there is nothing to write
	progress time.Time     // when the reader last took something, or had nothing to take
	err      error
}

// New returns a Spool that calls broken if a write fails.
func New(to io.Writer, broken func()) *Spool { return &Spool{to: to, broken: broken} }

// Write queues data. Its error is that of an earlier write.
func (s *Spool) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	if s.drained == nil {
		s.drained, s.progress = make(chan struct{}), time.Now()
		go s.drain()
	}
	return s.queue.Write(data)
}

func (s *Spool) drain() {
	for piece := s.next(nil); len(piece) > 0; piece = s.next(piece) {
		if _, err := s.to.Write(piece); err != nil {
			s.Fail(err)
		}
	}
}

// next takes a written piece off the queue, and returns a copy of the one after it.
func (s *Spool) next(written []byte) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.Next(len(written))
	s.progress = time.Now()
	if s.queue.Len() == 0 {
		close(s.drained)
		s.drained = nil
	}
	return append(written[:0], s.queue.Bytes()[:min(s.queue.Len(), maxWrite)]...)
}

// Fail discards the backlog and all later output.
func (s *Spool) Fail(err error) {
	s.mu.Lock()
	if s.err == nil {
		s.err, s.queue = err, bytes.Buffer{}
	}
	s.mu.Unlock()
	s.broken()
}

// Err returns the first failure.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Backlog returns the number of bytes that wait for the reader.
func (s *Spool) Backlog() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.Len()
}

// Wait reports whether the backlog emptied. It gives up when ctx ends, or once the reader has taken
// nothing for the length of patience, which may have begun before the call.
func (s *Spool) Wait(ctx context.Context, patience time.Duration) bool {
	for {
		s.mu.Lock()
		empty, drained, left := s.queue.Len() == 0, s.drained, patience-time.Since(s.progress)
		s.mu.Unlock()
		if empty || left <= 0 || ctx.Err() != nil {
			return empty
		}
		select {
		case <-drained:
			return true
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
}
