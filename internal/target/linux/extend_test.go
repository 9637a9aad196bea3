package linux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

// countedProcess counts the reads of a process's memory.
type countedProcess struct {
	*live.Process
	reads int
}

func (p *countedProcess) ReadMemory(addr uint64, buf []byte) error {
	p.reads++
	return p.Process.ReadMemory(addr, buf)
}

func TestListFollowsLibrariesAtAConstantCost(t *testing.T) {
	h := startHost(t)
	process := &countedProcess{Process: must(live.Attach(h.PID, nil))}
	s := must(tryOpen(t, process, process.Root(), ""))
	atStart := len(must(s.Modules()))
	contents, folder := must(os.ReadFile(library(t, lab.Spec{}, "plugin", large).Path)), t.TempDir()
	var want []string
	open := func() string {
		path := filepath.Join(folder, fmt.Sprintf("lib%d.so", len(must(os.ReadDir(folder)))))
		if err := os.WriteFile(path, contents, 0o600); err != nil {
			t.Fatal(err)
		}
		h.do("open " + path)
		want = append(want, path)
		return path
	}
	// check returns how many reads it then takes to see that nothing has changed.
	check := func() int {
		t.Helper()
		s.pause()
		var got []string
		for _, m := range must(s.Modules())[atStart:] {
			got = append(got, m.Path)
		}
		s.resume()
		if !slices.Equal(got, want) {
			t.Fatalf("the libraries are %q; want %q", got, want)
		}
		before := process.reads
		must(s.Modules())
		return process.reads - before
	}
	first := open()
	withOne := check()
	for range 10 {
		open()
		open()
		check()
	}
	if withMany := check(); withMany != withOne {
		t.Errorf("listing takes %d reads with one library, and %d with %d", withOne, withMany, len(want))
	}

	// One goes from the middle and another comes, so neither the count nor the former last entry has changed.
	gone := s.module(first)
	h.do("open "+first, "close", "close")
	want = want[1:]
	open()
	check()
	wantCode(t, "the library that has gone", s.CLibrary.CheckLoaded(gone), fault.NoSymbol)
	h.do("open "+want[0], "close", "close")
	want = want[1:]
	check()
}
