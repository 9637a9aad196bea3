// Package printers_test checks printers whose layouts need no kernel of their own architecture. Each fixture
// says what the answers must be.
package printers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var (
	gcc    = lab.Spec{}
	clang  = lab.Spec{Compiler: lab.Clang}
	libcxx = lab.Spec{Compiler: lab.Clang, Flags: []string{"-stdlib=libc++"}, LinkFlags: []string{"-static-libstdc++"}}

	toolchains = map[string]lab.Spec{"gcc": gcc, "clang": clang, "libc++": libcxx}
)

// eachBuild starts every build of a fixture, checks what it expects, and then asks more.
func eachBuild(t *testing.T, source string, builds map[string]lab.Spec, more func(t *testing.T, target []string, isLibcxx bool)) {
	t.Parallel()
	for name, spec := range builds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Sources = []string{source}
			process := lab.Start(t, lab.Build(t, spec))
			tlvtest.CheckExpectations(t, tlvtest.Attach(process), process.Reports)
			more(t, tlvtest.Attach(process), strings.HasPrefix(name, "libc++"))
		})
	}
}

// checkText runs each command, and looks for its text.
func checkText(t *testing.T, target []string, wanted [][2]string) {
	t.Helper()
	var commands []string
	for _, pair := range wanted {
		commands = append(commands, pair[0])
	}
	result := tlvtest.Run(t, target, commands...)
	for _, pair := range wanted {
		if output := result.Stdout + result.Stderr; !strings.Contains(output, pair[1]) {
			t.Errorf("%s should give %q:\n%s", pair[0], pair[1], output)
		}
	}
}

func TestTimesBoostAndCycles(t *testing.T) {
	eachBuild(t, "library.cpp", toolchains, func(t *testing.T, target []string, isLibcxx bool) {
		duration := "__d"
		if isLibcxx {
			duration = "__d_"
		}
		checkText(t, target, [][2]string{
			{"whatis ended - started", "std::chrono::duration<long"},
			{"print -raw started", "{" + duration + ": {"},
			{"print ended." + duration + " + 1", "7500000001"},
			{"source testdata/members.star started " + duration, "started has 5000000000"},
			{"source testdata/members.star many m_holder m_size", "many has 6"},
			{"print ping", " <cycle>}}"},
			{"set scratch = patience", ""},
			{"print scratch + 1", "3001"},
			{"list *(char *)call_site - 1", ":      call_site = return_address();"},
			{"list *main", "library.cpp:"},
			{"list *&leaf", "it is not code"},
		})
		checkText(t, target, [][2]string{{"list *8", "0x8 is in no module's code"}})
	})
}

func with(spec lab.Spec, flags ...string) lab.Spec {
	spec.Flags = slices.Concat(spec.Flags, flags)
	return spec
}

func TestErasedTypesAndPaths(t *testing.T) {
	builds := map[string]lab.Spec{"gcc": gcc, "gcc-optimized": with(gcc, "-O2"), "clang": clang, "libc++": libcxx}
	eachBuild(t, "erased.cpp", builds, func(t *testing.T, target []string, isLibcxx bool) {
		pathname := "_M_pathname"
		if isLibcxx {
			pathname = "__pn_"
		}
		checkText(t, target, [][2]string{
			{"print number", "int(5)"},
			{"print point", "Point {x: 1, y: 2}"},
			{"print plain", "<twice(int)>"},
			{"print small_lambda", "lambda at erased.cpp:"},
			{"print -raw path", "{" + pathname + ": {"},
			{"source testdata/members.star path " + pathname, "path has /var/log/server/today.log"},
		})
	})
}

// Debian builds Abseil's libraries for libstdc++ only.
func TestAbseil(t *testing.T) {
	libraries := []string{"-labsl_raw_hash_set", "-labsl_hash", "-labsl_city", "-labsl_low_level_hash", "-labsl_throw_delegate"}
	builds := map[string]lab.Spec{"gcc": {LinkFlags: libraries}, "clang": {Compiler: lab.Clang, LinkFlags: libraries}}
	eachBuild(t, "abseil.cpp", builds, func(t *testing.T, target []string, _ bool) {
		checkText(t, target, [][2]string{
			{"source testdata/members.star large size_", "large has 9000"},
			{"set large.capacity_ = 8191", ""},
			{"source testdata/members.star large capacity_", "large has 8191"},
			{"print large", "it claims 9000 elements in 8191 slots"},
		})
	})
}

func TestSearchOfMaps(t *testing.T) {
	eachBuild(t, "search.cpp", toolchains, func(t *testing.T, target []string, _ bool) {
		checkText(t, target, [][2]string{{"source testdata/keys.star", "has True False"}})
	})
}

func TestRust(t *testing.T) {
	builds := map[string]lab.Spec{"debug": {}, "optimized": {Flags: []string{"-O"}}}
	eachBuild(t, "collections.rs", builds, func(t *testing.T, target []string, _ bool) {
		checkText(t, target, [][2]string{
			{"print V.boxed", " (collections::Square)"},
			{"print V.reference", "collections::Square {side: 6"},
			{"print V.number", "i32(7)"},
			{"print -raw V.shared", "vtable: 0x"},
			{"source testdata/members.star V.owned inner inner inner len", "V.owned has 8"},
			{"set V.deep.length = 1", ""}, // a scan now ends at the second entry
			{"print V.deep[900] + 5000", "5950"},
			{"print V.deep", "more elements than its size"},
		})
	})
}
