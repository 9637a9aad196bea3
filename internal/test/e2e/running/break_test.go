package running

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

const (
	crowd, rounds = 32, 3
	oneSite       = "breakpoint: 1 sites, 0 hits"
)

// checkCrowd requires one hit for each thread and round, each followed by its printed values.
func checkCrowd(t *testing.T, records []record) {
	t.Helper()
	seen := map[string]bool{}
	for i := range crowd * rounds {
		stop, shard, round := records[3*i], records[3*i+1], records[3*i+2]
		key := shard.brief() + " " + round.brief()
		if stop.brief() != "breakpoint hit" || stop.Thread != shard.Thread || round.Value == nil || seen[key] {
			t.Fatalf("hit %d is %s with %s, which may be a repeat", i, stop.brief(), key)
		}
		seen[key] = true
	}
}

func TestEveryHitOnceWhenLaunched(t *testing.T) {
	s := run(t, scene(t, "crowd"), "break hit;"+strings.Repeat("continue;print shard, round;", crowd*rounds)+"continue;breakpoints;print shard;continue")
	checkCrowd(t, s.records[1:])
	s.records = s.records[1+3*crowd*rounds:]
	s.expect(t, "exited 0", "breakpoint: 1 sites, 96 hits", "error failed", "error failed")
}

// attached is a tlv that reads commands from a pipe.
type attached struct {
	input  io.WriteCloser
	output *bufio.Scanner
	signal func(syscall.Signal)
	wait   func() int
}

func attach(t *testing.T, p *lab.Process, flags ...string) attached {
	cmd := tlvtest.Command(t, slices.Concat([]string{"--json"}, tlvtest.Attach(p), flags)...)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return attached{input, bufio.NewScanner(output), func(s syscall.Signal) { _ = cmd.Process.Signal(s) }, func() int {
		_ = input.Close()
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}}
}

func (a attached) read(t *testing.T, count int) (records []record) {
	t.Helper()
	for len(records) < count {
		if !a.output.Scan() {
			t.Fatalf("tlv ended after %+v", records)
		}
		records = append(records, tlvtest.Decode[record](t, tlvtest.Record{Line: a.output.Text()}))
	}
	return records
}

func checkHealthy(t *testing.T, p *lab.Process) {
	t.Helper()
	p.Step(t)
	if state := p.Wait(t); !state.Success() {
		t.Errorf("the process ended with %v", state)
	}
}

func TestEveryHitOnceWhenAttached(t *testing.T) {
	p := lab.Start(t, threads(t), "serve")
	tlv := attach(t, p, "-c", "break hit\nbreak report_step\n"+strings.Repeat("continue\nprint shard, round\n", crowd*rounds)+"continue\nprint total")
	tlv.read(t, 2) // the process is paused by now, and stays traced
	p.Send(t, "")
	checkCrowd(t, tlv.read(t, 3*crowd*rounds))
	session{records: tlv.read(t, 2)}.expect(t, "breakpoint report_step", "total=96")
	if status := tlv.wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	p.AwaitReady(t)
	checkHealthy(t, p)
}

func TestSignalsToTlvLeaveTheProcessHealthy(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 0, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		t.Run(signal.String(), func(t *testing.T) {
			p := lab.Start(t, threads(t), "serve")
			// More than the debug registers hold, so that some are trap instructions.
			setUp := "watch shard if shard < 0\n" + "b bump\nb bumper\nb holder\nb quitter\nb crasher\nb contend\nb hit if round < 0\ntrace crowd\n"
			tlv := attach(t, p, "-c", setUp+"continue")
			tlv.read(t, strings.Count(setUp, "\n"))
			p.Step(t)
			session{records: tlv.read(t, 1)}.expect(t, "trace crowd")
			if tlv.signal(signal); signal == syscall.SIGINT {
				session{records: tlv.read(t, 1)}.expect(t, "interrupted")
			}
			if got := tlv.wait(); got != status {
				t.Errorf("status %d, not %d", got, status)
			}
			checkHealthy(t, p)
		})
	}
}

func TestKillBetweenCommandsLeavesNothing(t *testing.T) {
	p := lab.Start(t, threads(t), "serve")
	tlv := attach(t, p)
	_, _ = io.WriteString(tlv.input, "watch total\nbreak hit\ncontinue\n")
	tlv.read(t, 2)
	p.Send(t, "")
	session{records: tlv.read(t, 1)}.expect(t, "breakpoint hit")
	tlv.signal(syscall.SIGKILL)
	tlv.wait()
	p.AwaitReady(t)
	checkHealthy(t, p)
}

func TestPendingBreakpoints(t *testing.T) {
	s := run(t, scene(t, "plugin", library(t).Path), fmt.Sprintf(
		"break construct;trace library.c:%d n, constructed;continue;print constructed;clear 1;continue;restart;break bumpre;continue",
		lineOf(t, "library.c", "in library")))
	hits := func(before int) []string {
		return []string{
			fmt.Sprintf("tracepoint: 1 sites, %d hits", before), "trace in_library n=2 constructed=1", "trace in_library n=1 constructed=1",
		}
	}
	s.expect(t, slices.Concat([]string{"pending", "pending", oneSite}, hits(0)[:1], []string{"breakpoint construct", "constructed=0"},
		hits(0)[1:], hits(2), []string{"exited 0", "other", "pending"}, hits(0), hits(2), []string{"exited 0"})...)
	if !slices.ContainsFunc(s.records, func(r record) bool { return slices.Contains(r.Suggestions, "bumper") }) {
		t.Errorf("bumper was not suggested:\n%s", s.result.Stdout)
	}
}

func TestForkExecAndFatalSignal(t *testing.T) {
	// The parent passes the child's status, so 0 shows that the child met no trap.
	s := run(t, scene(t, "fork"), "trace hit;continue;print unused;continue")
	s.expect(t, "tracepoint: 1 sites, 0 hits", "trace hit round=0", "exec", "trace hit round=2", "signal crasher", `unused="0x0"`, "killed SIGSEGV")
	if crash := s.records[4]; crash.Signal != "SIGSEGV" || crash.Thread == s.records[1].Thread || s.result.Status != 0 {
		t.Errorf("status %d after %+v", s.result.Status, crash)
	}
}

func TestConditionsAndRefusals(t *testing.T) {
	s := run(t, scene(t, "crowd"), "break threads.c:9999;break *&total;break strlen;break hit if round = 1;clear 7;stepout;"+
		"break hit if nonsense;continue;condition 1 shard == 31 && round == 2;continue;print shard, round;continue;breakpoints")
	s.expect(t, "error no-symbol", "error failed", "error unsupported", "error syntax", "error no-symbol", "error failed",
		oneSite, "error no-symbol", oneSite, "breakpoint hit", "shard=31", "round=2", "exited 0", "breakpoint: 1 sites, 1 hits")
}
