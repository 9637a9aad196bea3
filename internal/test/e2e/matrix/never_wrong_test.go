package matrix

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

// ask runs commands and requires an exit status.
func ask(t *testing.T, target []string, status int, commands ...string) tlvtest.Records {
	t.Helper()
	result := tlvtest.Run(t, append([]string{"--json"}, target...), commands...)
	if result.Status != status {
		t.Errorf("%q ended with status %d; want %d:\n%s%s", commands, result.Status, status, result.Stdout, result.Stderr)
	}
	return tlvtest.Parse(t, result.Stdout)
}

func requireRefusal(t *testing.T, got tlvtest.Record, code string, mentions ...string) {
	t.Helper()
	unmentioned := slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(got.Error.Message, text) })
	if got.Error.Code != code || got.Value != nil || got.Address != "" || unmentioned {
		t.Errorf("want %s, mentioning %q, and no value: %s", code, mentions, got.Line)
	}
}

// liveAndDumped checks a process, and then its core.
func liveAndDumped(t *testing.T, program *lab.Program, process *lab.Process, check func(target []string)) {
	check(tlvtest.Attach(process))
	check(tlvtest.Core(program, process.Core(t)))
}

// host is a running host.c.
type host struct {
	*lab.Process
	program *lab.Program
	other   int
}

func buildHost(t *testing.T, flags ...string) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"host.c"}, Flags: flags, LinkFlags: []string{"-rdynamic"}})
}

func startHost(t *testing.T, program *lab.Program) host {
	process := lab.Start(t, program)
	return host{process, program, process.Reports.TIDs()[1]}
}

// do returns what the commands report.
func (h host) do(t *testing.T, commands ...string) (reports lab.Reports) {
	for _, command := range commands {
		h.Send(t, command)
		reports = append(reports, h.AwaitReady(t)...)
	}
	return reports
}

func plugin(t *testing.T, initial int) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"plugin.c"}, Kind: lab.Library, Flags: []string{fmt.Sprint("-DINITIAL=", initial)}})
}

// The other thread's slot still points to the first plugin's block, and the program overrides
// one of the second plugin's variables.
func TestStaleSlotAndInterposition(t *testing.T) {
	t.Parallel()
	h := startHost(t, buildHost(t))
	h.do(t, "open "+plugin(t, 70).Path, "main use", "other use", "close")
	reports := h.do(t, "open "+plugin(t, 80).Path, "main use")
	liveAndDumped(t, h.program, h.Process, func(target []string) {
		records := ask(t, target, 0, tlvtest.PrintAll(reports)...)
		records.Match(t, reports)
		stale := records.Find(t, h.other, "hits")
		if requireRefusal(t, stale, "not-allocated"); string(stale.Initial) != "80" {
			t.Errorf("want the initial image, 80: %s", stale.Line)
		}
	})
}

func TestUnjoinedThreadAndRawClone(t *testing.T) {
	t.Parallel()
	h := startHost(t, buildHost(t))
	clone := int(h.do(t, "unjoined", "clone")[0].Int(t))
	liveAndDumped(t, h.program, h.Process, func(target []string) {
		records := ask(t, target, 0, "thread all print own")
		records.Match(t, h.Reports.Named("own"))
		for _, got := range records {
			if isShared := got.Note == "shared-tls"; isShared != (got.Thread == clone) || string(got.Value) == "-2" {
				t.Errorf("thread %d is the clone, and the thread that held -2 is gone: %s", clone, got.Line)
			}
		}
		if got := records.Find(t, clone, "own"); !agrees(got, h.Reports.Find(t, h.PID, "own")) {
			t.Errorf("the clone does not have its creator's variable: %s", got.Line)
		}
	})
}

func TestDiscardedByTheLinker(t *testing.T) {
	t.Parallel()
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		t.Run(string(compiler), func(t *testing.T) {
			t.Parallel()
			program := lab.Build(t, build{compiler: compiler, flags: collected}.spec("discarded.c"))
			process := lab.Start(t, program)
			records := ask(t, tlvtest.Attach(process), 1, "print dropped", "print dropped_global", "print kept")
			requireRefusal(t, records.Find(t, 0, "dropped"), "optimized-out")
			requireRefusal(t, records.Find(t, 0, "dropped_global"), "optimized-out")
			records.Match(t, process.Reports)
		})
	}
}

// gcc's split DWARF has an address where the offset belongs. Only x86-64 gets a location at all.
func TestOperandThatContradictsTheSymbol(t *testing.T) {
	t.Parallel()
	program := buildNamed(lab.HostArch(), "gcc-dwo").compile(t)
	dump := lab.HostDump(t, program)
	target := append(tlvtest.Core(program, dump.Core), "--sysroot", dump.Sysroot, "--debug-dir", program.Dir)
	ask(t, target, 0, "thread all print c_global").Match(t, dump.Reports.Named("c_global"))
	want := map[lab.Arch]string{lab.AMD64: "which is wrong", lab.ARM64: "DWARF gives no location"}[program.Arch]
	if steps := tlvtest.Text(t, target, "explain c_global"); !strings.Contains(steps, want) {
		t.Errorf("explain does not say %q:\n%s", want, steps)
	}
}

func TestBeforeTLSIsSetUp(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"early.c"}, Flags: []string{"-static", "-fno-stack-protector", "-Wl,-e,entry"}})
	requireRefusal(t, ask(t, tlvtest.Attach(lab.Start(t, program)), 1, "print early")[0], "not-ready")
}

