package live

import (
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/test/lab"
)

func TestPreviewStopsThreadsOnlyOnce(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle", "5")
	p, other := attach(t, fixture), attach(t, fixture)
	tids := must(procfs.Threads(fixture.PID))(t)
	p.Preview(tids)
	must(p.Registers(tids[0]))(t)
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

func TestPreviewStopsOneThreadForAllPointers(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle")
	p, other := attach(t, fixture), attach(t, fixture)
	eventually(t, "all sleep", func() bool { return states(fixture.PID) == "SSSS" })
	p.Preview(nil)
	must(p.PointerRegister(fixture.PID))(t)
	eventually(t, "all sleep again", func() bool { return states(fixture.PID) == "SSSS" })
	asleep, ok := p.Asleep(fixture.PID)
	check(t, other.Pause(t.Context()))
	if want := must(other.Registers(fixture.PID))(t); !ok || asleep.SP() != want.SP() || asleep.PC()-want.PC() > 4 {
		t.Errorf("asleep at %+v, and paused at %+v", asleep, want)
	}
	for _, want := range fixture.Reports.Named("pointer") {
		if got := must(p.PointerRegister(want.TID))(t); got != want.Address {
			t.Errorf("thread %d: pointer %#x, want %#x", want.TID, got, want.Address)
		}
	}
}

func TestFrozenCopyHoldsOneMomentOrSaysSo(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle")
	p, other := attach(t, fixture), attach(t, fixture)
	mine := fixture.Reports.Named("mine")
	for name, beyond := range map[string]func(){
		"another page": func() { readWord(t, p, mine[1].Address) },
		"registers":    func() { _, _ = p.Registers(fixture.PID) },
		"mappings":     func() { _, _ = p.Mappings() },
		"a write":      func() { _ = p.WriteMemory(mine[0].Address, []byte{9}) },
		"a run":        func() { _, _ = p.Continue(t.Context()) },
	} {
		check(t, other.WriteMemory(mine[0].Address, []byte{1}))
		p.Preview(nil)
		readWord(t, p, mine[0].Address)
		wantError(t, p.ReadMemory(8, []byte{0}), "not mapped")
		p.EndPreview()
		check(t, p.Freeze(t.Context()))
		wantUntraced(t, fixture.PID)

		check(t, other.WriteMemory(mine[0].Address, []byte{2}))
		wantError(t, p.ReadMemory(16, []byte{0}), "0x10: it is not mapped")
		if got := readWord(t, p, mine[0].Address); got != 1 || len(must(p.Threads())(t)) != 4 || p.Missed() {
			t.Errorf("the copy holds %d; missed: %v", got, p.Missed())
		}
		if beyond(); !p.Missed() {
			t.Errorf("asking for %s went unnoticed", name)
		}
		check(t, p.Resume())
		if got := readWord(t, p, mine[0].Address); got != 2 {
			t.Errorf("after %s, the process holds %d", name, got)
		}
	}
}
