package matrix

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var everyQemuCore = flag.Bool("qemu", false, "read qemu-user cores of all the aarch64 builds for glibc, which is quicker than the arm64 machine")

// qemuScript runs an aarch64 program with the libraries in $2 until it aborts, and leaves its
// core and those libraries in the current folder. The filter keeps the core of qemu itself small.
const qemuScript = `
cp "$2"/ld-linux-aarch64.so.1 "$2"/libc.so.6 "$2"/libstdc++.so.6 "$2"/libgcc_s.so.1 .
ulimit -c unlimited; echo 0 >/proc/self/coredump_filter
qemu-aarch64 -L "$2"/.. -E LD_LIBRARY_PATH="$2" -E ABORT=1 "$1" </dev/null
mv qemu_*.core guest; rm -f core core.*`

// qemu-user records neither thread pointers nor file names.
func TestCoreWithoutThreadPointers(t *testing.T) {
	t.Parallel()
	runUnderQemu(t, slices.DeleteFunc(builds(lab.ARM64), func(b build) bool {
		return b.name != "gcc-O2" && (!*everyQemuCore || b.libc == lab.Musl)
	}), crossLibraries(t))
}

func runUnderQemu(t *testing.T, builds []build, libraries string) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			target, reports := qemuCore(t, b.compile(t), libraries)
			s := subject{t, b, reports}
			s.check(target, s.check(target, nil))
			if steps := tlvtest.Text(t, target, "explain at_top"); !strings.Contains(steps, "recovered") {
				t.Errorf("explain does not say that the pointer was recovered:\n%s", steps)
			}
		})
	}
}

func crossLibraries(t *testing.T) string {
	return filepath.Dir(strings.TrimSpace(lab.Tool(t, "aarch64-linux-gnu-gcc", "-print-file-name=libc.so.6")))
}

// qemuCore returns the arguments that open a core of an aarch64 program, and its reports.
func qemuCore(t *testing.T, program *lab.Program, libraries string) ([]string, lab.Reports) {
	dir := t.TempDir()
	output := lab.Run(t, lab.Command{Name: "sh", Args: []string{"-c", qemuScript, "sh", program.Path, libraries, dir}, Dir: dir})
	return []string{"core", program.Path, filepath.Join(dir, "guest"), "--debug-dir", dir}, parseReports(t, output.Stdout)
}

func parseReports(t *testing.T, output string) (reports lab.Reports) {
	for line := range strings.Lines(output) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 4 {
			report := lab.Report{Name: fields[1], Value: fields[3]}
			if _, err := fmt.Sscan(fields[0]+" "+fields[2], &report.TID, &report.Address); err != nil {
				t.Fatal(strconv.Quote(line), err)
			}
			reports = append(reports, report)
		}
	}
	return reports
}

// On the arm64 machine the host is x86-64, so these two cross architectures.
func TestCoreReadOnTheHost(t *testing.T) {
	t.Parallel()
	program := buildNamed(lab.Native, "gcc-O2").compile(t)
	process := lab.Start(t, program)
	sysroot, core := process.Sysroot(t), process.Core(t)
	tlv := lab.GoBuild(t, "./cmd/tlv", lab.HostArch())
	read := func(reports lab.Reports, args ...string) {
		home := t.TempDir()
		result := lab.Run(t, lab.Command{
			Name: tlv, Args: append([]string{"core", program.Path, core, "--json"}, args...),
			Env:   []string{"DEBUGINFOD_URLS=", "XDG_CACHE_HOME=" + home, "XDG_CONFIG_HOME=" + home},
			Stdin: strings.Join(tlvtest.PrintAll(reports), "\n"),
		})
		tlvtest.Parse(t, result.Stdout).Match(t, reports)
	}
	read(unambiguous(process.Reports), "--sysroot", sysroot)
	read(process.Reports.Named("a::v1.x"))
	read(process.Reports.Named("a::v1.x"), "--sysroot", t.TempDir())
}

func TestCoreFromTheHost(t *testing.T) {
	t.Parallel()
	program := buildNamed(lab.HostArch(), "gcc-O2").compile(t)
	dump := lab.HostDump(t, program)
	all, own := unambiguous(dump.Reports), dump.Reports.Named("a::v1.x")
	target := tlvtest.Core(program, dump.Core)
	tlvtest.JSON(t, append(target, "--sysroot", dump.Sysroot), tlvtest.PrintAll(all)...).Match(t, all)
	tlvtest.JSON(t, target, tlvtest.PrintAll(own)...).Match(t, own)
}

func unambiguous(reports lab.Reports) lab.Reports {
	return slices.DeleteFunc(slices.Clone(reports), func(r lab.Report) bool { return r.Name[0] == '?' })
}

// No default compiler gives an aarch64 thread-local a location, so the library is kept as built.
func TestLocationOnAarch64(t *testing.T) {
	t.Parallel()
	library := &lab.Program{Dir: filepath.Join(lab.Root(), "internal/test/e2e/matrix/testdata/located")}
	library.Path = library.File("located.so")
	program := lab.Build(t, lab.Spec{Sources: []string{"located/loader.c"}, Arch: lab.ARM64, Libraries: []*lab.Program{library}})
	target, reports := qemuCore(t, program, crossLibraries(t))
	ask(t, target, 0, tlvtest.PrintAll(reports)...).Match(t, reports)
	if steps := tlvtest.Text(t, target, "explain located_second"); !strings.Contains(steps, "DW_OP_GNU_push_tls_address") || !strings.Contains(steps, "from DWARF") {
		t.Errorf("the address does not come from DWARF:\n%s", steps)
	}
}
