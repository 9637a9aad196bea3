package values_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// alternateStrings are the flags for the strings of libc++'s version 2 ABI, which has the characters first.
var alternateStrings = []string{"-D_LIBCPP_ABI_ALTERNATE_STRING_LAYOUT", "-include", "own_strings.h"}

func oldLibrary(t *testing.T, name, version string) string {
	return strings.TrimSpace(lab.Tool(t, filepath.Join(lab.Root(), "scripts/old-cxx"), name, version))
}

func oldLibcxx(t *testing.T, version string, flags ...string) lab.Spec {
	root := oldLibrary(t, "libc++", version)
	return lab.Spec{
		Compiler:  lab.Clang,
		Flags:     append([]string{"-std=c++20", "-w", "-nostdinc++", "-isystem", root + "/include/c++/v1"}, flags...),
		LinkFlags: []string{"-nostdlib++", root + "/lib/libc++.a"},
	}
}

// checkContainers asks for every value in the fixture, and reads its types from noise.
func checkContainers(t *testing.T, spec lab.Spec) {
	spec.Sources = []string{"containers.cpp"}
	process := lab.Start(t, lab.Build(t, spec))
	tlvtest.CheckExpectations(t, tlvtest.Attach(process), process.Reports)
	checkNoise(t, process, "*(Damaged *)&noise[%d]")
}

func TestOtherBuildsOfTheLibraries(t *testing.T) {
	t.Parallel()
	builds := map[string]lab.Spec{
		"libstdc++-checked": {Flags: []string{"-std=c++20", "-D_GLIBCXX_DEBUG"}},
	}
	// Layouts do not depend on the architecture, so the emulated machine is spared the rest.
	if lab.Native == lab.HostArch() {
		builds["libstdc++-old-abi"] = lab.Spec{Flags: []string{"-std=c++20", "-D_GLIBCXX_USE_CXX11_ABI=0"}}
		builds["libc++-14"] = oldLibcxx(t, "14")
		builds["libc++-hardened-alternate"] = lab.Spec{
			Compiler: lab.Clang, LinkFlags: []string{"-static-libstdc++"},
			Flags: append([]string{
				"-std=c++20", "-stdlib=libc++", "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST",
				"-D_LIBCPP_ABI_BOUNDED_ITERATORS", "-D_LIBCPP_ABI_BOUNDED_ITERATORS_IN_VECTOR", "-D_LIBCPP_ABI_BOUNDED_UNIQUE_PTR",
				"-D_LIBCPP_ABI_VARIANT_INDEX_TYPE_OPTIMIZATION",
			}, alternateStrings...),
		}
	}
	eachBuild(t, builds, checkContainers)
}

func TestContainersOfCxx98(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"cxx98.cpp"}, Flags: []string{"-std=gnu++98"}}))
	tlvtest.CheckExpectations(t, tlvtest.Attach(process), process.Reports)
}
