//go:build seastar

package seastar

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func startServer(t *testing.T) (*lab.Program, *lab.Process) {
	t.Helper()
	root, err := exec.Command(filepath.Join(lab.Root(), "scripts/seastar-root")).Output()
	if err != nil {
		t.Fatalf("scripts/seastar-root: %v", err)
	}
	program := lab.Build(t, lab.Spec{
		Sources: []string{"server.cc"},
		// The library has no debug information, so the program must describe the classes in its headers.
		Flags:     []string{"-O2", "-femit-class-debug-always"},
		Toolchain: lab.Toolchain{CXX: []string{filepath.Join(strings.TrimSpace(string(root)), "bin/g++")}},
	})
	flags := "--smp 2 -m 400M --overprovisioned --thread-affinity 0 --collectd 0 --reactor-backend epoll --relaxed-dma --default-log-level error"
	return program, lab.Start(t, program, strings.Fields(flags)...)
}

func TestRealSeastar(t *testing.T) {
	t.Parallel()
	program, process := startServer(t)
	questions := troubles(t, process.Reports)
	for promise, coroutine := range map[string]string{
		"joined": "join", "gathered": "gather", "looped": "loop", "shared": "share", "remote": "ask_other_shard",
	} {
		questions = append(questions, q("fiber db::"+promise, `{"frames":["...",{"kind":"coroutine","function":"db::`+coroutine+`"}]}`))
		if promise != "shared" { // its waiters' promises are kept outside the task
			questions = append(questions, q("source testdata/ends.star db::"+promise, `{"back_to_the_promise":true}`))
		}
	}
	t.Run("live", func(t *testing.T) {
		ask(t, tlvtest.Attach(process), questions...)
		checkLabelInTLSDump(t, program, process)
	})
	core := tlvtest.Core(program, process.Core(t))
	t.Run("core", func(t *testing.T) {
		ask(t, core, questions...)
		checkRawSearch(t, core)
	})
}
