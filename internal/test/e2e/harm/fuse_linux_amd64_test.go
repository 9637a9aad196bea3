package harm

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// The emulated arm64 machine has no FUSE.
func TestFileThatTheProcessServes(t *testing.T) {
	t.Parallel()
	library := lab.Build(t, lab.Spec{Name: "libserved.so", Kind: lab.Library, Text: map[string]string{"served.c": "__thread int inside;"}})
	cmd := exec.Command(build(t, "fuse.c").Path, library.Path)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	p, u := lab.StartCommand(t, cmd), newUser(t, 0)
	u.ask(t, tlvtest.Attach(p), answers{"served[0]": "42", "served[512]": "43", "served[400000]": "through FUSE"}, "dump core")
	if _, result := u.tlv(t, tlvtest.Attach(p), "dump -tls small", "print inside"); !strings.Contains(result.Stdout+result.Stderr, "itself through FUSE") {
		t.Errorf("got:\n%s%s", result.Stdout, result.Stderr)
	}
	u.ask(t, []string{"core", "core"}, answers{"served[512]": "43", "served[400000]": "left out"})
}
