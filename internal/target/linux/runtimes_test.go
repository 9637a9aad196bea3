package linux_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/test/lab"
)

// build is one way to make threads.c and its libraries.
type build struct {
	name         string
	spec         lab.Spec
	static       bool
	libraryFlags []string
	// eager means that even a thread that never used the plugin has a block for it.
	eager bool
}

func builds() []build {
	musl := lab.Spec{Libc: lab.Musl}
	emulated := func(linkFlags ...string) lab.Spec {
		return lab.Spec{Compiler: lab.Clang, Flags: []string{"-femulated-tls"}, LinkFlags: linkFlags}
	}
	emulatedWith := func(flags ...string) []string {
		return append([]string{"-femulated-tls"}, flags...)
	}
	return []build{
		{name: "glibc", libraryFlags: []string{large}},
		{name: "surplus", libraryFlags: []string{"-ftls-model=initial-exec"}, eager: true},
		{name: "aligned", spec: lab.Spec{Flags: []string{"-DALIGN=8192", "-no-pie"}}, libraryFlags: []string{large, "-DALIGN=256"}},
		{name: "static", static: true, spec: lab.Spec{LinkFlags: []string{"-static"}}},
		{name: "static-pie", static: true, spec: lab.Spec{Flags: []string{"-DALIGN=256", "-fPIE"}, LinkFlags: []string{"-static-pie", "-Wl,--gc-sections"}}},
		{name: "musl", spec: musl, eager: true},
		{name: "musl-static", static: true, spec: lab.Spec{Libc: lab.Musl, Flags: []string{"-DALIGN=256"}, LinkFlags: []string{"-static"}}},
		{name: "emulated-shared-libgcc", spec: emulated("-shared-libgcc"), libraryFlags: emulatedWith("-shared-libgcc")},
		{name: "emulated-several", spec: emulated("-rtlib=compiler-rt"), libraryFlags: emulatedWith("-static-libgcc", "-Wl,--exclude-libs,ALL")},
		{name: "emulated-hidden", spec: emulated(), libraryFlags: emulatedWith("-static-libgcc", "-Wl,--exclude-libs,ALL", "-s")},
	}
}

// compile returns the program, its arguments, and the variables that it reports.
func (b build) compile(t testing.TB) (program *lab.Program, args, names []string) {
	spec := b.spec
	spec.Sources, names = []string{"threads.c"}, []string{"own", "linked", "errno"}
	if b.static {
		spec.Sources = append(spec.Sources, "library.c")
		spec.Flags = slices.Concat(spec.Flags, []string{"-DSTATIC", "-DNAME=linked"})
		return lab.Build(t, spec), nil, names
	}
	spec.Libraries = []*lab.Program{library(t, spec, "linked", b.libraryFlags...)}
	return lab.Build(t, spec), []string{library(t, spec, "plugin", b.libraryFlags...).Path}, append(names, "plugin")
}

func (b build) check(s *subject, reports lab.Reports, names []string) {
	s.t.Helper()
	s.check(reports, names...)
	idle := reports.Named("idle")[0].TID
	switch {
	case b.static:
	case !b.eager:
		s.refuses(idle, "plugin", fault.NotAllocated)
	case s.long(must(s.address(idle, "plugin", nil))) != -1:
		s.t.Error("the idle thread's copy does not hold the initial value")
	}
}

// withoutPointers is a core from a writer that does not record thread pointers.
type withoutPointers struct{ backend.Linux }

func (withoutPointers) PointerRegister(int) (uint64, error) { return 0, nil }

func dump(s *subject, tlsOnly bool) string {
	s.t.Helper()
	file := must(os.Create(filepath.Join(s.t.TempDir(), "dump")))
	defer file.Close()
	if err := s.Dumper.Dump(file, tlsOnly); err != nil {
		s.t.Fatal(err)
	}
	return file.Name()
}

// checkEverywhere reads a process while it runs, paused, in a small dump, and in its core.
func (b build) checkEverywhere(t *testing.T, process *lab.Process, names []string) {
	s := attach(t, process)
	b.check(s, process.Reports, names)
	s.pause()
	b.check(s, process.Reports, names)
	b.check(openCore(t, dump(s, true), "", ""), process.Reports, names)
	s.resume()

	path := process.Core(t)
	s = openCore(t, path, "", "")
	b.check(s, process.Reports, names)
	recovered := must(tryOpen(t, withoutPointers{must(core.Open(path, nil))}, "", ""))
	b.check(recovered, process.Reports, names)
	for _, tid := range process.Reports.TIDs() {
		got, want := must(recovered.ThreadPointer(tid)), must(s.ThreadPointer(tid))
		if got.Value != want.Value || !got.Recovered || want.Recovered || want.Owner != 0 {
			t.Errorf("thread %d: recovered %+v; recorded %+v", tid, got, want)
		}
		checkControlBlock(s, tid, want.Value)
	}
	checkWithoutFiles(s, openCore(t, path, t.TempDir(), ""), process.Reports)
}

