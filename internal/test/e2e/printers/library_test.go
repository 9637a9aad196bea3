// Package printers_test checks printers whose layouts need no kernel of their own architecture. Each fixture
// says what the answers must be.
package printers_test

import (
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
