package linux_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
)

func wantCode(t testing.TB, what string, err error, want fault.Code) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != want {
		t.Errorf("%s gives %v; want %s", what, err, want)
	}
}

// Only the serial number tells these loads apart: the file, its addresses and its link map are the same.
func TestEachLoadIsAnotherModule(t *testing.T) {
	h := startHost(t)
	s := attach(t, h.Process)
	open := "open " + library(t, lab.Spec{}, "plugin", large).Path
	h.do(open, "close", open)
	first := s.module("libplugin.so")
	if err := s.CLibrary.CheckLoaded(first); err != nil || s.module("libplugin.so") != first {
		t.Fatalf("a library that stays has changed: %v", err)
	}
	h.do("close", open)
	wantCode(t, "the first load", s.CLibrary.CheckLoaded(first), fault.NoSymbol)
}

func TestStaticBlockOfTheLastLibrary(t *testing.T) {
	const surplus = "-ftls-model=initial-exec"
	h := startHost(t)
	old := h.do("open "+library(t, lab.Spec{}, "plugin", surplus).Path, "main use_plugin", "other use_plugin", "close")
	s := attach(t, h.Process)
	s.pause()
	event, _ := s.CLibrary.LoadEvent()
	h.Send(t, "open "+library(t, lab.Spec{}, "linked", surplus).Path)
	s.runTo(event)
	wantCode(t, "a library that is not relocated", s.CLibrary.CheckLoaded(s.module("liblinked.so")), fault.NotReady)

	// dlopen fills in the main thread's block last.
	if err := s.Runner.SetWatchpoint(h.main, old.Find(t, h.other, "plugin").Address, 8); err != nil {
		t.Fatal(err)
	}
	stop, stale := must(s.Runner.Continue(t.Context())), old.Find(t, h.main, "plugin")
	if stop.Reason != backend.AtWatchpoint || s.long(stale.Address) != stale.Int(t) {
		t.Fatalf("stopped with %+v, and the main thread's block holds %d", stop, s.long(stale.Address))
	}
	s.refuses(h.main, "linked", fault.NotReady)
	s.resume()
	h.AwaitReady(t)
	s.check(h.do("main use_linked"), "linked")
}

func TestDuringDlclose(t *testing.T) {
	h := startHost(t)
	h.do("open "+library(t, lab.Spec{}, "plugin", large).Path, "main use_plugin")
	s := attach(t, h.Process)
	s.pause()
	event, _ := s.CLibrary.LoadEvent()
	h.Send(t, "close")
	s.runTo(event)
	for strings.Contains(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", h.PID)))), "libplugin.so") {
		must(s.Runner.StepInstruction(t.Context(), h.main))
	}
	for _, s := range []*subject{s, openCore(t, dump(s, false), "", "")} {
		m := s.module("libplugin.so")
		_, err := m.Open()
		wantCode(t, "its file", err, fault.NotReady)
		_, err = s.Block(h.main, m, nil)
		wantCode(t, "its block", err, fault.NotReady)
		s.check(h.Reports, "own")
	}
}
