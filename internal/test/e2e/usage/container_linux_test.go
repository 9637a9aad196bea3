package usage

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The program has its own root and process ids, is stripped, and is replaced on disk while it runs.
func TestProcessInAContainer(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"shards.cc"}, Flags: []string{"-static"}, After: [][]string{
		{"objcopy", "--only-keep-debug", "$OUT", "shards.debug"},
		{"objcopy", "--strip-all", "--add-gnu-debuglink=shards.debug", "$OUT"},
	}}).Copy(t)
	cmd := exec.Command("/shards")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: program.Dir, Cloneflags: syscall.CLONE_NEWPID}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	}
	process := lab.StartCommand(t, cmd)
	if err := os.Remove(program.Path); err != nil {
		t.Fatal(err)
	}
	writeFile(t, program.Path, "a newer build")

	// The program reports the thread ids of its own namespace.
	records := tlvtest.JSON(t, tlvtest.Attach(process), "thread all print a::v1.x")
	reports := process.Reports.Named("a::v1.x")
	for i := range min(len(reports), len(records)) {
		reports[i].TID = records[i].Thread
	}
	records.Match(t, reports)
	if text := tlvtest.Text(t, tlvtest.Attach(process), "print buffer", "libraries"); !strings.Contains(text, "shards.debug") {
		t.Errorf("got:\n%s", text)
	}
}

func TestDebugFileOutsideAChroot(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"jailed.c"}, After: [][]string{
		{"objcopy", "--only-keep-debug", "$OUT", "jailed.debug"},
		{"objcopy", "--strip-all", "--add-gnu-debuglink=jailed.debug", "$OUT"},
	}})
	cmd := exec.Command(program.Path, t.TempDir())
	if os.Getuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}}
	}
	process := lab.StartCommand(t, cmd)
	tlvtest.JSON(t, tlvtest.Attach(process), "print hits").Match(t, process.Reports)
}

func TestAContainersOwnThreadIDs(t *testing.T) {
	t.Parallel()
	program := shards(t)
	cmd := exec.Command(program.Path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	}
	process := lab.StartCommand(t, cmd)
	dump := filepath.Join(t.TempDir(), "dump")
	tlvtest.Text(t, tlvtest.Attach(process), "dump "+dump)
	third := process.Reports.Named("counter")[2]
	for _, target := range [][]string{tlvtest.Attach(process), tlvtest.Core(program, dump)} {
		values(t, target, [][2]string{
			{fmt.Sprintf("thread %d print counter", third.TID), third.Value},
			{fmt.Sprintf("thread ns=%d print counter, $ns_tid", third.TID), fmt.Sprint(third.Value, " ", third.TID)},
			{fmt.Sprintf("thread %d print $ns_tid", process.PID), "1"},
			{fmt.Sprintf("thread ns=%d print counter", process.PID), "no-symbol"},
		})
		requireAll(t, tlvtest.Text(t, target, "threads"), fmt.Sprintf("%d(ns=1)", process.PID))
		requireAll(t, tlvtest.JSON(t, target, "threads")[0].Line, fmt.Sprintf(`"thread":%d,"ns_tid":1,`, process.PID))
	}
}
