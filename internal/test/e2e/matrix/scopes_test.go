package matrix

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var ownType = regexp.MustCompile(`^Own<(\d+)>`)

// inspected returns the records of a file's thread-locals.
func inspected(t *testing.T, path string) tlvtest.Records {
	return tlvtest.Parse(t, tlvtest.Run(t, []string{"inspect", "--json", path}).Stdout)[1:]
}

// countOwnTypes counts the thread-locals that have a type, which must be the one that their value names.
func countOwnTypes(t *testing.T, program *lab.Program) (typed int) {
	for _, got := range inspected(t, program.Path) {
		match := ownType.FindStringSubmatch(got.Type)
		if match == nil {
			t.Log("no type:", got.Line)
			continue
		}
		typed++
		if !strings.HasPrefix(strings.TrimPrefix(string(got.Initial), "["), fmt.Sprintf(`{"id":%s}`, match[1])) {
			t.Errorf("it has another's type: %s", got.Line)
		}
	}
	return typed
}

func scopesSpec(b build) lab.Spec {
	spec := b.spec("scopes/scopes.cc")
	spec.Name = "every-scope"
	spec.Flags = append(spec.Flags, "-std=c++20", "-fopenmp")
	if b.compiler == lab.Clang { // it is never run, so it needs no OpenMP runtime
		spec.Kind, spec.LinkFlags = lab.Library, []string{"-fno-openmp"}
	}
	return spec
}

func TestTypesInEveryScope(t *testing.T) {
	t.Parallel()
	const declared = 103
	for _, b := range []build{
		{compiler: lab.GCC, flags: "-O0"}, {compiler: lab.GCC, flags: "-O2 -flto"},
		{compiler: lab.Clang, flags: "-O0"}, {compiler: lab.Clang, flags: "-O2"},
	} {
		t.Run(string(b.compiler)+b.flags, func(t *testing.T) {
			t.Parallel()
			b.arch = lab.ARM64
			if typed := countOwnTypes(t, lab.Build(t, scopesSpec(b))); typed != declared {
				t.Errorf("%d of %d thread-locals have their types", typed, declared)
			}
		})
	}
}

// Without optimization, gcc says that a region's thread-local is in the stack frame.
func TestStaticOfAnOpenMPRegion(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, scopesSpec(build{compiler: lab.GCC, flags: "-O0"})))
	target := tlvtest.Attach(process)
	records := tlvtest.JSON(t, target, selectFrame(t, target, "main"), "print in_region.id")
	records[len(records)-1:].Match(t, process.Reports)
	printListed(t, target)
}

func TestSameNamesUnderLTO(t *testing.T) {
	t.Parallel()
	const declared = 30
	for _, c := range []struct {
		build
		traceless int // no code is left of the inlined functions that return or store their addresses
	}{
		{build{compiler: lab.GCC, flags: "-O0 -flto"}, 0},
		{build{compiler: lab.GCC, flags: "-O2 -flto"}, 3},
		{build{compiler: lab.Clang, flags: "-O2 -flto"}, 6},
	} {
		t.Run(string(c.compiler)+c.flags, func(t *testing.T) {
			t.Parallel()
			c.arch = lab.ARM64
			program := lab.Build(t, c.spec("scopes/units.cc", "scopes/unit100.cc", "scopes/unit200.cc", "scopes/unit300.cc"))
			if typed := countOwnTypes(t, program); typed < declared-c.traceless {
				t.Errorf("%d of %d thread-locals have their types", typed, declared)
			}
		})
	}
}
