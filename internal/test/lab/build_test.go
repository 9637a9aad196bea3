package lab_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestLibrariesLinkAndLoad(t *testing.T) {
	main := map[string]string{"main.c": `#include "report.h"
		void greet(void);
		int main(void) { greet(); report_done(); }`}
	for name, plugin := range map[string]lab.Spec{
		"libstdc++": {},
		"libc++":    {Compiler: lab.Clang, Flags: []string{"-stdlib=libc++", "-femulated-tls", "-rtlib=compiler-rt"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plugin.Sources, plugin.Kind = []string{"plugin.cc"}, lab.Library
			process := lab.Start(t, lab.Build(t, lab.Spec{Text: main, Libraries: []*lab.Program{lab.Build(t, plugin)}}))
			if got := process.Reports.Find(t, process.PID, "greeting").Value; got != "hello" {
				t.Errorf("greeting = %q, want hello", got)
			}
		})
	}
}

func TestRust(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"hits.rs"}}))
	report := process.Reports.Find(t, process.PID, "HITS")
	if got := word(t, open(t, fmt.Sprintf("/proc/%d/mem", process.PID)), report.Address); got != 100 {
		t.Errorf("HITS = %d, want 100", got)
	}
}

func TestPostProcessingKeepsSideFiles(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{
		Sources: hits, Flags: []string{"-gsplit-dwarf", "-gdwarf-4"},
		After: [][]string{{"llvm-dwp", "hits.dwo", "-o", "$OUT.dwp"}, {"strip", "$OUT"}},
	})
	if openELF(t, program.Path).Section(".symtab") != nil {
		t.Error("the program is not stripped")
	}
	for _, name := range []string{"hits.dwo", "hits.dwp"} {
		if openELF(t, program.File(name)).Section(".debug_info.dwo") == nil {
			t.Errorf("%s has no debug info", name)
		}
	}
}

func TestOnlyTheSameInputsShareABuild(t *testing.T) {
	t.Parallel()
	object := func(source string, flags ...string) os.FileInfo {
		info, err := os.Stat(lab.Build(t, lab.Spec{Kind: lab.Object, Text: map[string]string{"x.c": source}, Flags: flags}).Path)
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	first := object("int x;")
	if again := object("int x;"); !os.SameFile(first, again) || !first.ModTime().Equal(again.ModTime()) {
		t.Error("the same spec was built twice")
	}
	if os.SameFile(first, object("int y;")) || os.SameFile(first, object("int x;", "-O1")) {
		t.Error("different specs share a build")
	}
}

func TestMuslProgramsUseMusl(t *testing.T) {
	t.Parallel()
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		program := lab.Build(t, lab.Spec{Sources: hits, Compiler: compiler, Libc: lab.Musl, LinkFlags: []string{"-pie"}})
		if needed, err := openELF(t, program.Path).ImportedLibraries(); !slices.Equal(needed, []string{"libc.so"}) {
			t.Errorf("%s: the program needs %v (%v), want musl's libc.so", compiler, needed, err)
		}
	}
}
