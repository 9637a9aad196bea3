package linux_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/test/lab"
)

func overwrite(t *testing.T, path, source string) {
	t.Helper()
	if err := errors.Join(os.Remove(path), os.WriteFile(path, must(os.ReadFile(source)), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestReplacedExecutable(t *testing.T) {
	original, args, names := buildNamed("glibc").compile(t)
	program, other := original.Copy(t), buildHost(t)
	process := lab.Start(t, program, args...)
	overwrite(t, program.Path, other.Path)
	attach(t, process).check(process.Reports, names...)

	path := process.Core(t)
	s := openCore(t, path, "", "")
	if _, err := must(s.Modules())[0].Open(); !errors.Is(err, fault.MissingFile) {
		t.Errorf("opening a replaced executable: %v", err)
	}
	constant := process.Reports.Named("constant")[0]
	text := make([]byte, len(constant.Value))
	// On aarch64 a small program's constants can share the first page, which cores keep.
	if err := s.ReadMemory(constant.Address, text); !errors.Is(err, fault.Unreadable) && string(text) != constant.Value {
		t.Errorf("without its file, the constant is %q, %v", text, err)
	}
	s = openCore(t, path, "", original.Path)
	s.check(process.Reports, names...)
	if err := s.ReadMemory(constant.Address, text); err != nil || string(text) != constant.Value {
		t.Errorf("the constant is %q, %v", text, err)
	}

	ids := []string{must(s.Modules())[0].BuildID, must(attach(t, startHost(t).Process).Modules())[0].BuildID}
	_, err := tryOpen(t, must(core.Open(path, nil)), "", other.Path)
	if !errors.Is(err, fault.MissingFile) || !strings.Contains(err.Error(), ids[0]) || !strings.Contains(err.Error(), ids[1]) {
		t.Errorf("naming another program gives %v; want both of %q", err, ids)
	}
}

func TestNamedExecutableWithoutBuildID(t *testing.T) {
	build := func(source string, arch lab.Arch) *lab.Program {
		return lab.Build(t, lab.Spec{Sources: []string{source}, Arch: arch, LinkFlags: []string{"-Wl,--build-id=none"}})
	}
	program := build("host.c", lab.Native)
	process := lab.Start(t, program)
	path := process.Core(t)
	openCore(t, path, "", program.Path).check(process.Reports, "own")
	foreign := map[lab.Arch]lab.Arch{lab.AMD64: lab.ARM64, lab.ARM64: lab.AMD64}[lab.Native]
	for other, want := range map[*lab.Program][]string{
		build("skew.c", lab.Native): {"program headers"},
		build("skew.c", foreign):    {"aarch64", "x86-64"},
	} {
		_, err := tryOpen(t, must(core.Open(path, nil)), "", other.Path)
		for _, word := range want {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("naming another program gives %v; want it to mention %s", err, word)
			}
		}
	}
}

// hole is a core that lacks one range.
type hole struct {
	backend.Linux
	start, end uint64
}

func (h hole) ReadMemory(addr uint64, buf []byte) error {
	if addr < h.end && addr+uint64(len(buf)) > h.start {
		return fault.Unreadable.Errorf("%#x is cut off", addr)
	}
	return h.Linux.ReadMemory(addr, buf)
}

func TestCoreWithHoles(t *testing.T) {
	program, args, _ := buildNamed("glibc").compile(t)
	process := lab.Start(t, program, args...)
	path := process.Core(t)
	whole := openCore(t, path, "", "")
	event, _ := whole.CLibrary.LoadEvent()
	for _, m := range must(whole.Modules()) {
		switch {
		case m.Start <= event && event < m.End: // without r_debug there is no link map
			debug := m.Bias + must(m.Open()).Symbols().Named("_r_debug")[0].Value
			s := must(tryOpen(t, hole{must(core.Open(path, nil)), debug, m.End}, "", ""))
			s.check(process.Reports, "own")
			s.refuses(process.PID, "plugin", fault.Unreadable)
		case m.Path == args[0]: // the file's bytes for writable data are out of date
			data := m.Bias + must(m.Open()).TLS().Addr
			s := must(tryOpen(t, hole{must(core.Open(path, nil)), data, m.End}, "", ""))
			if err := s.ReadMemory(data, make([]byte, 8)); !errors.Is(err, fault.Unreadable) {
				t.Errorf("reading data that the core lacks: %v", err)
			}
		}
	}
}

func TestVDSO(t *testing.T) {
	h := startHost(t)
	for _, open := range []func() *subject{
		func() *subject { return attach(t, h.Process) },
		func() *subject { return openCore(t, h.Core(t), "", "") },
	} {
		if file := must(open().module("linux-vdso.so.1").Open()); len(file.Symbols().Mentioning("clock_gettime")) == 0 {
			t.Error("the vDSO has no clock_gettime")
		}
	}
}
