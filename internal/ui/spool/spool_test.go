package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"
)

func TestAStalledReaderGetsEverythingLater(t *testing.T) {
	from, to := io.Pipe()
	s, random := New(to, func() {}), rand.NewChaCha8([32]byte{1})
	var want []byte
	for range 100 {
		piece := make([]byte, random.Uint64()%(3*maxWrite))
		_, _ = random.Read(piece)
		_, _ = s.Write(piece)
		want = append(want, piece...)
	}
	if s.Wait(t.Context(), time.Millisecond) || s.Backlog() != len(want) {
		t.Errorf("the backlog is %d of %d bytes", s.Backlog(), len(want))
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(from, got); err != nil || !bytes.Equal(got, want) || !s.Wait(t.Context(), Forever) {
		t.Errorf("the output differs: %v", err)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	from, to := io.Pipe()
	broken := make(chan struct{})
	s := New(to, func() { close(broken) })
	_, _ = s.Write([]byte("lost"))
	from.Close()
	<-broken
	if _, err := s.Write([]byte("later")); !errors.Is(err, io.ErrClosedPipe) || s.Backlog() != 0 {
		t.Errorf("%v, with a backlog of %d", err, s.Backlog())
	}
}
