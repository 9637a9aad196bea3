package harm

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// tlv cannot open /proc/PID/mem here, so it writes traps as it does where that file refuses to.
func TestCapSysPtraceAlone(t *testing.T) {
	t.Parallel()
	owner, tracer := newUser(t, 60001), newUser(t, 60002, unix.CAP_SYS_PTRACE)
	var args []string
	if os.Getuid() != 0 { // whoever makes a user namespace has that capability in it
		args = []string{"undumpable"}
		owner.attributes = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{ContainerID: 1, HostID: os.Getuid(), Size: 1}},
		}
	}
	p := owner.start(t, "spin.c", args...)
	var commands []string
	for _, function := range "abcdefg" {
		commands = append(commands, "break "+string(function))
	}
	commands = append(commands, strings.Fields(strings.Repeat("continue ", 8))...)
	result := tracer.ask(t, tlvtest.Attach(p), answers{"settable": "5", "counter > 6": "true"}, append(commands, "set settable = 5", "dump core")...)
	if result.Status != 0 || strings.Count(result.Stdout, `"stop":"breakpoint"`) != 8 || !strings.Contains(result.Stderr, "writing trap instructions") {
		t.Errorf("got:\n%s%s", result.Stdout, result.Stderr)
	}
	tracer.ask(t, []string{"core", owner.home + "/spin", "core"}, answers{"settable": "5"})
	wantAlive(t, p)
}

func TestProcOfAnotherPIDNamespace(t *testing.T) {
	t.Parallel()
	u := newUser(t, 0)
	p := u.start(t, "spin.c")
	u.attributes = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID, UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	for _, target := range [][]string{tlvtest.Attach(p), {"exec", build(t, "spin.c").Path}} {
		if _, result := u.tlv(t, target, "threads"); result.Status != 2 || !strings.Contains(result.Stderr, "another PID namespace") {
			t.Errorf("%s: status %d: %s%s", target[0], result.Status, result.Stdout, result.Stderr)
		}
	}
}
