package lab_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestToolsSeeAndChangeTemporaryFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	for _, content := range []string{"first", "\xff\x00 second"} {
		if err := os.WriteFile(in, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := lab.Tool(t, "cat", in); got != content {
			t.Errorf("cat printed %q, want %q", got, content)
		}
		lab.Tool(t, "mv", in, out)
		if got, err := os.ReadFile(out); string(got) != content {
			t.Errorf("the moved file holds %q (%v), want %q", got, err, content)
		}
		if _, err := os.Stat(in); err == nil {
			t.Error("the file is still there after mv")
		}
	}
}

func TestRunReturnsAFailure(t *testing.T) {
	t.Parallel()
	got := lab.Run(t, lab.Command{Name: "sh", Args: []string{"-c", "cat; echo $WORD >&2; exit 3"}, Env: []string{"WORD=no"}, Stdin: "yes"})
	if want := (lab.Result{Stdout: "yes", Stderr: "no\n", Status: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheHostReadsACoreFromHere(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: hits}))
	sysroot, path := process.Sysroot(t), process.Core(t)
	if notes := lab.Tool(t, "readelf", "-n", path); strings.Count(notes, "NT_PRSTATUS") != 3 {
		t.Errorf("want three threads in:\n%s", notes)
	}
	if lab.Tool(t, "find", sysroot, "-name", "libc.so.6") == "" {
		t.Error("the sysroot has no libc")
	}
	content, err := os.ReadFile(path)
	if err != nil || lab.Tool(t, "cat", path) != string(content) {
		t.Errorf("the host sees another core (%v)", err)
	}
}

func TestACoreFromTheHostIsReadHere(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: hits, Arch: lab.HostArch()})
	dump := lab.HostDump(t, program)
	core := openCore(t, dump.Core)
	checkHits(t, dump.Reports, core)
	want := map[lab.Arch]elf.Machine{lab.AMD64: elf.EM_X86_64, lab.ARM64: elf.EM_AARCH64}[lab.HostArch()]
	if copied := openELF(t, filepath.Join(dump.Sysroot, program.Path)); core.Machine != want || copied.Machine != want {
		t.Errorf("the core is for %v and the program for %v, want %v", core.Machine, copied.Machine, want)
	}
}
