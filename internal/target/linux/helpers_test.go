package linux_test

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/objfile/finder"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

// must fails the test by a panic, whose stack shows the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// subject is a Target under test, with the warnings that it gave.
type subject struct {
	*backend.Target
	t        testing.TB
	warnings []string
}

func (*subject) Progress(string, uint64, uint64) {}
func (*subject) EndProgress()                    {}
func (s *subject) Warn(message string)           { s.warnings = append(s.warnings, message) }

// tryOpen takes executable as the file that the user named, unless it is empty.
func tryOpen(t testing.TB, process backend.Linux, sysroot, executable string) (s *subject, err error) {
	s = &subject{t: t}
	options := linux.Options{Finder: finder.New(finder.Options{Sysroot: sysroot}), Monitor: monitor.New(s)}
	t.Cleanup(func() {
		process.Close()
		options.Finder.Close()
	})
	if executable != "" {
		options.Executable = must(options.Finder.Open(executable))
	}
	s.Target, err = linux.New(process, options)
	return s, err
}

func attach(t testing.TB, process *lab.Process) *subject {
	attached := must(live.Attach(process.PID, nil))
	return must(tryOpen(t, attached, attached.Root(), ""))
}

func openCore(t testing.TB, path, sysroot, executable string) *subject {
	return must(tryOpen(t, must(core.Open(path, nil)), sysroot, executable))
}

// library builds one whose thread-local has the given name.
func library(t testing.TB, base lab.Spec, name string, flags ...string) *lab.Program {
	return lab.Build(t, lab.Spec{
		Sources: []string{"library.c"}, Name: "lib" + name + ".so", Kind: lab.Library,
		Libc: base.Libc, Arch: base.Arch, Compiler: base.Compiler, Toolchain: base.Toolchain,
		Flags: append([]string{"-DNAME=" + name}, flags...),
	})
}

// large keeps a library's block out of glibc's static surplus.
const large = "-DPAD=4096"

// module returns the last module whose path ends in suffix.
func (s *subject) module(suffix string) (found *backend.Module) {
	s.t.Helper()
	for _, m := range must(s.Modules()) {
		if strings.HasSuffix(m.Path, suffix) {
			found = m
		}
	}
	if found == nil {
		s.t.Fatalf("no module is called %s", suffix)
	}
	return found
}

// variable returns the last module that defines a thread-local, and its symbol there.
func (s *subject) variable(name string) (definer *backend.Module, found object.Symbol) {
	s.t.Helper()
	for _, m := range must(s.Modules()) {
		if file, err := m.Open(); err == nil {
			for _, symbol := range file.Symbols().ThreadLocals() {
				if symbol.Name == name {
					definer, found = m, symbol
				}
			}
		}
	}
	if definer == nil {
		s.t.Fatalf("no module defines %s", name)
	}
	return definer, found
}

func (s *subject) address(tid int, name string, trail *backend.Trail) (uint64, error) {
	s.t.Helper()
	if name == "errno" {
		return s.CLibrary.Errno(tid, trail)
	}
	m, symbol := s.variable(name)
	if symbol.Kind == object.Emulated {
		return s.CLibrary.Emulated(tid, m, m.Bias+symbol.Value, trail)
	}
	block, err := s.Block(tid, m, trail)
	return block + symbol.Value, err
}

// check compares addresses and values with what the fixture reported of the named variables.
func (s *subject) check(reports lab.Reports, names ...string) {
	s.t.Helper()
	for _, name := range names {
		if len(reports.Named(name)) == 0 {
			s.t.Fatalf("the fixture did not report %s", name)
		}
		for _, want := range reports.Named(name) {
			var trail backend.Trail
			got, err := s.address(want.TID, name, &trail)
			if err != nil || got != want.Address {
				s.t.Errorf("%s in thread %d is at %#x, %v; want %#x\n%v", name, want.TID, got, err, want.Address, trail.Steps)
			} else if name != "errno" && s.long(got) != want.Int(s.t) {
				s.t.Errorf("%s in thread %d is %d; want %s", name, want.TID, s.long(got), want.Value)
			}
		}
	}
}

func (s *subject) long(addr uint64) int64 {
	s.t.Helper()
	var buf [8]byte
	if err := s.ReadMemory(addr, buf[:]); err != nil {
		s.t.Fatal(err)
	}
	return int64(binary.LittleEndian.Uint64(buf[:]))
}

// refuses checks that a thread's variable has no address, for the given reason.
func (s *subject) refuses(tid int, name string, want fault.Code) {
	s.t.Helper()
	if addr, err := s.address(tid, name, nil); !errors.Is(err, want) {
		s.t.Errorf("%s in thread %d is at %#x, %v; want %s", name, tid, addr, err, want)
	}
}

func (s *subject) pause() {
	s.t.Helper()
	if err := s.Pauser.Pause(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) resume() {
	s.t.Helper()
	if err := s.Pauser.Resume(); err != nil {
		s.t.Fatal(err)
	}
}
