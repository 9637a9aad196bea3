//go:build latest

package values_test

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestManyVersionsOfTheLibraries(t *testing.T) {
	gcc := func(version string, flags ...string) lab.Spec {
		return lab.Spec{
			Toolchain: lab.Toolchain{CXX: []string{oldLibrary(t, "gcc", version) + "/bin/g++"}},
			Flags:     append([]string{"-std=c++17", "-idirafter", "/usr/include"}, flags...), // for Boost
		}
	}
	builds := map[string]lab.Spec{
		"gcc-7":                   gcc("7"),
		"gcc-8":                   gcc("8"),
		"gcc-8-checked-old-abi":   gcc("8", "-D_GLIBCXX_DEBUG", "-D_GLIBCXX_USE_CXX11_ABI=0"),
		"gcc-9":                   gcc("9"),
		"clang-libstdc++-checked": {Compiler: lab.Clang, Flags: []string{"-std=c++20", "-D_GLIBCXX_DEBUG"}},
		"clang-libstdc++-old-abi": {Compiler: lab.Clang, Flags: []string{"-std=c++20", "-D_GLIBCXX_USE_CXX11_ABI=0"}},
		"libc++-14-alternate":     oldLibcxx(t, "14", alternateStrings...),
	}
	for _, version := range []string{"13", "15", "16", "19"} {
		builds["libc++-"+version] = oldLibcxx(t, version)
	}
	eachBuild(t, builds, checkContainers)
}
