package live

import (
	"context"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
)

// session is a scenario of running.c, paused before it begins.
type session struct {
	*Process
	fixture *lab.Process
}

func (s session) at(name string) uint64 { return s.fixture.Reports.Named(name)[0].Address }

func (s session) hit(name string) backend.Stop {
	return backend.Stop{Reason: backend.AtBreakpoint, Thread: s.pid, Addr: s.at(name)}
}

func (s session) exit(code int) backend.Stop {
	return backend.Stop{Reason: backend.Exited, Thread: s.pid, ExitCode: code}
}

func begin(t *testing.T, args ...string) session {
	t.Helper()
	fixture := lab.Start(t, build(t, "running.c"), args...)
	p := attach(t, fixture)
	check(t, p.Pause(t.Context()))
	fixture.Send(t, "")
	return session{p, fixture}
}

// bothWays runs a test with hardware breakpoints, and with trap instructions.
func bothWays(t *testing.T, args []string, test func(*testing.T, session)) {
	for _, kind := range []string{"hardware", "traps"} {
		t.Run(kind, func(t *testing.T) {
			s := begin(t, args...)
			s.group.PreferHardware = kind == "hardware"
			test(t, s)
		})
	}
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func briefly(t *testing.T) context.Context { return within(t, 50*time.Millisecond) }

func next(t *testing.T, p *Process) backend.Stop {
	t.Helper()
	return must(p.Continue(within(t, patience)))(t)
}

func wantStop(t *testing.T, p *Process, want backend.Stop) {
	t.Helper()
	if got := next(t, p); got != want {
		t.Fatalf("stopped with %+v, want %+v", got, want)
	}
}

func wantStep(t *testing.T, s session, to uint64) {
	t.Helper()
	stop := must(s.StepInstruction(within(t, patience), s.pid))(t)
	if pc := must(s.Registers(s.pid))(t).PC(); stop.Reason != backend.Stepped || pc != to {
		t.Fatalf("stepped to %#x with %+v, want %#x", pc, stop, to)
	}
}

// The threads also receive a stream of signals, and the breakpoint is often set anew.
func TestEveryHitCountsOnce(t *testing.T) {
	bothWays(t, []string{"crowd", "8"}, func(t *testing.T, s session) {
		original := readWord(t, s.Process, s.at("target"))
		check(t, s.SetBreakpoint(s.at("target")))
		if got := readWord(t, s.Process, s.at("target")); got != original {
			t.Errorf("the trap shows: %#x, want %#x", got, original)
		}
		hits := map[int]int{}
		stop := next(t, s.Process)
		for n := 0; stop.Reason == backend.AtBreakpoint; n, stop = n+1, next(t, s.Process) {
			hits[stop.Thread]++
			if pc := must(s.Registers(stop.Thread))(t).PC(); pc != s.at("target") {
				t.Fatalf("thread %d is at %#x", stop.Thread, pc)
			}
			if n%7 == 0 {
				check(t, s.ClearBreakpoint(s.at("target")))
				check(t, s.SetBreakpoint(s.at("target")))
			}
		}
		if counts := slices.Collect(maps.Values(hits)); stop != s.exit(0) || !slices.Equal(counts, slices.Repeat([]int{8}, 32)) {
			t.Errorf("ended with %+v after hits %v", stop, counts)
		}
	})
}

func TestResumeLeavesNothingBehind(t *testing.T) {
	bothWays(t, []string{"crowd", "2000"}, func(t *testing.T, s session) {
		check(t, s.SetBreakpoint(s.at("target")))
		for range 20 {
			check(t, s.SetWatchpoint(next(t, s.Process).Thread, s.at("calls"), 8))
		}
		check(t, s.Resume())
		wantSuccess(t, s.fixture)
	})
}

func TestForkVforkAndExec(t *testing.T) {
	bothWays(t, []string{"family"}, func(t *testing.T, s session) {
		check(t, s.SetBreakpoint(s.at("target")))
		check(t, s.SetWatchpoint(s.pid, s.at("area"), 8))
		for range 3 {
			wantStop(t, s.Process, s.hit("target"))
		}
		offset := s.at("target") - must(s.Auxv())(t)[9]
		wantStop(t, s.Process, backend.Stop{Reason: backend.Executed, Thread: s.pid})
		moved := must(s.Auxv())(t)[9] + offset
		check(t, s.SetBreakpoint(moved))
		wantStop(t, s.Process, backend.Stop{Reason: backend.AtBreakpoint, Thread: s.pid, Addr: moved})
		wantStop(t, s.Process, s.exit(7))
		if code := s.fixture.Wait(t).ExitCode(); code != 7 {
			t.Errorf("its parent got status %d", code)
		}
	})
}

func TestSteppingThroughForkAndVfork(t *testing.T) {
	t.Setenv("LD_BIND_NOW", "1") // lazy binding would be thousands of steps
	s := begin(t, "family")
	s.group.PreferHardware = false
	check(t, s.SetBreakpoint(s.at("target")))
	wantStop(t, s.Process, s.hit("target"))
	for arrivals := 0; arrivals < 2; {
		if stop := must(s.StepInstruction(within(t, patience), s.pid))(t); stop.Reason != backend.Stepped {
			t.Fatalf("got %+v", stop)
		}
		if must(s.Registers(s.pid))(t).PC() == s.at("target") {
			arrivals++
		}
	}
	wantStop(t, s.Process, backend.Stop{Reason: backend.Executed, Thread: s.pid})
	wantStop(t, s.Process, s.exit(7))
}

func TestMainThreadExitsFirst(t *testing.T) {
	s := begin(t, "outlived")
	check(t, s.SetBreakpoint(s.at("target")))
	stop := next(t, s.Process)
	if threads := must(s.Threads())(t); stop.Reason != backend.AtBreakpoint || len(threads) != 1 || threads[0].ID != stop.Thread {
		t.Fatalf("got %+v with threads %v", stop, threads)
	}
	check(t, s.Resume())
	if code := s.fixture.Wait(t).ExitCode(); code != 7 {
		t.Errorf("status %d", code)
	}
}

// The sequence is load-exclusive to store-exclusive on arm64, and rep movsb on x86-64.
func TestSequences(t *testing.T) {
	bothWays(t, []string{"sequences", "5"}, func(t *testing.T, s session) {
		check(t, s.SetBreakpoint(s.at("add_sequence")))
		wantStop(t, s.Process, s.hit("add_sequence"))
		wantStep(t, s, s.at("add_end"))
		wantStop(t, s.Process, s.hit("add_sequence"))
		wantStop(t, s.Process, s.hit("add_sequence"))
		check(t, s.ClearBreakpoint(s.at("add_sequence")))
		check(t, s.SetWatchpoint(s.pid, s.at("counter"), 1))
		for want := range uint64(3) {
			wantStop(t, s.Process, backend.Stop{Reason: backend.AtWatchpoint, Thread: s.pid, Addr: s.at("counter")})
			if got := readWord(t, s.Process, s.at("counter")); got != 3+want {
				t.Fatalf("the counter is %d, want %d", got, 3+want)
			}
		}
		wantStop(t, s.Process, s.exit(0))
	})
}

func TestBlockingSystemCall(t *testing.T) {
	t.Run("passed", func(t *testing.T) {
		bothWays(t, []string{"blocks"}, func(t *testing.T, s session) {
			check(t, s.SetBreakpoint(s.at("read_call")))
			check(t, s.SetBreakpoint(s.at("target"))) // each hit makes the call start again
			hits := map[uint64]int{}
			stop := next(t, s.Process)
			for ; stop.Reason == backend.AtBreakpoint; stop = next(t, s.Process) {
				hits[stop.Addr]++
			}
			if stop != s.exit(0) || hits[s.at("read_call")] != 1 || hits[s.at("target")] != 3 {
				t.Errorf("ended with %+v after hits %v", stop, hits)
			}
		})
	})
	t.Run("stepped", func(t *testing.T) {
		s := begin(t, "blocks", "1")
		check(t, s.SetBreakpoint(s.at("read_call")))
		wantStop(t, s.Process, s.hit("read_call"))
		check(t, syscall.Kill(s.pid, syscall.SIGWINCH))
		for range 2 {
			if stop := must(s.StepInstruction(briefly(t), s.pid))(t); stop.Reason != backend.Interrupted {
				t.Fatalf("got %+v", stop)
			}
		}
		check(t, syscall.Kill(s.pid, syscall.SIGUSR1))
		wantStep(t, s, s.at("on_signal"))
		check(t, s.ClearBreakpoint(s.at("read_call")))
		s.fixture.Send(t, "")
		wantStop(t, s.Process, s.exit(0))
	})
}

func TestOnlyFatalSignalsStop(t *testing.T) {
	s := begin(t, "signals")
	check(t, s.SetBreakpoint(s.at("target")))
	crasher := next(t, s.Process).Thread
	wantStop(t, s.Process, backend.Stop{Reason: backend.Signalled, Thread: crasher, Signal: int(syscall.SIGSEGV)})
	wantStop(t, s.Process, backend.Stop{Reason: backend.Exited, Thread: s.pid, Signal: int(syscall.SIGSEGV)})
}

func TestWatchpointsInANewThread(t *testing.T) {
	for _, watched := range [][2]uint64{{0, 1}, {2, 2}, {1, 3}, {4, 4}, {8, 8}, {7, 2}, {6, 12}, {8, 24}} {
		s := begin(t, "writes")
		s.ReportNewThreads(true)
		born := next(t, s.Process)
		if born.Reason != backend.NewThread {
			t.Fatalf("got %+v", born)
		}
		first, size, pair := watched[0], watched[1], s.at("area")+72 // the second half of a 16-byte store
		check(t, s.SetWatchpoint(born.Thread, s.at("area")+first, size))
		check(t, s.SetWatchpoint(born.Thread, pair, 8))
		for i := first; i < first+size; i++ {
			wantStop(t, s.Process, backend.Stop{Reason: backend.AtWatchpoint, Thread: born.Thread, Addr: s.at("area") + first})
			if got := readWord(t, s.Process, s.at("area")+i); got != i+1 {
				t.Fatalf("watching %v: stopped with %#x at byte %d", watched, got, i)
			}
		}
		wantStop(t, s.Process, backend.Stop{Reason: backend.AtWatchpoint, Thread: born.Thread, Addr: pair})
		wantStop(t, s.Process, s.exit(0))
	}
}

func TestRunningOutOfDebugRegisters(t *testing.T) {
	fixture := lab.Start(t, build(t, "running.c"), "once")
	var warned warnings
	s := session{must(Attach(fixture.PID, monitor.New(&warned)))(t), fixture}
	defer s.Close()
	for i := range uint64(17) { // addresses that never run
		check(t, s.SetBreakpoint(s.at("area")+128+4*i))
	}
	check(t, s.SetBreakpoint(s.at("target")))
	if len(warned) != 1 || !strings.Contains(warned[0], "SIGKILL") {
		t.Errorf("warnings: %q", warned)
	}
	check(t, s.SetWatchpoint(s.pid, s.at("area"), 8))
	wantError(t, s.SetWatchpoint(s.pid, s.at("calls"), 128), "out of debug registers. A thread has ")
	wantError(t, s.SetWatchpoint(s.pid, s.at("calls"), 1<<62), "out of debug registers")
	wantError(t, s.SetBreakpoint(8), "not mapped")
	fixture.Send(t, "")
	wantStop(t, s.Process, s.hit("target"))
	wantStop(t, s.Process, backend.Stop{Reason: backend.AtWatchpoint, Thread: s.pid, Addr: s.at("area")})
	wantStop(t, s.Process, s.exit(0))
}
