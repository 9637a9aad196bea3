package editor

import (
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

// The client is Microsoft's, and runs on the host. The lab's cache keeps it beside the fixture.
func TestSessionsWithAnIndependentClient(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{
		Sources: []string{"shard.c"}, Arch: lab.HostArch(), Extra: []string{"package.json", "package-lock.json", "session.mjs"},
		After: [][]string{{"npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"}},
	})
	dump := lab.HostDump(t, program, "serve")
	home := t.TempDir()
	result := lab.Run(t, lab.Command{
		Name: "node", Args: []string{program.File("session.mjs"), lab.GoBuild(t, "./cmd/tlv", lab.HostArch()), program.Path, dump.Core},
		Env: []string{"DEBUGINFOD_URLS=", "XDG_CACHE_HOME=" + home, "XDG_CONFIG_HOME=" + home},
	})
	if result.Status != 0 || strings.Count(result.Stdout, " passed\n") != 3 {
		t.Fatalf("status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}
