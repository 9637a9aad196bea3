package wasm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// stackIn returns the frames of the last record that has some, as "function file:line" on a line each.
func stackIn(t *testing.T, records tlvtest.Records) (text string) {
	type frame struct {
		Function, File string
		Line           int
	}
	for _, record := range records {
		if frames := tlvtest.Decode[struct{ Frames []frame }](t, record).Frames; len(frames) > 0 {
			text = ""
			for _, f := range frames {
				text += fmt.Sprintf("%s %s:%d\n", f.Function, filepath.Base(f.File), f.Line)
			}
		}
	}
	return text
}

// frameAt returns the line of stackIn for the place in a source file that has some text.
func frameAt(function, source, text string) string {
	before, _, _ := strings.Cut(string(must(os.ReadFile("testdata/"+source))), text)
	return fmt.Sprintf("%s %s:%d\n", function, source, 1+strings.Count(before, "\n"))
}

func TestStacks(t *testing.T) {
	want := frameAt("rest", "guest.c", "{ nap(); }") + frameAt("rest_forever", "guest.c", ") rest();") + frameAt("doze", "guest.c", "rest_forever(rounds);")
	for _, build := range []recipe{threaded, threadedPIC} {
		h := start(t, build.build(t), "idle", "doze")
		for _, records := range h.liveAndDumped(t, h.of(2), "thread all stack", "thread 2 frame 1 list", "thread 2 frame 1 print counter") {
			if got := stackIn(t, records); got != want {
				t.Errorf("the stack should be\n%sbut is\n%s%s", want, got, records)
			}
			requireText(t, records.String(), "this thread has no stack to show (idle", `"inlined":true`, `"source":[`)
		}
	}
}

func TestStacksWithoutDWARF(t *testing.T) {
	h, dump := start(t, threaded.build(t), "idle", "doze"), filepath.Join(t.TempDir(), "dump")
	tlvtest.Text(t, h.attach(), "dump "+dump)
	requireText(t, tlvtest.Run(t, []string{"core", h.module, dump}, "funcs doze").Stderr, "was not searched")
	named := rewrite(t, h.module, without(".debug"))
	requireText(t, stackIn(t, tlvtest.JSON(t, []string{"core", named, dump}, "thread 2 stack")), "rest_forever .:0\ndoze .:0\n")
	nameless := rewrite(t, named, without("name"))
	requireText(t, stackIn(t, tlvtest.JSON(t, []string{"core", nameless, dump}, "thread 2 stack")), "wasm-function[")
}
