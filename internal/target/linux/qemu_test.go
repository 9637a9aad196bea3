package linux_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/core"
	"github.com/tlv/tlv/internal/test/lab"
)

// qemuScript runs a program for the CPU $1 to its end under qemu-user, and leaves the core and
// the C library in the current folder. The filter keeps the kernel's core of qemu itself small.
const qemuScript = `
cpu=$1; shift
libc=$($cpu-linux-gnu-gcc -print-file-name=libc.so.6)
cp "$libc" "${libc%/*}"/ld-linux-*.so.? .
ulimit -c unlimited; echo 0 >/proc/self/coredump_filter
qemu-$cpu -L /usr/$cpu-linux-gnu -E ABORT=1 "$@" </dev/null
mv qemu_*.core guest; rm -f core core.*`

// qemuCore returns a core, and a copy of the program with all its libraries beside it.
func qemuCore(t *testing.T, b build, program *lab.Program, args []string) (path, executable string, reports lab.Reports) {
	dir := t.TempDir()
	cpu := map[lab.Arch]string{lab.AMD64: "x86_64", lab.ARM64: "aarch64"}[program.Arch]
	files := slices.Concat([]string{program.Path}, args)
	output := lab.Run(t, lab.Command{Name: "sh", Args: slices.Concat([]string{"-c", qemuScript, "sh", cpu}, files), Dir: dir}).Stdout
	if !b.static {
		files = append(files, library(t, b.spec, "linked", b.libraryFlags...).Path)
	}
	lab.Tool(t, "cp", append(files, dir)...)
	for line := range strings.Lines(output) {
		var r lab.Report
		if _, err := fmt.Sscanf(line, "%d %s %v %s", &r.TID, &r.Name, &r.Address, &r.Value); err == nil {
			reports = append(reports, r)
		}
	}
	return filepath.Join(dir, "guest"), filepath.Join(dir, filepath.Base(program.Path)), reports
}

// Such a core has no thread pointers, no file names and, on aarch64, no ELF headers.
func TestQemuUserCore(t *testing.T) {
	for _, arch := range slices.Compact([]lab.Arch{lab.HostArch(), lab.ARM64}) {
		for _, name := range []string{"glibc", "static"} {
			t.Run(string(arch)+"/"+name, func(t *testing.T) {
				b := buildNamed(name)
				b.spec.Arch = arch
				program, args, names := b.compile(t)
				path, executable, reports := qemuCore(t, b, program, args)
				target := openCore(t, path, t.TempDir(), executable)
				b.check(target, reports, names)
				constant := reports.Named("constant")[0]
				text := make([]byte, len(constant.Value))
				if err := target.ReadMemory(constant.Address, text); err != nil || string(text) != constant.Value {
					t.Errorf("the constant is %q, %v", text, err)
				}
				for _, m := range must(target.Modules()) {
					if m.Path == "" {
						t.Errorf("the module at %#x has no name", m.Start)
					}
				}

				if _, err := must(openCore(t, path, t.TempDir(), "").Modules())[0].Open(); !errors.Is(err, fault.MissingFile) {
					t.Errorf("opening an absent executable: %v", err)
				}
				other := lab.Build(t, lab.Spec{Sources: []string{"skew.c"}, Arch: arch})
				if _, err := tryOpen(t, must(core.Open(path, nil)), "", other.Path); !errors.Is(err, fault.MissingFile) {
					t.Errorf("naming another program: %v", err)
				}
			})
		}
	}
}
