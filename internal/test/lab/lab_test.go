package lab_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"

	"github.com/tlv/tlv/internal/test/lab"
)

var hits = []string{"hits.c"}

func TestEveryToolchainReportsTheTruth(t *testing.T) {
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		for _, libc := range []lab.Libc{lab.Glibc, lab.Musl} {
			for _, linkage := range []string{"-pie", "-static", "-static-pie"} {
				t.Run(fmt.Sprint(compiler, "-", libc, linkage), func(t *testing.T) {
					t.Parallel()
					program := lab.Build(t, lab.Spec{Sources: hits, Compiler: compiler, Libc: libc, LinkFlags: []string{linkage}})
					process := lab.Start(t, program)
					checkHits(t, process.Reports, open(t, fmt.Sprintf("/proc/%d/mem", process.PID)))
				})
			}
		}
	}
}

func TestCoreHoldsTheReportedValues(t *testing.T) {
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: hits}))
	checkHits(t, process.Reports, openCore(t, process.Core(t)))
}

func TestAFixtureStepsAndEnds(t *testing.T) {
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: hits}))
	if got := process.Step(t); len(got) != 1 || got[0].TID != process.PID || got[0].Value != "200" {
		t.Errorf("the step reported %v, want hits = 200 in the main thread", got)
	}
	if got := process.Wait(t).ExitCode(); got != 7 {
		t.Errorf("exit status %d, want 7", got)
	}
}

func TestTheMachineHasWhatTestsNeed(t *testing.T) {
	terminal, device, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	terminal.Close()
	device.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	connection, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	connection.Close()

	pid, err := exec.Command("unshare", "-r", "-p", "-f", "chroot", "/", "sh", "-c", "echo $$").CombinedOutput()
	if string(pid) != "1\n" {
		t.Errorf("in a PID namespace the shell printed %q (%v), want 1", pid, err)
	}
}

func word(t *testing.T, memory io.ReaderAt, address uint64) int64 {
	t.Helper()
	var data [8]byte
	if _, err := memory.ReadAt(data[:], int64(address)); err != nil {
		t.Fatal(err)
	}
	return int64(binary.LittleEndian.Uint64(data[:]))
}

func checkHits(t *testing.T, reports lab.Reports, m io.ReaderAt) {
	t.Helper()
	if len(reports.TIDs()) != 3 {
		t.Fatalf("reports = %v, want three threads", reports)
	}
	for n, report := range reports.All(t, "hits") {
		if got := word(t, m, report.Address); got != int64(100+n) || got != report.Int(t) {
			t.Errorf("thread %d holds %d and reports %s, want %d", report.TID, got, report.Value, 100+n)
		}
	}
}

func open(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func openELF(t *testing.T, path string) *elf.File {
	t.Helper()
	file, err := elf.NewFile(open(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

type core struct{ *elf.File }

func openCore(t *testing.T, path string) core {
	t.Helper()
	return core{openELF(t, path)}
}

func (c core) ReadAt(data []byte, address int64) (int, error) {
	for _, segment := range c.Progs {
		if offset := uint64(address) - segment.Vaddr; segment.Type == elf.PT_LOAD && offset < segment.Filesz {
			return segment.ReadAt(data, int64(offset))
		}
	}
	return 0, fmt.Errorf("%#x is not in the core", address)
}
