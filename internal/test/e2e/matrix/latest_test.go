//go:build latest

package matrix

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func latestRoot(t *testing.T) string {
	return strings.TrimSpace(lab.Tool(t, filepath.Join(lab.Root(), "scripts/latest-root")))
}

// latestBuilds returns the builds with Debian unstable's compilers and glibc.
func latestBuilds(root string, arch lab.Arch) []build {
	all := slices.DeleteFunc(builds(arch), func(b build) bool { return b.libc == lab.Musl || b.name == "emulated-compiler-rt" })
	if arch == lab.ARM64 {
		const located = " -mllvm --aarch64-emit-debug-tls-location"
		all = append(all,
			build{name: "clang-located", compiler: lab.Clang, arch: arch, flags: "-O0" + located},
			build{name: "clang-located-collected", compiler: lab.Clang, arch: arch, flags: "-O2 -fPIC" + located + collected})
	}
	for i, b := range all {
		command := func(gcc, clang string) []string {
			switch bin := filepath.Join(root, "bin"); {
			case b.compiler != lab.Clang && arch == lab.HostArch():
				return []string{filepath.Join(bin, gcc)}
			case b.compiler != lab.Clang:
				return []string{filepath.Join(bin, "aarch64-linux-gnu-"+gcc)}
			case arch != lab.HostArch():
				return []string{filepath.Join(bin, clang), "-Qunused-arguments", "--target=aarch64-linux-gnu"}
			case b.isStatic():
				return []string{filepath.Join(bin, clang), "-Qunused-arguments"}
			default:
				return []string{filepath.Join(bin, clang), "-Qunused-arguments", "-Wl,@" + filepath.Join(root, "native.flags")}
			}
		}
		all[i].toolchain = lab.Toolchain{C: command("gcc", "clang-23"), CXX: command("g++", "clang++-23")}
	}
	return all
}

func TestLatestMatrix(t *testing.T) { runMatrix(t, latestBuilds(latestRoot(t), lab.Native)) }

func TestLatestAarch64Cores(t *testing.T) {
	root := latestRoot(t)
	runUnderQemu(t, latestBuilds(root, lab.ARM64), filepath.Join(root, "usr/aarch64-linux-gnu/lib"))
}
