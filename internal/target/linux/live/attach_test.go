package live

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/test/lab"
)

func TestReadsRunningAndPaused(t *testing.T) {
	program := build(t, "paused.c")
	for scenario, threads := range map[string]int{"idle": 4, "leaderless": 3} {
		t.Run(scenario, func(t *testing.T) {
			fixture := lab.Start(t, program, scenario)
			eventually(t, "the main thread settles", func() bool { return procfs.Alive(fixture.PID, fixture.PID) == (threads == 4) })
			p := attach(t, fixture)
			for range 2 {
				checkThreads(t, p, fixture, threads)
				checkFiles(t, p, program)
				if err := p.ReadMemory(8, make([]byte, 8)); !errors.Is(err, fault.Unreadable) {
					t.Errorf("reading address 8: %v", err)
				}
				if first := p.Epoch(); (first == p.Epoch()) != p.Paused() {
					t.Errorf("the epoch is wrong for paused = %v", p.Paused())
				}
				check(t, p.Pause(t.Context()))
			}
			addr := fixture.Reports.Named("mine")[0].Address
			check(t, p.WriteMemory(addr, []byte{42}))
			if got := readWord(t, p, addr); got != 42 {
				t.Errorf("read %d after writing 42", got)
			}
			check(t, p.Resume())
			wantUntraced(t, fixture.PID)
		})
	}
}

func checkThreads(t *testing.T, p *Process, fixture *lab.Process, count int) {
	t.Helper()
	threads := must(p.Threads())(t)
	if len(threads) != count {
		t.Fatalf("threads: %v, want %d", threads, count)
	}
	for _, want := range fixture.Reports.All(t, "mine") {
		if !slices.Contains(threads, backend.Thread{ID: want.TID, Name: "a) (b"}) || p.InnerID(want.TID) != want.TID {
			t.Errorf("thread %d is not right in %v", want.TID, threads)
		}
		if got := readWord(t, p, want.Address); int64(got) != want.Int(t) {
			t.Errorf("thread %d holds %d, want %s", want.TID, got, want.Value)
		}
		if got := must(p.PointerRegister(want.TID))(t); got != fixture.Reports.Find(t, want.TID, "pointer").Address {
			t.Errorf("thread %d has pointer %#x", want.TID, got)
		}
		// A thread's TLS is at the top of its stack.
		if regs := must(p.Registers(want.TID))(t); want.Address-regs.SP() > 1<<18 || regs.Floating == nil {
			t.Errorf("thread %d has registers %x", want.TID, regs.Words)
		}
	}
	_, err := p.PointerRegister(os.Getpid())
	wantError(t, err, "has no thread")
	_, err = p.Registers(os.Getpid())
	wantError(t, err, "has no thread")
}

func checkFiles(t *testing.T, p *Process, program *lab.Program) {
	t.Helper()
	entry := must(p.Auxv())(t)[9]
	if !slices.ContainsFunc(must(p.Mappings())(t), func(m backend.Mapping) bool {
		return m.Start <= entry && entry < m.End && m.Exec && m.Path == program.Path && must(os.Readlink(m.Handle))(t) == m.Path
	}) {
		t.Errorf("no mapping of the program holds its entry point %#x", entry)
	}
	if !os.SameFile(must(os.Stat(p.Executable()))(t), must(os.Stat(p.Root()+program.Path))(t)) {
		t.Errorf("%s is not the program", p.Executable())
	}
}

func TestPointersAreLearntOnce(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle", "70")
	p := attach(t, fixture)
	for _, tid := range must(procfs.Threads(fixture.PID))(t) {
		must(p.PointerRegister(tid))(t)
	}
	wantUntraced(t, fixture.PID)
	other := attach(t, fixture)
	check(t, other.Pause(t.Context())) // so p cannot stop any thread again
	for _, thread := range must(p.Threads())(t) {
		if got, want := must(p.PointerRegister(thread.ID))(t), must(other.PointerRegister(thread.ID))(t); got != want {
			t.Errorf("thread %d: pointer %#x, want %#x", thread.ID, got, want)
		}
	}
	tid := fixture.Reports[0].TID
	p.known[tid] = knownThread{started: p.known[tid].started - 1, pointer: 1} // an earlier thread with this id
	_, err := p.PointerRegister(tid)
	wantError(t, err, "already traced")
}

