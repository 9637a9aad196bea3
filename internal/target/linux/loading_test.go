package linux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

// host is a running host.c.
type host struct {
	*lab.Process
	t           *testing.T
	main, other int
}

func buildHost(t testing.TB) *lab.Program { return lab.Build(t, lab.Spec{Sources: []string{"host.c"}}) }

func startHost(t *testing.T) host {
	process := lab.Start(t, buildHost(t))
	return host{process, t, process.PID, process.Reports.TIDs()[1]}
}

// do returns what the commands report.
func (h host) do(commands ...string) (reports lab.Reports) {
	for _, command := range commands {
		h.Send(h.t, command)
		reports = append(reports, h.AwaitReady(h.t)...)
	}
	return reports
}

func TestStaleSlotAfterIDIsReused(t *testing.T) {
	h := startHost(t)
	s := attach(t, h.Process)
	executable := must(s.Modules())[0]
	h.do("open " + library(t, lab.Spec{}, "plugin", large).Path)
	s.refuses(h.main, "plugin", fault.NotAllocated)
	s.check(h.do("main use_plugin", "other use_plugin"), "plugin")
	old := s.module("libplugin.so")

	reports := h.do("close", "open "+library(t, lab.Spec{}, "linked", large).Path, "main use_linked")
	if addr, err := s.Block(h.main, old, nil); !errors.Is(err, fault.NoSymbol) {
		t.Errorf("an unloaded library's block is at %#x, %v", addr, err)
	}
	if must(s.Modules())[0] != executable {
		t.Error("the executable is another *Module now")
	}
	verify := func(s *subject) {
		s.check(reports, "linked")
		var trail backend.Trail
		if _, err := s.address(h.other, "linked", &trail); !errors.Is(err, fault.NotAllocated) || !strings.Contains(fmt.Sprint(trail), "older") {
			t.Errorf("a stale slot gives %v, by %v", err, trail)
		}
	}
	verify(s)
	path := h.Core(t)
	verify(openCore(t, path, "", ""))
	checkWithoutFiles(openCore(t, path, "", ""), openCore(t, path, t.TempDir(), ""), h.Reports)
}

func TestManyModules(t *testing.T) {
	const count = 80 // glibc's first table of slots has fewer
	h := startHost(t)
	s := attach(t, h.Process)
	data, dir := must(os.ReadFile(library(t, lab.Spec{}, "plugin", large).Path)), t.TempDir()
	for n := range count {
		path := filepath.Join(dir, fmt.Sprintf("lib%d.so", n))
		if err := os.WriteFile(path, data, 0o755); err != nil {
			t.Fatal(err)
		}
		h.do("open " + path)
	}
	s.check(h.do("main use_plugin"), "plugin")
	s.refuses(h.other, "plugin", fault.NotAllocated) // its DTV is still short
	s.check(h.do("other use_plugin"), "plugin")
}

func TestNamespaces(t *testing.T) {
	h := startHost(t)
	s := attach(t, h.Process)
	path := library(t, lab.Spec{}, "plugin", large).Path
	shared := h.do("open "+path, "main use_plugin")[0]
	first := s.module("libplugin.so")
	isolated := h.do("isolate "+path, "main use_plugin")

	s.check(isolated, "plugin")
	if second := s.module("libplugin.so"); first.Namespace != 0 || second.Namespace != 1 {
		t.Errorf("the copies are in namespaces %d and %d", first.Namespace, second.Namespace)
	}
	if _, symbol := s.variable("plugin"); must(s.Block(h.main, first, nil))+symbol.Value != shared.Address {
		t.Error("the first copy has moved")
	}
	openCore(t, h.Core(t), "", "").check(isolated, "plugin")
}

func TestInterposition(t *testing.T) {
	for name, flags := range map[string][]string{
		"dynamic": nil, "initial-exec": {"-ftls-model=initial-exec"}, "emulated": {"-femulated-tls", "-shared-libgcc"},
		"other-dialect": {map[lab.Arch]string{lab.AMD64: "-mtls-dialect=gnu2", lab.ARM64: "-mtls-dialect=trad"}[lab.Native]},
	} {
		t.Run(name, func(t *testing.T) {
			spec := lab.Spec{Sources: []string{"interposer.c"}, Flags: flags}
			if name == "emulated" {
				spec.Compiler = lab.Clang
			}
			spec.Libraries = []*lab.Program{lab.Build(t, lab.Spec{
				Sources: []string{"interposed.c"}, Kind: lab.Library, Compiler: spec.Compiler, Flags: flags,
			})}
			process := lab.Start(t, lab.Build(t, spec))
			checkBindings(attach(t, process))
			checkBindings(openCore(t, process.Core(t), "", ""))
		})
	}
}

