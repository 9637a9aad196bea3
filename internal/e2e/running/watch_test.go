package running

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/lab"
)

const newWatch = "watchpoint: 0 sites, 0 hits"

func TestWatchStopsInALaterThread(t *testing.T) {
	s := run(t, scene(t, "watch"), "watch counter;continue;stack;locals;args;continue;continue;continue;run")
	s.expect(t, newWatch, "counter 10->17 in bump", "other", "before=10", "by=7", "counter 10->11 in bump",
		"counter 10->1 in intruder", "exited 0", "counter 10->17 in bump")
	hit, stack := s.records[1], s.records[2]
	if hit.Thread == s.records[5].Thread || stack.Thread != hit.Thread || stack.Frames[1].Function != "bumper" {
		t.Errorf("not the new thread's stack:\n%s", s.result.Stdout)
	}
	// The fixture reports the address of its copy.
	if !strings.Contains(s.result.Stderr, strings.TrimPrefix(hit.Address, "0x")) {
		t.Errorf("%s is not among\n%s", hit.Address, s.result.Stderr)
	}
}

func TestWatchOneThreadAForeignWriterAndAGlobal(t *testing.T) {
	s := run(t, scene(t, "watch"), "start;thread threads watch counter if counter < 50;watch -foreign counter;watch total;continue;continue;continue;continue")
	s.expect(t, "start main", newWatch, newWatch, newWatch, "counter 10->11 in bump", "counter 11->99 in intruder", "total 0->1 in main", "exited 0")
	if main, foreign := s.records[0].Thread, s.records[5]; foreign.Owner != main || foreign.Thread == main {
		t.Errorf("the main thread is %d, but the write is %+v", main, foreign)
	}
}

func TestWatchBlocksAllocatedLater(t *testing.T) {
	s := run(t, scene(t, "plugin", library(t).Path), "break construct;continue;clearall;watch plugin_hits"+strings.Repeat(";continue", 5))
	first, second := "plugin_hits 5->7 in in_library", "plugin_hits 5->6 in in_library"
	s.expect(t, "pending", oneSite, "breakpoint construct", newWatch, first, second, first, second, "exited 0")
}

func TestWatchBeforeTLSIsReady(t *testing.T) {
	static := lab.Build(t, lab.Spec{Flags: []string{"-static"}, Text: map[string]string{
		"early.c": "__thread int early = 4;\nint main(void) { early++; return 0; }",
	}})
	run(t, []string{"exec", static.Path}, "watch early;continue").expect(t, newWatch, "early 4->5 in main")
}

func TestRunningOutOfDebugRegisters(t *testing.T) {
	var commands string
	for i := range 8 {
		commands += fmt.Sprintf("watch spare[%d];", i)
	}
	s := run(t, scene(t, "watch"), "watch counter;"+commands+"continue")
	if refusal := s.records[8].Error; refusal.Code != "unsupported" || !strings.Contains(refusal.Message, "out of debug registers") {
		t.Errorf("nine watchpoints gave %+v", refusal)
	}
	s.records = s.records[9:]
	s.expect(t, "counter 10->17 in bump")
}
