package harm

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
	"github.com/tlv/tlv/proc"
	"github.com/tlv/tlv/ptrace"
)

func buildObserved(t *testing.T, libc lab.Libc, stripped bool) *lab.Program {
	t.Helper()
	spec := lab.Spec{Sources: []string{"observed.c"}, Libc: libc}
	if stripped {
		spec.LinkFlags = []string{"-static", "-s"}
	}
	return lab.Build(t, spec)
}

func eachLibc(t *testing.T, test func(*testing.T, lab.Libc)) {
	t.Helper()
	for name, libc := range map[string]lab.Libc{"glibc": lab.Glibc, "musl": lab.Musl} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, libc)
		})
	}
}

func nonblocking(p *lab.Process) []string { return append(tlvtest.Attach(p), "--nonblocking") }

func topOf(p *lab.Process, expr string, samples int) []string {
	return []string{"top", strconv.Itoa(p.PID), expr, "--nonblocking", "--interval=1ms", "--count=" + strconv.Itoa(samples)}
}

func interruptions(t *testing.T, p *lab.Process) int64 {
	t.Helper()
	return p.Step(t).All(t, "interruptions")[0].Int(t)
}

// byOwnIDs gives records the thread ids that the fixture knows.
func byOwnIDs(t *testing.T, records tlvtest.Records) tlvtest.Records {
	t.Helper()
	for i, record := range records {
		if inner := tlvtest.Decode[struct {
			ID int `json:"ns_tid"`
		}](t, record).ID; inner != 0 {
			records[i].Thread = inner
		}
	}
	return records
}

func TestNonblockingReadsEveryThread(t *testing.T) {
	eachLibc(t, func(t *testing.T, libc lab.Libc) {
		for _, c := range []struct {
			expr                string
			stripped, container bool
		}{{"own", false, false}, {"errno", true, false}, {"own", false, true}} {
			cmd := exec.Command(buildObserved(t, libc, c.stripped).Path, "crowd")
			if c.container {
				cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
				if os.Getuid() != 0 {
					cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
				}
			}
			p := lab.StartCommand(t, cmd)
			raw := int(p.Reports.All(t, "raw")[0].Int(t))
			for _, records := range []tlvtest.Records{tlvtest.JSON(t, nonblocking(p), "thread all print "+c.expr), tlvtest.JSON(t, topOf(p, c.expr, 2))} {
				records = byOwnIDs(t, records)
				records.Match(t, p.Reports.All(t, c.expr))
				if got := records.Find(t, raw, c.expr); got.Error.Code != "unsupported" || !strings.Contains(got.Error.Message, "raw clone") {
					t.Errorf("%+v: the raw clone has %s", c, got.Line)
				}
			}
			if n := interruptions(t, p); n != 0 {
				t.Errorf("%+v: %d system calls returned EINTR", c, n)
			}
		}
	})
}

func TestNonblockingRefusesWhatNeedsAStop(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, buildObserved(t, lab.Glibc, false), "poll")
	core := filepath.Join(t.TempDir(), "core")
	commands := []string{
		"regs", "print $pc", "stack", "locals", "print mode", "set own = 1", "break main", "watch own", "continue", "next",
		"step-instruction", "dump " + core, "find -pause 101", "crash", "print $_siginfo",
	}
	records := tlvtest.JSON(t, nonblocking(p), commands...)
	if len(records) != len(commands) {
		t.Fatalf("%d commands gave\n%s", len(commands), records)
	}
	for i, record := range records {
		if !strings.Contains(record.Error.Message, "--nonblocking") {
			t.Errorf("%s gave %s", commands[i], record.Line)
		}
	}
	if _, err := os.Stat(core); err == nil {
		t.Error("dump left a file")
	}
	if text := tlvtest.Text(t, nonblocking(p), "threads", "tls", "explain own", "keys", "find 101"); !strings.Contains(text, "with no stop") {
		t.Errorf("explain does not say where the pointer is from:\n%s", text)
	}
	if n := interruptions(t, p); n != 0 {
		t.Errorf("%d system calls returned EINTR", n)
	}
}

func TestNonblockingBesideAnotherTracer(t *testing.T) {
	eachLibc(t, func(t *testing.T, libc lab.Libc) {
		p := lab.Start(t, buildObserved(t, libc, false), "poll")
		tracer, err := ptrace.New()
		check(t, err)
		defer tracer.Close()
		check(t, tracer.Do(func() error {
			main := ptrace.Thread(p.PID)
			for _, tid := range p.Reports.All(t, "own").TIDs() {
				err = errors.Join(err, ptrace.Thread(tid).Seize())
			}
			if err := errors.Join(err, main.Interrupt()); err != nil {
				return err
			}
			_, err := tracer.Wait(t.Context(), main)
			return err
		}))
		tlvtest.JSON(t, nonblocking(p), "thread all print own").Match(t, p.Reports.All(t, "own"))
		if result := tlvtest.Run(t, tlvtest.Attach(p), "print own"); result.Status != 2 || !strings.Contains(result.Stderr, "--nonblocking") {
			t.Errorf("an ordinary attach gives status %d and %q", result.Status, result.Stderr)
		}
	})
}

func TestNonblockingWhileThreadsComeAndGo(t *testing.T) {
	eachLibc(t, func(t *testing.T, libc lab.Libc) {
		const samples = 100
		p := lab.Start(t, buildObserved(t, libc, false), "churn")
		ofMain := 0
		for _, record := range tlvtest.JSON(t, topOf(p, "own", samples)) {
			switch value := string(record.Value); {
			case record.Thread == p.PID && value == "100":
				ofMain++
			case record.Error.Code == "unsupported", value == "0", value == strconv.Itoa(record.Thread):
			default:
				t.Errorf("got %s", record.Line)
			}
		}
		if ofMain != samples {
			t.Errorf("the main thread has its value in %d of %d samples", ofMain, samples)
		}
	})
}

func TestNonblockingValueEndsWithItsThread(t *testing.T) {
	eachLibc(t, func(t *testing.T, libc lab.Libc) {
		p := lab.Start(t, buildObserved(t, libc, false), "mortal")
		target, err := proc.Attach(p.PID, &proc.Options{Nonblocking: true})
		check(t, err)
		defer target.Close()
		read := func(want lab.Report) proc.Value {
			thread, err := target.Thread(want.TID)
			check(t, err)
			own, err := thread.Eval("own")
			check(t, err)
			if got, err := proc.Snapshot(t.Context(), target, own.Int); err != nil || got != want.Int(t) {
				t.Errorf("own is %d, %v; want %d", got, err, want.Int(t))
			}
			return own
		}
		first := p.Reports.All(t, "mortal")[0]
		kept := read(first)
		second := p.Step(t).All(t, "mortal")[0]
		read(second)
		if got, err := kept.Int(); !errors.Is(err, proc.ErrUnreadable) {
			t.Errorf("the ended thread's own at %#x is %d, %v; the next thread's is at %#x", first.Address, got, err, second.Address)
		}
		if err := target.Pause(t.Context()); !errors.Is(err, proc.ErrUnsupported) {
			t.Errorf("Pause gives %v", err)
		}
	})
}
