package stacks

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestCommands(t *testing.T) {
	program := lab.Build(t, framesSpec(lab.GCC))
	process := lab.Start(t, program)
	s := examine(t, tlvtest.Attach(process), process.Reports)
	for name, check := range map[string]func(*testing.T, subject){
		"selection": checkSelection, "text": checkText, "fold and full": checkFoldAndFull, "sources": checkSources,
	} {
		t.Run(name, func(t *testing.T) { check(t, s) })
	}
}

func checkSelection(t *testing.T, s subject) {
	plain := s.stackOf("frame plain")
	leaf, volatile := plain.index(t, "leaf"), map[lab.Arch]string{lab.AMD64: "$rax", lab.ARM64: "$x0"}[lab.Native]
	expect(t, s.target, []expectation{
		{in(t, plain, "leaf", ""), "="},
		{"print hits, $pc, " + volatile, fmt.Sprintf("hits=128 $pc=%q %s!optimized-out", plain.Frames[leaf].PC, volatile)},
		{"up 2", "="},
		{"print shade", "shade=9"},
		{"locals later", ""},
		{"down 1 print sum", "sum=128"},
		{"down", "="},
		{"set sum = 5", ""},
		{"print sum", "sum=5"},
		{"set sum = 128", ""},
		{"up 1000", "!no-symbol"},
		{"down 1000", "!no-symbol"},
		{"frame 9223372036854775807", "!no-symbol"},
		{"frame -1", "!syntax"},
		{"list 99999999999999999999", "!no-symbol"},
		{"list absent.c:1", "!missing-file"},
		{"list seed", "!no-symbol"},
		{"stack 0", "!syntax"},
		{"locals (", "!syntax"},
		{"print sum", "sum=128"},
	})
}

func checkText(t *testing.T, s subject) {
	plain := s.stackOf("frame plain")
	text := tlvtest.Text(t, s.target, in(t, plain, "blocks", ""), "bt", "bt 2", "info locals", "regs", "threads", "thread signaled,smashed bt",
		"list in_other_unit", "list frames.c:1", "list 8")
	for _, want := range []string{
		`(?m)^ ?\d+  0x[0-9a-f]{16} in inner at \S*frames.c:\d+ \(inlined\)$`,
		`(?m)^=> +\d+: +FRAME\("blocks"\)`,
		`more frames follow`, `\(shade\) = 8\n`, `\nshade = 9\n`, `(rax|x0) +<optimized-out>`,
		`=> +3: +void in_other_unit`, `=> +1: +/\* Each thread`, `=> +8: +struct pair`,
		`WHERE`, `plain +0x\w+ +\w+ at \S+ \(in \S*pause\)`, `<signal handler called>`, `the stack ends early: .*\[unreadable\]`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("nothing matches %s in\n%s", want, text)
		}
	}
}

func checkFoldAndFull(t *testing.T, s subject) {
	plain := s.stackOf("frame plain")
	records := tlvtest.JSON(t, s.target, "thread plain bt full", "thread plain threads", "thread all stack -fold")
	full := tlvtest.Decode[backtrace](t, records[0])
	leaf := full.Frames[full.index(t, "leaf")]
	if len(leaf.Args) != 1 || string(leaf.Args[0].Value) != "128" {
		t.Errorf("leaf's arguments are %+v", leaf.Args)
	}
	for _, local := range leaf.Locals {
		if want := fmt.Sprintf("%#x", s.reports.Find(t, plain.Thread, local.Expr).Address); local.Address != want {
			t.Errorf("%s is at %s, not %s", local.Expr, want, local.Address)
		}
	}
	if top := tlvtest.Decode[frame](t, records[1]); top.PC != plain.Frames[0].PC || top.Function != plain.Frames[0].Function {
		t.Errorf("threads says %+v, and stack %+v", top, plain.Frames[0])
	}
	folded, want := records[2:], s.reports.Named("thread equal").TIDs()
	if got := tlvtest.Decode[backtrace](t, folded[0]).Threads; !slices.Equal(got, want) || len(folded) != len(s.stacks)-1 {
		t.Errorf("want only threads %v folded, got\n%s", want, folded)
	}
}

func checkSources(t *testing.T, s subject) {
	plain := s.stackOf("frame plain")
	leaf, moved, piped := plain.Frames[plain.index(t, "leaf")], t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(moved, "frames.c"), []byte(strings.Repeat("moved \x1b[2J\n", leaf.Line)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(filepath.Join(piped, "frames.c"), 0o600); err != nil {
		t.Fatal(err)
	}
	rule, list := "config substitute-path "+path.Dir(leaf.File)+" ", in(t, plain, "leaf", "list")
	text := tlvtest.Text(t, s.target, rule+moved, list, rule+piped, list)
	if strings.Count(text, "moved") != 6 || strings.Contains(text, "\x1b") || !strings.Contains(text, `FRAME("leaf")`) {
		t.Errorf("want the moved file, escaped, and then the original in place of the pipe:\n%s", text)
	}
}

func TestWithoutLibraries(t *testing.T) {
	program := lab.Build(t, framesSpec(lab.GCC))
	process := lab.Start(t, program)
	target := append(tlvtest.Core(program, process.Core(t)), "--sysroot", t.TempDir())
	records := tlvtest.JSON(t, target, "stack", "locals", "print depth", "threads")
	top := tlvtest.Decode[backtrace](t, records[0]).Frames[0]
	if listed := tlvtest.Decode[struct{ PC string }](t, records[3]); top.Module != "libc.so.6" || top.Function != "" || listed.PC != top.PC {
		t.Errorf("want the same nameless frame in libc from stack and threads:\n%s", records)
	}
	if records[1].Error.Code != "missing-file" || string(records[2].Value) != "-1" {
		t.Errorf("want no locals, but the statics:\n%s", records[1:3])
	}
}
