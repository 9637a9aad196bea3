//go:build extensions

package stacks

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// dumped returns the target for a dump of a process.
func dumped(t *testing.T, program *lab.Program, process *lab.Process, command string) []string {
	path := filepath.Join(t.TempDir(), "dump")
	tlvtest.Text(t, tlvtest.Attach(process), command+" "+path)
	return tlvtest.Core(program, path)
}

func TestVectors(t *testing.T) {
	eachVectorBuild(t, nil, func(t *testing.T, spec lab.Spec) {
		program := lab.Build(t, spec)
		process := lab.Start(t, program)
		check := func(name string, target []string) {
			t.Run(name, func(t *testing.T) {
				s := examine(t, target, process.Reports)
				checkReportedFrames(t, s)
				expect(t, target, vectorLocals(t, s, spec))
			})
		}
		check("live", tlvtest.Attach(process))
		check("dump", dumped(t, program, process, "dump -tls"))
		check("core", tlvtest.Core(program, process.Core(t)))
	})
}

func TestVectorsNeedNoFramePointer(t *testing.T) {
	t.Parallel()
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		spec := lab.Spec{Sources: []string{"vectors.c"}, Compiler: compiler, Flags: []string{"-O2", "-march=armv8.2-a+sve", "-fomit-frame-pointer"}}
		process := lab.Start(t, lab.Build(t, spec))
		s := examine(t, tlvtest.Attach(process), process.Reports)
		checkReportedFrames(t, s)
		expect(t, s.target, vectorLocals(t, s, spec))
	}
}

type stop struct {
	Stop, Function string
	Line           int
}

func TestSteppingWithVectors(t *testing.T) {
	source, err := os.ReadFile("testdata/vectors.c")
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(source), "/* first */")
	first := 1 + strings.Count(before, "\n")
	eachVectorBuild(t, nil, func(t *testing.T, spec lab.Spec) {
		// The instructions include the whole of stepped, with its prologue and epilogue.
		commands := slices.Concat(
			[]string{fmt.Sprint("break vectors.c:", first), "continue", "clearall", "next", "stepout", "stepout", "break *stepped", "continue", "clearall"},
			slices.Repeat([]string{"step-instruction", "stack"}, 70))
		var stops []string
		stacks := 0
		for _, record := range tlvtest.JSON(t, []string{"exec", lab.Build(t, spec).Path, "--", "loop"}, commands...) {
			if s := tlvtest.Decode[stop](t, record); s.Stop != "" {
				stops = append(stops, fmt.Sprintf("%s:%d", s.Function, s.Line))
			} else if stack := tlvtest.Decode[backtrace](t, record); len(stack.Frames) > 0 {
				stacks++
				checkCallers(t, stack)
			}
		}
		if len(stops) < 4 || stacks != 70 || !strings.HasPrefix(stops[1], fmt.Sprint("stepped:", first+1)) ||
			!strings.HasPrefix(stops[2], "calls:") || !strings.HasPrefix(stops[3], "main:") {
			t.Errorf("%d stacks, and the stops %q", stacks, stops)
		}
	})
}

func checkCallers(t *testing.T, stack backtrace) {
	names := ""
	for _, f := range stack.Frames[:stack.index(t, "main")+1] {
		if f.Function != "escape" {
			names += " " + f.Function
		}
	}
	if !strings.HasSuffix(" stepped calls main", names) || slices.ContainsFunc(stack.Frames, func(f frame) bool { return f.Guessed }) {
		t.Errorf("a wrong stack: %+v", stack)
	}
}

func TestTags(t *testing.T) {
	t.Parallel()
	program, plugin := lab.Build(t, taggedSpec("-DPLUGIN")), lab.Build(t, lab.Spec{Sources: []string{"plugin.c"}, Kind: lab.Library})
	process := lab.Start(t, program, plugin.Path)
	check := func(name string, target []string, check func(*testing.T, subject)) {
		t.Run(name, func(t *testing.T) { check(t, examine(t, target, process.Reports)) })
	}
	check("live", tlvtest.Attach(process), checkTaggedPointers)
	check("dump", dumped(t, program, process, "dump"), checkTaggedPointers)
	check("small dump", dumped(t, program, process, "dump -tls"), checkTaggedThread)
	expect(t, tlvtest.Attach(process), []expectation{
		{"set on_heap->vector[0] = 6", ""}, {"print bare->vector[0]", "bare->vector[0]=6"}, {"set on_heap->vector[0] = 4", ""},
	})

	core := process.Core(t)
	file, err := elf.Open(core)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const memoryTags = elf.PT_LOPROC + 2 // PT_AARCH64_MEMTAG_MTE
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == memoryTags && p.Filesz > 0 }) {
		t.Error("the core has no memory tags")
	}
	check("core", tlvtest.Core(program, core), checkTaggedPointers)
	if got := tlvtest.Text(t, tlvtest.Core(program, core), "print constant"); !strings.Contains(got, `"only in the file"`) {
		t.Errorf("the text that the core leaves to the executable is %s", got)
	}
}

func TestStoppingAtTaggedAddresses(t *testing.T) {
	t.Parallel()
	got := tlvtest.Text(t, []string{"exec", lab.Build(t, taggedSpec()).Path, "--", "write"},
		"break *((long)writes | 0x2aL << 56)", "continue", "watch *to_number", "continue")
	if strings.Count(got, "writes") < 2 || !strings.Contains(got, "4242 -> 1") {
		t.Errorf("want a breakpoint in writes, then its write:\n%s", got)
	}
}
