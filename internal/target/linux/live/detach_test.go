package live

import (
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
)

// A fault happens again if its signal is dropped, but a signal that was sent would be lost.
func TestDetachingDeliversTheSignalThatStoppedTheProcess(t *testing.T) {
	const source = `#include "report.h"
int main(void) { report_step(); }`
	fixture := lab.Start(t, lab.Build(t, lab.Spec{Name: "waits", Text: map[string]string{"waits.c": source}}))
	p := attach(t, fixture)
	check(t, p.Pause(t.Context()))
	check(t, syscall.Kill(fixture.PID, syscall.SIGTERM))
	wantStop(t, p, backend.Stop{Reason: backend.Signalled, Thread: fixture.PID, Signal: int(syscall.SIGTERM)})
	check(t, p.Close())
	if state := fixture.Wait(t); state.String() != "signal: terminated" {
		t.Errorf("the process should die of SIGTERM, but ended with %v", state)
	}
}
