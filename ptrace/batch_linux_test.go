package ptrace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

func TestReadPiecesEndsAtTheFirstHole(t *testing.T) {
	const count, size = 3 * maxPieces, 5
	source := make([]byte, count*size)
	for i := range source {
		source[i] = byte(i % 251)
	}
	for _, hole := range []int{0, 1, maxPieces - 1, maxPieces, count - 1, count} {
		copied := make([]byte, len(source))
		pieces := make([]Piece, count)
		for i := range pieces {
			pieces[i].Buf = copied[i*size:][:size]
			if i != hole {
				pieces[i].Addr = uint64(uintptr(unsafe.Pointer(&source[i*size])))
			}
		}
		if filled := ReadPieces(Thread(os.Getpid()), pieces); filled != hole || !bytes.Equal(copied[:hole*size], source[:hole*size]) {
			t.Errorf("with a hole at %d, %d pieces were filled, or with other bytes", hole, filled)
		}
	}
}

func TestQuietlyRestoresSIGCHLDAndRaisesIt(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD)
	defer signal.Stop(signals)
	tracer, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer tracer.Close()
	var during bool
	err = tracer.Quietly(func() error {
		during = reportStops(false)
		return context.Canceled
	})
	if after := reportStops(true); during || !after || !errors.Is(err, context.Canceled) {
		t.Errorf("stops are reported: %t during, and %t after; the error is %v", during, after, err)
	}
	select {
	case <-signals:
	case <-time.After(time.Minute):
		t.Error("no SIGCHLD followed")
	}
}
