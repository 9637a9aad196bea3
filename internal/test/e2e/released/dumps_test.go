package released

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// An archive holds a program, its dumps, and what its threads reported before they were dumped.
// The released tlv wrote the dumps. Never regenerate them: users keep theirs.
type archive struct {
	dir     string
	reports lab.Reports
}

func unpack(t *testing.T, name string) archive {
	a := archive{dir: t.TempDir()}
	lab.Tool(t, "tar", "-xzf", "testdata/dumps/"+name+".tar.gz", "-C", a.dir)
	text, err := os.ReadFile(filepath.Join(a.dir, "reports"))
	check(t, err)
	for line := range strings.Lines(string(text)) {
		var r lab.Report
		_, err := fmt.Sscan(line, &r.TID, &r.Name, &r.Address, &r.Value)
		check(t, err)
		a.reports = append(a.reports, r)
	}
	return a
}

func (a archive) target(dump string) []string {
	return []string{"core", filepath.Join(a.dir, "program"), filepath.Join(a.dir, dump)}
}

func (a archive) named(names ...string) lab.Reports {
	return slices.DeleteFunc(slices.Clone(a.reports), func(r lab.Report) bool { return !slices.Contains(names, r.Name) })
}

func TestELFDumps(t *testing.T) {
	t.Parallel()
	for _, arch := range []string{"amd64", "arm64"} {
		for _, dump := range []string{"whole.core", "tls.core"} {
			t.Run(arch+"/"+dump, func(t *testing.T) {
				a := unpack(t, arch)
				target := a.target(dump)
				checkThreads(t, target, a.reports.TIDs(), "bare", "worker-1", "worker 2")
				checkStacks(t, target, a.reports.TIDs(), "sys", "park", "work", "run", "_start")
				tlvtest.JSON(t, target, "thread all frame 2 print local").Match(t, a.named("local"))
				checkValues(t, target, a.named("counter", "untouched"))

				heap := a.named("list->id", "list->next->id")
				if dump == "whole.core" {
					checkValues(t, target, append(heap, a.named("total")...))
					return
				}
				records := tlvtest.JSON(t, target, tlvtest.PrintAll(heap)...)
				for _, report := range heap {
					if got := records.Find(t, report.TID, report.Name); got.Error.Code != "unreadable" {
						t.Errorf("dump -tls left the heap out, but tlv says %s", got.Line)
					}
				}
			})
		}
	}
}

func TestWebAssemblyDump(t *testing.T) {
	t.Parallel()
	a := unpack(t, "wasm")
	target := a.target("whole.core")
	checkThreads(t, target, a.reports.TIDs(), "main", "worker-1", "worker-2")
	// The main thread was idle, so the dump does not have its TLS base.
	const idle = 1
	checkValues(t, target, slices.DeleteFunc(a.reports, func(r lab.Report) bool { return r.TID == idle && r.Name != "total" }))
	records := tlvtest.JSON(t, target, "thread all print counter, where")
	if got := records.Find(t, idle, "counter"); got.Error.Code != "not-ready" {
		t.Errorf("the idle thread should be not-ready: %s", got.Line)
	}
	if got, want := records.Find(t, 3, "where"), `{"x":12,"label":"here","y":-22}`; string(got.Value) != want {
		t.Errorf("want %s, got %s", want, got.Line)
	}
}

func checkValues(t *testing.T, target []string, want lab.Reports) {
	t.Helper()
	tlvtest.JSON(t, target, tlvtest.PrintAll(want)...).Match(t, want)
}

func checkThreads(t *testing.T, target []string, tids []int, names ...string) {
	t.Helper()
	records := tlvtest.JSON(t, target, "threads")
	if len(records) != len(names) {
		t.Fatalf("want the threads %q, got\n%s", names, records)
	}
	for i, record := range records {
		if record.Thread != tids[i] || tlvtest.Decode[struct{ Name string }](t, record).Name != names[i] {
			t.Errorf("want thread %d named %q, got %s", tids[i], names[i], record.Line)
		}
	}
}

func checkStacks(t *testing.T, target []string, tids []int, functions ...string) {
	t.Helper()
	records := tlvtest.JSON(t, target, "thread all stack")
	for _, tid := range tids {
		record := records.Find(t, tid, "")
		var got []string
		for _, frame := range tlvtest.Decode[struct{ Frames []struct{ Function string } }](t, record).Frames {
			got = append(got, frame.Function)
		}
		if !slices.Equal(got, functions) {
			t.Errorf("want the frames %q, got %s", functions, record.Line)
		}
	}
}