func TestAttachRefusals(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "idle")
	refused := func(pid int, text string) {
		t.Helper()
		_, err := Attach(pid, nil)
		wantError(t, err, text)
	}
	refused(1<<30, "no such process")
	refused(-1, "no such process")
	refused(os.Getpid(), "tlv itself")
	refused(fixture.Reports[0].TID, "attach to its process, "+strconv.Itoa(fixture.PID))
	p := attach(t, fixture)
	check(t, p.Pause(t.Context()))
	refused(fixture.PID, "(pid "+strconv.Itoa(os.Getpid())+")")
	check(t, p.Resume())
	check(t, syscall.Kill(fixture.PID, syscall.SIGKILL))
	eventually(t, "it is a zombie", func() bool { return states(fixture.PID) == "Z" })
	refused(fixture.PID, "zombie")
}

func TestAttachWithoutPermission(t *testing.T) {
	fixture := lab.Start(t, build(t, "paused.c"), "private")
	cmd := exec.Command("/proc/self/exe", "victim", "cycle", strconv.Itoa(fixture.PID))
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	output, err := cmd.Output()
	if !bytes.Contains(output, []byte("CAP_SYS_PTRACE")) || !bytes.Contains(output, []byte("ptrace_scope")) {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestLaunch(t *testing.T) {
	program := build(t, "running.c")
	var output bytes.Buffer
	p := must(Launch(Command{Path: program.Path, Args: []string{"once"}, Stdout: &output}, nil))(t)
	defer p.Close()
	if pc, entry := must(p.Registers(p.PID()))(t).PC(), must(p.Auxv())(t)[9]; pc != entry {
		t.Errorf("stopped at %#x, want %#x", pc, entry)
	}
	if !slices.ContainsFunc(must(p.Mappings())(t), func(m backend.Mapping) bool { return strings.Contains(m.Path, "libc.so") }) {
		t.Error("libc is not loaded")
	}
	if group := must(syscall.Getpgid(p.PID()))(t); group != p.PID() {
		t.Errorf("process group %d", group)
	}
	wantStop(t, p, backend.Stop{Reason: backend.Exited, Thread: p.PID()})
	if !strings.HasSuffix(output.String(), "ready\n") {
		t.Errorf("output: %q", &output)
	}
	_, err := p.Continue(t.Context())
	wantError(t, err, "has exited")
	_, err = Launch(Command{Path: program.Path + "-absent"}, nil)
	wantError(t, err, "no such file")
}

func TestLaunchedProcessEnds(t *testing.T) {
	for _, end := range []func(*Process) error{(*Process).Close, (*Process).Kill} {
		p := must(Launch(Command{Path: build(t, "paused.c").Path, Args: []string{"leaderless"}}, nil))(t)
		check(t, end(p))
		if left := states(p.PID()); left != "" {
			t.Errorf("threads are left: %s", left)
		}
		check(t, p.Close())
	}
}

func TestLaunchedProcessDiesWithTlvUnlessDetached(t *testing.T) {
	path := build(t, "paused.c").Path
	var pids []int
	for _, role := range []string{"detach", "launch"} {
		debugger := startVictim(t, role, path, "leaderless")
		pid := debugger.Reports[0].TID
		pids = append(pids, pid)
		eventually(t, "it runs", func() bool { return states(pid) == "ZSSS" })
		debugger.Kill()
	}
	eventually(t, "the tied one dies", func() bool { return len(states(pids[1])) <= 1 })
	if got := states(pids[0]); got != "ZSSS" {
		t.Fatalf("the detached one has threads %q", got)
	}
	check(t, syscall.Kill(pids[0], syscall.SIGKILL))
}
