package script

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/test/lab"
	commands "github.com/tlv/tlv/internal/ui/command/builtin"
	"github.com/tlv/tlv/internal/ui/view"
)

// BenchmarkLoops times what a script does for each element of a large structure, in a core.
func BenchmarkLoops(b *testing.B) {
	const source = `#include <vector>
		#include "report.h"
		struct page { bool free; unsigned size; page *next; };
		namespace app {
		struct base { virtual ~base() {} long id = 7; };
		struct shard : base { page pages[64]; std::vector<int> queue{1, 2, 3}; };
		thread_local shard *local;
		}
		thread_local long hits;
		int main() { app::local = new app::shard; report_done(); }`
	program := lab.Build(b, lab.Spec{Name: "loops", Text: map[string]string{"loops.cc": source}})
	core := lab.Start(b, program).Core(b)
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	b.Setenv("DEBUGINFOD_URLS", "")
	s, err := open.Options{}.Core(program.Path, core)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	in := commands.New(s, view.NewRecords(b.Output()))
	Install(in)

	for _, statement := range []string{
		"p.id", "p.pages[i % 64].size", "len(p.queue)", "eval('hits')", "eval('app::local->id')",
		"eval('((page *) app::local->pages)[3].size')", "cast(at, 'page *').size", "class_name(at)",
	} {
		b.Run(statement, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "loop.star")
			text := fmt.Sprintf("def main(n):\n  p = eval('app::local')\n  at = int(p)\n  for i in range(int(n)): %s", statement)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
			for _, n := range []int{1, b.N} { // the first run loads the names
				b.ResetTimer()
				start := processorTime(b)
				if outcome := in.Run(b.Context(), []string{fmt.Sprintf("source %q %d", path, n)}, false); outcome.Err != nil {
					b.Fatal(outcome.Err)
				}
				b.ReportMetric(float64(processorTime(b)-start)/float64(n), "cpu-ns/op")
			}
		})
	}
}

// processorTime, in nanoseconds, depends less than the clock on what else the machine does.
func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
