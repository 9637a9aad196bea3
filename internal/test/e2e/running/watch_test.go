package running

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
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

func TestWatchALibraryThatIsLoadedAgain(t *testing.T) {
	plugin := lab.Build(t, lab.Spec{Name: "libagain.so", Kind: lab.Library, Text: map[string]string{
		"again.c": "__thread int uses = 3;\nvoid use(void) { uses++; }",
	}})
	host := lab.Build(t, lab.Spec{Text: map[string]string{"reload.c": `#include <dlfcn.h>
int main(int argc, char **argv) {
    for (int i = 0; i < 3; i++) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "use"))();
        dlclose(plugin);
    }
}`}})
	s := run(t, []string{"exec", host.Path, "--", plugin.Path}, "break use;continue;clearall;watch uses"+strings.Repeat(";continue", 4))
	const hit = "uses 3->4 in use"
	s.expect(t, "pending", oneSite, "breakpoint use", newWatch, hit, hit, hit, "exited 0")
}

func TestRustLazyVariableAndClosure(t *testing.T) {
	program := lab.Build(t, lab.Spec{Sources: []string{"lazy.rs"}})
	s := run(t, []string{"exec", program.Path}, "break lazy::main;continue;clearall;trace lazy::bump;watch TOTAL"+strings.Repeat(";continue", 5))
	var got []string
	for _, r := range s.records {
		switch {
		case r.Event == "trace":
			got = append(got, r.brief())
		case r.Stop == "watchpoint":
			got = append(got, fmt.Sprintf("%s->%s", r.Old, r.New))
		}
	}
	if want := []string{"trace lazy::bump by=1", "0->3", "3->4", "trace lazy::bump by=2", "0->3", "3->5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q:\n%s", got, want, s.result.Stdout)
	}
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