func TestBytesMissingFromTheCore(t *testing.T) {
	t.Parallel()
	h := startHost(t, buildHost(t))
	h.do(t, "hide")
	core := h.Core(t)
	records := ask(t, tlvtest.Core(h.program, core), 1, "print *secret", "thread all print own")
	requireRefusal(t, records[0], "unreadable")
	records.Match(t, h.Reports.Named("own"))

	// The file has an initial value for it, which tlv must not show as its value.
	if err := os.Truncate(core, offsetInCore(t, core, h.Reports.Find(t, h.other, "own").Address)); err != nil {
		t.Fatal(err)
	}
	requireRefusal(t, ask(t, tlvtest.Core(h.program, core), 1, "thread all print own").Find(t, h.other, "own"), "unreadable")
}

// The core ends before the loader's list and the libraries' headers.
func TestLibrariesCutOffTheCore(t *testing.T) {
	t.Parallel()
	h, library := startHost(t, buildHost(t)), plugin(t, 70)
	h.do(t, "open "+library.Path, "main use")
	// Libraries and threads' stacks lie together, far above the program and its heap.
	const far = 1 << 40
	core := h.Core(t)
	if err := os.Truncate(core, offsetInCore(t, core, h.Reports.Find(t, h.other, "own").Address-far)); err != nil {
		t.Fatal(err)
	}
	records := ask(t, tlvtest.Core(h.program, core), 1, "print hits", "print errno")
	requireRefusal(t, records[0], "missing-file", filepath.Base(library.Path), "lost the headers")
	if records[1].Error.Code == "no-symbol" || records[1].Value != nil {
		t.Errorf("errno exists, and is cut off: %s", records[1].Line)
	}
}

// offsetInCore returns where a core holds an address, or else the next one that it has.
func offsetInCore(t *testing.T, path string, address uint64) int64 {
	core, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer core.Close()
	segment := core.Progs[slices.IndexFunc(core.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && address < p.Vaddr+p.Filesz })]
	return int64(segment.Off + max(address, segment.Vaddr) - segment.Vaddr)
}

func TestAnotherBuildID(t *testing.T) {
	t.Parallel()
	library, rebuiltLibrary, rebuiltHost := plugin(t, 70).Copy(t), plugin(t, 80), buildHost(t, "-O1")
	h := startHost(t, buildHost(t))
	h.do(t, "open "+library.Path, "main use")
	core, libraryIDs := h.Core(t), []string{buildID(t, library), buildID(t, rebuiltLibrary)}
	if err := os.Rename(rebuiltLibrary.Copy(t).Path, library.Path); err != nil {
		t.Fatal(err)
	}
	records := ask(t, tlvtest.Core(h.program, core), 1, "print hits", "thread all print own")
	requireRefusal(t, records[0], "missing-file", libraryIDs...)
	records.Match(t, h.Reports.Named("own"))

	result := tlvtest.Run(t, tlvtest.Core(rebuiltHost, core), "print own")
	if result.Status != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, buildID(t, h.program)) || !strings.Contains(result.Stderr, buildID(t, rebuiltHost)) {
		t.Errorf("want status 2 and both ids for %s: %+v", filepath.Base(rebuiltHost.Path), result)
	}
}

func buildID(t *testing.T, program *lab.Program) string {
	file, err := elf.Open(program.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	note, err := file.Section(".note.gnu.build-id").Data()
	if err != nil {
		t.Fatal(err)
	}
	const header = 16
	return fmt.Sprintf("%x", note[header:])
}

func TestWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	for _, b := range []build{
		{name: "symbols", flags: "-g0 -O2"},
		{name: "untyped", flags: "-g1 -O2"},
		{name: "exported", flags: "-g0 -s -rdynamic"},
		{name: "exported-musl", flags: "-g0 -s -rdynamic", libc: lab.Musl},
	} {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			process := lab.Start(t, lab.Build(t, b.spec("stripped.c")))
			records := ask(t, tlvtest.Attach(process), 0, append(tlvtest.PrintAll(process.Reports), "print triple")...)
			records.Match(t, process.Reports)
			if got := records.Find(t, 0, "triple"); got.Note != "no-debug-info" || string(got.Value) != "[0,0,0,0,0,0,0,0,30,0,0,0]" {
				t.Errorf("want its bytes, and a note: %s", got.Line)
			}
		})
	}
}

// Without DWARF, the code alone tells what is constructed.
func TestNotConstructedWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, build{flags: "-O0 -g0"}.compile(t))
	idle := slices.DeleteFunc(ask(t, tlvtest.Attach(process), 0, "thread all print lazy::number, lazy_object, a::v1, ready::zero"),
		func(r tlvtest.Record) bool { return slices.Contains(process.Reports.TIDs(), r.Thread) })
	var notes []string
	for _, got := range idle {
		notes = append(notes, got.Note)
	}
	if want := []string{"not-constructed", "not-constructed", "no-debug-info", "no-debug-info"}; !slices.Equal(notes, want) {
		t.Errorf("want the notes %q:\n%s", want, idle)
	}
}

func TestAtTheStartOfMain(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gcc-O2", "clang-O0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output := tlvtest.Text(t, []string{"exec", buildNamed(lab.Native, name).compile(t).Path}, "start", "print a::v1", "print lazy::number")
			if !strings.Contains(output, "kk {x: 1, y: 2, z: 3}\n0 (not-constructed)\n") {
				t.Errorf("got\n%s", output)
			}
		})
	}
}
