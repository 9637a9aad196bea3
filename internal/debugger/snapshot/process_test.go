package snapshot

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

const source = `#include "report.h"
__thread char mine;
static void work(long n) { mine = n; REPORT(mine); }
int main(void) {
	work(0);
	for (long n = 1; n <= 3; n++) report_spawn("worker", work, n);
	report_done();
}`

// start returns a fixture and two handles on it. While the other is paused, p cannot stop any thread.
func start(t *testing.T) (fixture *lab.Process, p *Process, other *live.Process) {
	t.Helper()
	fixture = lab.Start(t, lab.Build(t, lab.Spec{Name: "idle", Text: map[string]string{"idle.c": source}}))
	attach := func() *live.Process {
		process := must(live.Attach(fixture.PID, nil))(t)
		t.Cleanup(func() { check(t, process.Close()) })
		return process
	}
	return fixture, &Process{Process: attach()}, attach()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func readByte(t *testing.T, p *Process, addr uint64) byte {
	t.Helper()
	var data [1]byte
	check(t, p.ReadMemory(addr, data[:]))
	return data[0]
}

func TestRehearsalStopsExpectedThreadsTogetherAndOnce(t *testing.T) {
	fixture, p, other := start(t)
	end := p.rehearse()
	p.expect(must(p.Threads())(t))
	must(p.Registers(fixture.PID))(t)
	check(t, other.Pause(t.Context()))
	var stacks []uint64
	for _, tid := range fixture.Reports.TIDs() {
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
	end()
	_, err := p.Registers(fixture.PID)
	wantError(t, err, "already traced")
}

func TestRehearsalStopsOneThreadForAllPointers(t *testing.T) {
	fixture, p, other := start(t)
	defer p.rehearse()()
	must(p.PointerRegister(fixture.PID))(t)
	worker := fixture.Reports.TIDs()[1]
	for deadline := time.Now().Add(time.Minute); p.Asleep(worker) == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	asleep := p.asleep(worker)
	check(t, other.Pause(t.Context()))
	if want := must(other.Registers(worker))(t); asleep == nil || asleep.SP() != want.SP() || asleep.PC()-want.PC() > 4 {
		t.Errorf("asleep at %+v, and paused at %+v", asleep, want)
	}
	for _, tid := range fixture.Reports.TIDs() {
		if got, want := must(p.PointerRegister(tid))(t), must(other.PointerRegister(tid))(t); got != want {
			t.Errorf("thread %d: pointer %#x, want %#x", tid, got, want)
		}
	}
}

func TestCopyHoldsOneMomentOrSaysSo(t *testing.T) {
	fixture, p, other := start(t)
	mine := fixture.Reports.Named("mine")
	for name, beyond := range map[string]func(){
		"another page": func() { readByte(t, p, mine[1].Address) },
		"registers":    func() { _, _ = p.Registers(fixture.PID) },
		"mappings":     func() { _, _ = p.Mappings() },
		"a write":      func() { _ = p.WriteMemory(mine[0].Address, []byte{9}) },
		"a run":        func() { _ = p.Pause(t.Context()) },
	} {
		check(t, other.WriteMemory(mine[0].Address, []byte{1}))
		end := p.rehearse()
		readByte(t, p, mine[0].Address)
		wantError(t, p.ReadMemory(8, []byte{0}), "not mapped")
		if err := p.WriteMemory(mine[0].Address, []byte{9}); !errors.Is(err, ErrRepeated) || !end() {
			t.Errorf("a write in a rehearsal gives %v", err)
		}
		end = p.useCopy()
		check(t, p.Pause(t.Context()))
		check(t, other.Pause(t.Context())) // so the copy has let the threads go

		check(t, other.WriteMemory(mine[0].Address, []byte{2}))
		check(t, other.Resume())
		wantError(t, p.ReadMemory(16, []byte{0}), "0x10: it is not mapped")
		if got := readByte(t, p, mine[0].Address); got != 1 || len(must(p.Threads())(t)) != 4 || p.missed {
			t.Errorf("the copy holds %d; missed: %v", got, p.missed)
		}
		if beyond(); !end() {
			t.Errorf("asking for %s went unnoticed", name)
		}
		if got := readByte(t, p, mine[0].Address); got != 2 {
			t.Errorf("after %s, the process holds %d", name, got)
		}
	}
}
