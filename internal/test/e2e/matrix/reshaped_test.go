package matrix

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// checkReshaped requires the values that reshaped.c reports.
func checkReshaped(t *testing.T, target []string, reports lab.Reports) {
	records := tlvtest.JSON(t, target, append(tlvtest.PrintAll(reports), "print half.unused")...)
	for _, want := range reports {
		if got := records.Find(t, want.TID, want.Name); string(got.Value) != want.Value {
			t.Errorf("the program has %s, but tlv says %s", want.Value, got.Line)
		}
	}
	requireRefusal(t, records.Find(t, 0, "half.unused"), "optimized-out")
}

func TestReshapedStatics(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-O2", "-O2 -flto -gdwarf-4"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			process := lab.Start(t, lab.Build(t, build{compiler: lab.Clang, flags: flags + " -DSTORAGE="}.spec("reshaped.c")))
			checkReshaped(t, tlvtest.Attach(process), process.Reports)
		})
	}
}

// buildReshapedThreadLocals uses an old clang, since those after 15 leave thread-locals as they are.
func buildReshapedThreadLocals(t *testing.T, triple string) *lab.Program {
	dir := t.TempDir()
	program := &lab.Program{Dir: dir, Path: filepath.Join(dir, "reshaped")}
	lab.Tool(t, "clang-14", "--target="+triple, "-g", "-O2", "-DSTORAGE=__thread", "-I"+filepath.Join(lab.Root(), "internal/test/lab"),
		"testdata/reshaped.c", "-o", program.Path)
	return program
}

func TestReshapedThreadLocals(t *testing.T) {
	t.Parallel()
	program := buildReshapedThreadLocals(t, "x86_64-linux-gnu")
	initial := map[string]string{}
	for _, got := range inspected(t, program.Path) {
		initial[tlvtest.Decode[struct{ Name string }](t, got).Name] += string(got.Initial)
	}
	if initial["level"] != "5" || initial["first"] != "true" || initial["mixed"] != `{"flag":5,"count":6}` {
		t.Errorf("the initial values are not those of the source: %v", initial)
	}
	program.Arch = lab.HostArch()
	if program.Arch == lab.AMD64 {
		dump := lab.HostDump(t, program)
		target := append(tlvtest.Core(program, dump.Core), "--sysroot", dump.Sysroot)
		checkReshaped(t, target, dump.Reports)
		printListed(t, target)
	}
}

// On aarch64 there is no location to give the formula, and a flag can be as large as its variable.
func TestReshapedThreadLocalsWithoutLocations(t *testing.T) {
	t.Parallel()
	const declared = 11
	refused := 0
	for _, got := range inspected(t, buildReshapedThreadLocals(t, "aarch64-linux-gnu").Path) {
		if got.Initial != nil || !strings.Contains(got.Line, `"optimized-out"`) {
			t.Errorf("want a refusal: %s", got.Line)
		}
		refused++
	}
	if refused != declared {
		t.Errorf("%d of %d thread-locals are listed", refused, declared)
	}
}
