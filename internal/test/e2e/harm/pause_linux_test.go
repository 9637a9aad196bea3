package harm

import (
	"testing"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The rehearsal gets its pointers from the C library. With musl it stops only the main thread for that.
func TestBatchStopsEachThreadOnce(t *testing.T) {
	const pollers = 3
	eachLibc(t, func(t *testing.T, libc lab.Libc) {
		p := lab.Start(t, buildObserved(t, libc, false), "poll")
		tlvtest.JSON(t, tlvtest.Attach(p), "thread all print own").Match(t, p.Reports.All(t, "own"))
		// A thread counts its EINTR only once it has run again.
		for deadline := time.Now().Add(time.Minute); interruptions(t, p) < pollers && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		if n := interruptions(t, p); n != pollers {
			t.Errorf("%d threads were interrupted %d times", pollers, n)
		}
	})
}
