package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/base/monitor"
	_ "github.com/tlv/tlv/internal/test/lab" // so that the copy does not inherit ignoring SIGINT
)

// No command can be made to do these things, so a copy of the test does them under a guard.
var mishaps = map[string]struct {
	work   func(context.Context)
	status int
}{
	"panic": {func(context.Context) { panic("a bug") }, 2},
	"panic in a worker": {func(ctx context.Context) {
		go func() {
			defer monitor.Protect()()
			panic("a bug")
		}()
		<-ctx.Done()
	}, 2},
	"deaf to Ctrl-C": {func(context.Context) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Hour)
	}, statusInterrupted},
}

func TestGuardClosesTheTarget(t *testing.T) {
	const variable = "TLV_TEST_MISHAP"
	if mishap, chosen := mishaps[os.Getenv(variable)]; chosen {
		g := newGuard()
		g.onClose(func() error {
			_, err := fmt.Println("closed")
			return err
		})
		g.run(mishap.work)
		time.Sleep(time.Hour)
	}
	for name, mishap := range mishaps {
		cmd := exec.Command(os.Args[0], "-test.run=^TestGuardClosesTheTarget$", "-test.timeout=1m")
		cmd.Env = append(os.Environ(), variable+"="+name)
		output, _ := cmd.CombinedOutput() // the status tells
		if cmd.ProcessState.ExitCode() != mishap.status || !strings.HasPrefix(string(output), "closed\n") {
			t.Errorf("%s: %v after:\n%s", name, cmd.ProcessState, output)
		}
	}
}
