package linux_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/test/lab"
)

const noBuildID = "-Wl,--build-id=none"

func variant(t *testing.T, spec lab.Spec, flags ...string) *lab.Program {
	spec.Sources, spec.Flags = []string{"variant.c"}, slices.Concat(spec.Flags, flags, []string{noBuildID})
	return lab.Build(t, spec)
}

// fullCore returns a core that also holds the mapped files.
func fullCore(t *testing.T, process *lab.Process) string {
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/coredump_filter", process.PID), []byte("0x3f"), 0); err != nil {
		t.Fatal(err)
	}
	return process.Core(t)
}

func wantRefused(t *testing.T, path string, executable *lab.Program, reason string) {
	t.Helper()
	_, err := tryOpen(t, must(core.Open(path, nil)), "", executable.Path)
	if err == nil || fault.CodeOf(err) != fault.MissingFile || !strings.Contains(err.Error(), reason) {
		t.Errorf("naming another build gives %v; want it to mention %q", err, reason)
	}
}

func TestRebuiltWithoutBuildID(t *testing.T) {
	program := variant(t, lab.Spec{})
	usual, full := lab.Start(t, program).Core(t), fullCore(t, lab.Start(t, program))
	wantRefused(t, usual, variant(t, lab.Spec{}, "-DIMAGE=2"), "TLS image")
	wantRefused(t, usual, variant(t, lab.Spec{}, "-DTABLE=second,first"), "read-only data")
	wantRefused(t, full, variant(t, lab.Spec{}, `-DTEXT="two"`), "read-only data")
	wantRefused(t, full, variant(t, lab.Spec{}, "-DCODE=1002"), "code")

	static := lab.Spec{Flags: []string{"-static", "-fPIE"}}
	wantRefused(t, lab.Start(t, variant(t, static)).Core(t), variant(t, static, "-DTABLE=second,first"), "relocated read-only data")
}

func TestRightFileWithoutBuildID(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"no-pie":     {Flags: []string{"-no-pie", "-fno-pie", "-Wl,-z,now"}},
		"static":     {Flags: []string{"-static", "-Wl,-z,now"}},
		"static-pie": {Flags: []string{"-static-pie", "-fPIE"}},
		"packed":     {Compiler: lab.Clang, Flags: []string{"-Wl,-z,pack-relative-relocs"}},
		"lld":        {Compiler: lab.Clang},
		"musl":       {Libc: lab.Musl},
	} {
		t.Run(name, func(t *testing.T) {
			program := variant(t, spec)
			stripped := program.Copy(t)
			lab.Tool(t, "strip", stripped.Path)
			process := lab.Start(t, stripped)
			running := attach(t, process)
			must(must(running.Modules())[0].Open())
			s := openCore(t, fullCore(t, process), "", program.Path)
			if s.check(process.Reports, "own"); len(s.warnings)+len(running.warnings) > 0 {
				t.Errorf("the warnings are %q and %q", s.warnings, running.warnings)
			}
		})
	}
}

func TestProcessThatPatchesItself(t *testing.T) {
	program := variant(t, lab.Spec{Flags: []string{"-Wl,-z,separate-code"}})
	process := lab.Start(t, program, "patch")
	s := openCore(t, process.Core(t), "", program.Path)
	if s.check(process.Reports, "own"); len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "patched") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

func TestRebuiltLibraryWithoutBuildID(t *testing.T) {
	build := func(flags ...string) *lab.Program { return variant(t, lab.Spec{Kind: lab.Library}, flags...) }
	plugin, h := build().Copy(t), startHost(t)
	h.do("open " + plugin.Path)
	path := h.Core(t)
	overwrite(t, plugin.Path, build("-DIMAGE=2").Path)
	_, err := openCore(t, path, "", "").module("libvariant.so").Open()
	wantCode(t, "the rebuilt library", err, fault.MissingFile)

	// The search goes on to the right one, beside the executable.
	executable := buildHost(t).Copy(t)
	right := filepath.Join(executable.Dir, "libvariant.so")
	if err := os.WriteFile(right, must(os.ReadFile(build().Path)), 0o600); err != nil {
		t.Fatal(err)
	}
	if file := must(openCore(t, path, "", executable.Path).module("libvariant.so").Open()); file.Path() != right {
		t.Errorf("the library is %s", file.Path())
	}
}

func TestBOLT(t *testing.T) {
	for _, id := range []string{"sha1", "none"} {
		t.Run(id, func(t *testing.T) {
			built := lab.Build(t, lab.Spec{Sources: []string{"variant.c"}, Flags: []string{"-O1", "-Wl,--emit-relocs,--build-id=" + id}, After: [][]string{
				{"objcopy", "--only-keep-debug", "$OUT", "before.debug"},
				{"llvm-bolt", "$OUT", "-o", "optimized", "--update-debug-sections"},
				{"llvm-bolt", "$OUT", "-o", "other", "--lite=0", "--pad-funcs=main:131072"},
				{"llvm-objcopy", "--strip-debug", "--add-gnu-debuglink=before.debug", "optimized", "linked"},
			}})
			named := func(name string) *lab.Program {
				return &lab.Program{Path: built.File(name), Dir: built.Dir, Arch: built.Arch}
			}
			process := lab.Start(t, named("optimized"))
			path := process.Core(t)
			for _, executable := range []string{"", built.File("optimized")} {
				s := openCore(t, path, "", executable)
				s.check(process.Reports, "own")
				if m := must(s.Modules())[0]; m.BuildID != must(m.Open()).BuildID() || len(s.warnings) > 0 {
					t.Errorf("the build ID is %q, and the warnings are %q", m.BuildID, s.warnings)
				}
			}
			wantRefused(t, path, built, "is not the program")
			wantRefused(t, path, named("other"), "is not the program")
			if debug := must(must(openCore(t, path, "", built.File("linked")).Modules())[0].Open()).DebugPath(); debug != "" {
				t.Errorf("the debug file is %s", debug)
			}
		})
	}
}

// A library has no entry point to compare, and here not even a flipped build ID.
func TestBOLTLibraryWithTheOldBuildID(t *testing.T) {
	built := lab.Build(t, lab.Spec{Sources: []string{"variant.c"}, Kind: lab.Library, Flags: []string{"-O1", "-Wl,--emit-relocs,--build-id=0x0123456789abcdee"},
		After: [][]string{{"llvm-bolt", "$OUT", "-o", "optimized.so"}},
	}).Copy(t)
	h, optimized := startHost(t), built.File("optimized.so")
	id := []byte{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd}
	if err := os.WriteFile(optimized, bytes.Replace(must(os.ReadFile(optimized)), append(id, 0xef), append(id, 0xee), 1), 0o700); err != nil {
		t.Fatal(err)
	}
	h.do("open " + optimized)
	path := h.Core(t)
	if m := openCore(t, path, "", "").module("optimized.so"); must(m.Open()).BuildID() != "0123456789abcdee" || m.TLSSize == 0 {
		t.Errorf("the library is %+v", m)
	}
	overwrite(t, optimized, built.Path)
	_, err := openCore(t, path, "", "").module("optimized.so").Open()
	wantCode(t, "the library from before BOLT", err, fault.MissingFile)
}
