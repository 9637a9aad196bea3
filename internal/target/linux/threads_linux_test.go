package linux_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/test/lab"
)

func TestRawCloneAndUnjoinedThread(t *testing.T) {
	h := startHost(t)
	clone := int(h.do("unjoined", "clone")[0].Int(t))
	verify := func(s *subject) {
		s.check(h.Reports, "own")
		for tid, want := range map[int]int{h.main: 0, h.other: 0, clone: h.main} {
			if got := must(s.ThreadPointer(tid)).Owner; got != want {
				t.Errorf("the owner of thread %d's pointer is %d; want %d", tid, got, want)
			}
		}
	}
	verify(attach(t, h.Process))
	path := h.Core(t)
	verify(openCore(t, path, "", ""))

	s := must(tryOpen(t, withoutPointers{must(core.Open(path, nil))}, "", ""))
	s.check(h.Reports, "own")
	if pointer, err := s.ThreadPointer(clone); !errors.Is(err, fault.Unreadable) {
		t.Errorf("the clone's pointer was recovered as %+v, %v", pointer, err)
	}
}

func TestPIDNamespace(t *testing.T) {
	command := exec.Command(buildHost(t).Path)
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	if os.Getuid() != 0 {
		command.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
	}
	h := host{Process: lab.StartCommand(t, command), t: t}
	h.do("clone")
	s := attach(t, h.Process)
	s.pause()
	path := dump(s, true)
	for _, s := range []*subject{s, openCore(t, path, "", "")} {
		threads := must(s.Threads())
		owners := 0
		for _, thread := range threads {
			if owner := must(s.ThreadPointer(thread.ID)).Owner; owner == h.PID {
				owners++
			} else if owner != 0 {
				t.Errorf("the owner of thread %d's pointer is %d", thread.ID, owner)
			}
		}
		if len(threads) != 3 || owners != 1 {
			t.Errorf("%d of %d threads share the main thread's pointer; want 1 of 3", owners, len(threads))
		}
	}
	recovered := must(tryOpen(t, withoutPointers{must(core.Open(path, nil))}, "", ""))
	if got, want := must(recovered.address(h.PID, "own", nil)), h.Reports.Find(t, 1, "own").Address; got != want {
		t.Errorf("own is at %#x; want %#x", got, want)
	}
}

// BenchmarkPaused measures what remains to be done in the pause, after a rehearsal.
func BenchmarkPaused(b *testing.B) {
	const threads = 5000
	program := lab.Build(b, lab.Spec{Sources: []string{"crowd.c"}})
	process := lab.Start(b, program, library(b, lab.Spec{}, "plugin", large).Path, strconv.Itoa(threads-1))
	s, tids := attach(b, process), process.Reports.TIDs()
	for _, name := range []string{"own", "plugin"} {
		m, _ := s.variable(name)
		run := func() {
			must(s.Modules())
			for _, tid := range tids {
				must(s.Block(tid, m, nil))
			}
		}
		run()
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s.resume()
				s.pause()
				b.StartTimer()
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*threads), "ns/thread")
		})
	}
}