func checkControlBlock(s *subject, tid int, tp uint64) {
	regions := must(s.CLibrary.ControlBlock(tid))
	if len(regions) != 3 || regions[0].Start != tp && regions[0].End != tp || regions[1].Start != tp || regions[2].End <= regions[2].Start {
		s.t.Errorf("the control block at %#x is %x", tp, regions)
	}
}

// checkWithoutFiles expects the same blocks from a core's memory alone, and so with no descriptors.
func checkWithoutFiles(with, without *subject, reports lab.Reports) {
	t := with.t
	modules := must(without.Modules())
	if _, err := modules[0].Open(); !errors.Is(err, fault.MissingFile) {
		t.Errorf("opening an absent executable: %v", err)
	}
	for i, m := range must(with.Modules()) {
		for _, tid := range reports.TIDs() {
			want, wantErr := with.Block(tid, m, nil)
			if got, err := without.Block(tid, modules[i], nil); got != want || fault.CodeOf(err) != fault.CodeOf(wantErr) {
				t.Errorf("without files, the block of %s is at %#x, %v; want %#x, %v", m.Path, got, err, want, wantErr)
			}
		}
	}
}

func TestRuntimes(t *testing.T) {
	for _, b := range builds() {
		t.Run(b.name, func(t *testing.T) {
			program, args, names := b.compile(t)
			b.checkEverywhere(t, lab.Start(t, program, args...), names)
		})
	}
}

func buildNamed(name string) build {
	all := builds()
	return all[slices.IndexFunc(all, func(b build) bool { return b.name == name })]
}

func TestStartedThroughRenamedLoader(t *testing.T) {
	for _, b := range []build{buildNamed("glibc"), buildNamed("musl")} {
		t.Run(b.name, func(t *testing.T) {
			program, args, names := b.compile(t)
			ordinary := attach(t, lab.Start(t, program, args...))
			loader := filepath.Join(t.TempDir(), "bundled")
			event, _ := ordinary.CLibrary.LoadEvent()
			for _, m := range must(ordinary.Modules()) {
				if m.Start <= event && event < m.End {
					if err := os.WriteFile(loader, must(os.ReadFile(m.Path)), 0o755); err != nil {
						t.Fatal(err)
					}
				}
			}
			process := lab.StartCommand(t, exec.Command(loader, program.Path, args[0]))
			if got := must(attach(t, process).Modules())[0].Path; got != program.Path {
				t.Errorf("the executable is %s; want %s", got, program.Path)
			}
			b.checkEverywhere(t, process, names)
		})
	}
}

func TestErrnoInStrippedStaticProgram(t *testing.T) {
	for _, name := range []string{"static", "static-pie", "musl-static"} {
		t.Run(name, func(t *testing.T) {
			program, _, _ := buildNamed(name).compile(t)
			program = program.Copy(t)
			lab.Tool(t, "strip", program.Path)
			process := lab.Start(t, program)
			attach(t, process).check(process.Reports, "errno")
			openCore(t, process.Core(t), "", "").check(process.Reports, "errno")
		})
	}
}

func TestSkewedSegment(t *testing.T) {
	for _, libc := range []lab.Libc{lab.Glibc, lab.Musl} {
		t.Run(string(libc), func(t *testing.T) {
			spec := lab.Spec{
				Sources: []string{"skew.c"}, Extra: []string{"skew.ld"}, Libc: libc, Compiler: lab.Clang,
				LinkFlags: []string{"-Wl,-T,skew.ld,-z,norelro"},
			}
			process := lab.Start(t, lab.Build(t, spec))
			s := attach(t, process)
			if segment := must(must(s.Modules())[0].Open()).TLS(); segment.Addr%segment.Align == 0 {
				t.Fatalf("the segment at %#x is not skewed", segment.Addr)
			}
			s.check(process.Reports, "first", "aligned")
		})
	}
}

func TestKeyOfStrippedRuntime(t *testing.T) {
	for name, want := range map[string]string{"emulated-shared-libgcc": "by the code", "emulated-hidden": "destructor"} {
		program, args, _ := buildNamed(name).compile(t)
		process := lab.Start(t, program, args...)
		var trail backend.Trail
		s := attach(t, process)
		if want == "by the code" && must(s.module("libgcc_s.so.1").Open()).Symbols().HasLocals() {
			want = "emutls_key" // this machine has libgcc's debug file
		}
		must(s.address(process.PID, "plugin", &trail))
		if !strings.Contains(fmt.Sprint(trail), want) {
			t.Errorf("%s: the steps are %v; want the key to be found by %q", name, trail.Steps, want)
		}
	}
}

func TestTrail(t *testing.T) {
	for name, want := range map[string]string{
		"glibc":            "thread pointer, module, DTV, generation, DTV slot, block",
		"surplus":          "thread pointer, module, static offset, block",
		"musl":             "thread pointer, module, DTV, DTV slot, block",
		"emulated-several": "thread pointer, control object, pthread key, array, array slot",
	} {
		program, args, _ := buildNamed(name).compile(t)
		process := lab.Start(t, program, args...)
		var trail backend.Trail
		must(attach(t, process).address(process.PID, "plugin", &trail))
		var labels []string
		for _, step := range trail.Steps {
			labels = append(labels, step.Label)
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("%s: the steps are %v; want %s", name, trail.Steps, want)
		}
	}
}
