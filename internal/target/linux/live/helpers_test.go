package live

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/test/lab"
)

const patience = 2 * time.Minute

// TestMain doubles as a debugger that tests can kill.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "victim" {
		fmt.Println(victim(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func victim(role string, args []string) error {
	if role == "launch" || role == "detach" {
		p, err := Launch(Command{Path: args[0], Args: args[1:]}, nil)
		if err != nil {
			return err
		}
		detach := map[string]func() error{"launch": p.Resume, "detach": p.Detach}[role]
		fmt.Printf("%d\t%v\t0x0\t0\nready\n", p.PID(), detach())
		time.Sleep(patience)
		return p.Close()
	}
	pid, _ := strconv.Atoi(args[0])
	p, err := Attach(pid, nil)
	if err != nil {
		return err
	}
	if role == "break" {
		addr, _ := strconv.ParseUint(args[1], 10, 64)
		if err := p.SetBreakpoint(addr); err != nil {
			return err
		}
	}
	fmt.Println("ready")
	for err == nil {
		switch role {
		case "cycle":
			if err = p.Pause(context.Background()); err == nil {
				err = p.Resume()
			}
		default:
			_, err = p.Continue(context.Background())
		}
	}
	return err
}

func startVictim(t *testing.T, args ...string) *lab.Process {
	t.Helper()
	return lab.StartCommand(t, exec.Command(must(os.Executable())(t), append([]string{"victim"}, args...)...))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got error %v, want one line with %q", err, text)
	}
}

func build(t testing.TB, source string) *lab.Program {
	t.Helper()
	return lab.Build(t, lab.Spec{Sources: []string{source}, Flags: []string{"-O1"}})
}

// warnings is a monitor's display.
type warnings []string

func (*warnings) Progress(string, uint64, uint64) {}
func (*warnings) EndProgress()                    {}
func (w *warnings) Warn(message string)           { *w = append(*w, message) }

func attach(t testing.TB, fixture *lab.Process) *Process {
	t.Helper()
	p := must(Attach(fixture.PID, nil))(t)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func readWord(t *testing.T, p *Process, addr uint64) uint64 {
	t.Helper()
	var word [8]byte
	check(t, p.ReadMemory(addr, word[:]))
	return binary.LittleEndian.Uint64(word[:])
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("never came true: %s", what)
		}
	}
}

// states returns the states of a process's threads, as ps shows them.
func states(pid int) string {
	var letters []byte
	tids, _ := procfs.Threads(pid)
	for _, tid := range tids {
		if task, err := procfs.ReadTask(pid, tid); err == nil {
			letters = append(letters, task.State)
		}
	}
	return string(letters)
}

func wantUntraced(t *testing.T, pid int) {
	t.Helper()
	for _, tid := range must(procfs.Threads(pid))(t) {
		if status, _ := procfs.ReadStatus(tid); status.Tracer != 0 {
			t.Fatalf("thread %d is still traced", tid)
		}
	}
}

func wantSuccess(t *testing.T, fixture *lab.Process) {
	t.Helper()
	if state := fixture.Wait(t); !state.Success() {
		t.Fatalf("the fixture ended with %v: %s", state, fixture.ReadLine(t))
	}
}
