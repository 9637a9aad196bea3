package live

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/test/lab"
)

// The busy fixture succeeds only if every thread finishes and every signal came exactly once.
func TestThousandCycles(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "busy")
	for cycle := range lab.Repeats(1000) {
		p := must(Attach(fixture.PID, nil))(t)
		if cycle%10 == 0 {
			check(t, p.Visit(must(procfs.Threads(fixture.PID))(t))[fixture.PID].Err)
		}
		check(t, p.Pause(t.Context()))
		for _, tid := range must(procfs.Threads(fixture.PID))(t) {
			if task, err := procfs.ReadTask(fixture.PID, tid); err == nil && !task.Ended() && task.State != 't' && task.State != 'D' {
				t.Fatalf("cycle %d: thread %d is in state %c", cycle, tid, task.State)
			}
		}
		check(t, p.Close())
	}
	wantUntraced(t, fixture.PID)
	wantSuccess(t, fixture)
}

func TestKillingTlvAtRandomMoments(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "busy")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 24 {
		debugger := startVictim(t, []string{"cycle", "continue"}[i%2], strconv.Itoa(fixture.PID))
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		debugger.Kill()
		if state := debugger.Wait(t); state.Exited() {
			t.Fatalf("the debugger ended by itself: %v", state)
		}
		wantUntraced(t, fixture.PID)
	}
	wantSuccess(t, fixture)
}

// This is the risk that the package's documentation states.
func TestDebugRegistersOutliveTlv(t *testing.T) {
	fixture := lab.Start(t, build(t, "running.c"), "once")
	startVictim(t, "break", strconv.Itoa(fixture.PID), fmt.Sprint(fixture.Reports.Named("target")[0].Address)).Kill()
	if status := fixture.Wait(t).Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGTRAP {
		t.Errorf("the fixture ended with status %#x: this kernel clears debug registers", status)
	}
}

func TestStoppedProcessStaysStopped(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle")
	stopped := func() bool { return states(fixture.PID) == "TTTT" }
	check(t, syscall.Kill(fixture.PID, syscall.SIGSTOP))
	eventually(t, "it stops", stopped)
	p := attach(t, fixture)
	checkThreads(t, p, fixture, 4)
	check(t, p.Pause(t.Context()))
	checkThreads(t, p, fixture, 4)
	fixture.Send(t, "")
	if stop := must(p.Continue(briefly(t)))(t); stop.Reason != backend.Interrupted {
		t.Errorf("got %+v", stop)
	}
	check(t, p.Resume())
	eventually(t, "it is stopped again", stopped)
	check(t, syscall.Kill(fixture.PID, syscall.SIGCONT))
	fixture.AwaitReady(t)
	wantSuccess(t, fixture)
}

func TestThreadThatWillNotStop(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "stuck")
	eventually(t, "it waits for its child", func() bool { return states(fixture.PID)[0] == 'D' })
	var warned warnings
	p := must(Attach(fixture.PID, monitor.New(&warned)))(t)
	check(t, p.Pause(t.Context()))
	if want := fmt.Sprintf("thread %d does not stop", fixture.PID); len(warned) != 1 || !strings.Contains(warned[0], want) {
		t.Errorf("warnings: %q", warned)
	}
	checkThreads(t, p, fixture, 4)
	_, err := p.Registers(fixture.PID)
	wantError(t, err, "does not stop")
	check(t, p.Close())
	wantUntraced(t, fixture.PID)
	fixture.Step(t)
	wantSuccess(t, fixture)
}

func TestTargetEndsMidCommand(t *testing.T) {
	program := build(t, "paused.c")
	for scenario, text := range map[string]string{"exits": "has exited", "execs": "has called exec"} {
		t.Run(scenario, func(t *testing.T) {
			for delay := range 12 {
				fixture := lab.Start(t, program, scenario, strconv.Itoa(delay*80))
				p := attach(t, fixture)
				fixture.Send(t, "")
				var err error
				for err == nil {
					err = errors.Join(p.Pause(t.Context()), p.Resume())
				}
				wantError(t, err, text)
				if err := p.ReadMemory(8, make([]byte, 8)); !errors.Is(err, fault.Unreadable) {
					t.Errorf("a later read gives %v", err)
				}
				wantSuccess(t, fixture)
			}
		})
	}
}

func TestKilledWhilePaused(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle")
	p := attach(t, fixture)
	check(t, p.Pause(t.Context()))
	check(t, syscall.Kill(fixture.PID, syscall.SIGKILL))
	eventually(t, "it dies", func() bool { return states(fixture.PID) == "ZZZZ" })
	_, err := p.Registers(fixture.PID)
	wantError(t, err, "has exited")
	wantError(t, p.ReadMemory(fixture.Reports[0].Address, make([]byte, 8)), "has exited")
	wantStop(t, p, backend.Stop{Reason: backend.Exited, Thread: fixture.PID, Signal: int(syscall.SIGKILL)})
}

// BenchmarkPause reports how long a process stands still while every thread pointer is read:
// from the request to the first thread until the last is released.
func BenchmarkPause(b *testing.B) {
	for _, threads := range []int{46, 100, 1000, 5000} {
		b.Run(strconv.Itoa(threads), func(b *testing.B) {
			fixture := lab.Start(b, build(b, "paused.c"), "idle", strconv.Itoa(threads-4))
			p := attach(b, fixture)
			var still []time.Duration
			for b.Loop() {
				check(b, p.Pause(b.Context()))
				for _, thread := range must(p.Threads())(b) {
					must(p.PointerRegister(thread.ID))(b)
				}
				since := p.group.HaltedAt
				check(b, p.Resume())
				still = append(still, time.Since(since))
			}
			slices.Sort(still)
			b.ReportMetric(still[0].Seconds()*1000, "ms-least")
			b.ReportMetric(still[len(still)/2].Seconds()*1000, "ms-median")
		})
	}
}
