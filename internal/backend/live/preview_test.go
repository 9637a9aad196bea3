package live

import (
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/backend/live/procfs"
	"github.com/tlv/tlv/internal/lab"
)

func TestPreviewStopsThreadsOnlyOnce(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle", "5")
	p, other := attach(t, fixture), attach(t, fixture)
	tids := must(procfs.Threads(fixture.PID))(t)
	p.Preview(tids)
	must(p.PointerRegister(tids[0]))(t)
	wantUntraced(t, fixture.PID)
	check(t, other.Pause(t.Context())) // so p cannot stop any thread again
	var stacks []uint64
	for _, tid := range tids {
		if got, want := must(p.PointerRegister(tid))(t), must(other.PointerRegister(tid))(t); got != want {
			t.Errorf("thread %d: pointer %#x, want %#x", tid, got, want)
		}
		// A thread may have run on, but not as far as another's stack.
		got, want := must(p.Registers(tid))(t).SP(), must(other.Registers(tid))(t).SP()
		if max(got, want)-min(got, want) > 16<<10 || slices.Contains(stacks, want) {
			t.Errorf("thread %d: stack pointer %#x, and %#x when paused", tid, got, want)
		}
		stacks = append(stacks, want)
	}
	p.EndPreview()
	_, err := p.Registers(tids[0])
	wantError(t, err, "already traced")
}