func checkBindings(s *subject) {
	executable, m := must(s.Modules())[0], s.module("libinterposed.so")
	symbols := must(m.Open()).Symbols()
	for name, want := range map[string]*backend.Module{"both": executable, "unused": executable, "data": executable, "alone": m} {
		all := slices.Concat(symbols.ThreadLocals(), symbols.Named(name))
		symbol := all[slices.IndexFunc(all, func(symbol object.Symbol) bool { return symbol.Name == name })]
		if got := must(s.CLibrary.Binding(m, symbol)); got != want {
			s.t.Errorf("%s binds to %s; want %s", name, got.Path, want.Path)
		}
	}
}

func TestCyclicLinkMap(t *testing.T) {
	h := startHost(t)
	h.do("cycle")
	s := attach(t, h.Process)
	s.pause()
	s.check(h.Reports, "own")
	s.resume()
	s = openCore(t, h.Core(t), "", "")
	s.check(h.Reports, "own")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "cycle") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

// runTo continues until a thread reaches addr.
func (s *subject) runTo(addr uint64) {
	s.t.Helper()
	if err := s.Runner.SetBreakpoint(addr); err != nil {
		s.t.Fatal(err)
	}
	if stop := must(s.Runner.Continue(s.t.Context())); stop.Reason != backend.AtBreakpoint {
		s.t.Fatalf("stopped with %+v", stop)
	}
	if err := s.Runner.ClearBreakpoint(addr); err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) function(name string) uint64 {
	s.t.Helper()
	for _, m := range must(s.Modules()) {
		if symbols := must(m.Open()).Symbols().Named(name); len(symbols) > 0 {
			return m.Bias + symbols[0].Value
		}
	}
	s.t.Fatalf("no module has %s", name)
	return 0
}

func TestDuringDlopen(t *testing.T) {
	h := startHost(t)
	h.do("open "+library(t, lab.Spec{}, "plugin", large).Path, "main use_plugin", "close")
	s := attach(t, h.Process)
	s.pause()
	event, _ := s.CLibrary.LoadEvent()
	h.Send(t, "open "+library(t, lab.Spec{}, "linked", large).Path)
	s.runTo(event) // the library is listed, with the id that this thread's stale slot belongs to
	s.refuses(h.main, "linked", fault.NotReady)
	s.check(h.Reports, "own")
}

func TestStartUpAfterExec(t *testing.T) {
	for _, name := range []string{"glibc", "musl", "static"} {
		t.Run(name, func(t *testing.T) {
			program, _, _ := buildNamed(name).compile(t)
			h := startHost(t)
			s := attach(t, h.Process)
			s.pause()
			s.check(h.Reports, "own")
			h.Send(t, "exec "+program.Path)
			if stop := must(s.Runner.Continue(t.Context())); stop.Reason != backend.Executed {
				t.Fatalf("stopped with %+v", stop)
			}
			executable := must(s.Modules())[0]
			if executable.Path != program.Path {
				t.Fatalf("after exec, the executable is %s", executable.Path)
			}
			s.refuses(h.main, "own", fault.NotReady)
			s.refuses(h.main, "errno", fault.NotReady)
			if _, ok := s.CLibrary.LoadEvent(); ok == (name == "static") {
				t.Errorf("has a load event: %v", ok)
			}
			if name == "glibc" {
				stepUntilReady(s, h.main)
			}
			s.runTo(s.function("main"))
			for _, variable := range []string{"own", "linked"} {
				if got := s.long(must(s.address(h.main, variable, nil))); got != -1 {
					t.Errorf("%s starts as %d", variable, got)
				}
			}
			if must(s.Modules())[0] != executable {
				t.Error("the executable is another *Module now")
			}
		})
	}
}

// stepUntilReady steps through the time when the thread has its pointer but not its initial values.
func stepUntilReady(s *subject, tid int) {
	s.runTo(s.function("_dl_allocate_tls_init"))
	if must(s.ThreadPointer(tid)).Value == 0 {
		s.t.Fatal("the thread pointer is not set yet")
	}
	s.refuses(tid, "own", fault.NotReady)
	m, symbol := s.variable("linked")
	for {
		block, err := s.Block(tid, m, nil)
		if !errors.Is(err, fault.NotReady) {
			if err != nil || s.long(block+symbol.Value) != -1 {
				s.t.Errorf("the first answer, %#x, %v, does not hold the initial value", block, err)
			}
			return
		}
		must(s.Runner.StepInstruction(s.t.Context(), tid))
	}
}

func TestEntryPoint(t *testing.T) {
	for _, name := range []string{"glibc", "static-pie"} {
		program, _, _ := buildNamed(name).compile(t)
		process := must(live.Launch(live.Command{Path: program.Path}, nil))
		s := must(tryOpen(t, process, "", program.Path))
		if name == "static-pie" {
			s.refuses(process.PID(), "own", fault.NotReady)
		} else if got := s.long(must(s.address(process.PID(), "linked", nil))); got != -1 {
			t.Errorf("at the entry point, linked is %d", got)
		}
	}
}
