package matrix

import (
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

// A build is one way to compile the fixture.
type build struct {
	name     string
	compiler lab.Compiler
	libc     lab.Libc
	flags    string
	after    string // commands, separated by semicolons

	arch      lab.Arch
	toolchain lab.Toolchain
}

const (
	collected     = " -ffunction-sections -fdata-sections -Wl,--gc-sections"
	separateDebug = "objcopy --only-keep-debug --compress-debug-sections $OUT $OUT.debug; strip $OUT; objcopy --add-gnu-debuglink=$OUT.debug $OUT"
)

// builds covers each option at least once. Those most likely to cause trouble are built with both compilers.
func builds(arch lab.Arch) []build {
	traditional, descriptors := " -mtls-dialect=gnu", " -mtls-dialect=gnu2"
	if arch == lab.ARM64 {
		traditional, descriptors = " -mtls-dialect=trad", ""
	}
	all := []build{
		{name: "gcc-O0", flags: "-O0"},
		{name: "gcc-O2", flags: "-O2 -gz"},
		{name: "gcc-dwarf4-types", flags: "-O1 -gdwarf-4 -fdebug-types-section -fPIC" + traditional},
		{name: "gcc-dwarf64-collected", flags: "-O3 -gdwarf64 -fPIC" + descriptors + collected},
		{name: "gcc-lto", flags: "-O2 -flto -DLARGE"},
		{name: "gcc-lto-partitions", flags: "-O1 -flto -flto-partition=1to1"},
		{name: "gcc-dwo", flags: "-O2 -gsplit-dwarf -ftls-model=initial-exec"},
		{name: "gcc-dwz", flags: "-O2 -fPIC -ftls-model=local-dynamic", after: "cp $OUT other; dwz -m common.debug $OUT other; " + separateDebug},
		{name: "gcc-static", flags: "-O2 -static -ftls-model=local-exec"},
		{name: "gcc-musl", flags: "-O2", libc: lab.Musl},
		{name: "clang-O0", compiler: lab.Clang, flags: "-O0 -fPIC"},
		{name: "clang-O2", compiler: lab.Clang, flags: "-O2 -gdwarf64", after: separateDebug},
		{name: "clang-thinlto", compiler: lab.Clang, flags: "-O3 -flto=thin -gz=zstd -DLARGE" + collected},
		{name: "clang-lto", compiler: lab.Clang, flags: "-O2 -flto"},
		{name: "clang-dwp-types", compiler: lab.Clang, flags: "-O1 -gsplit-dwarf -fdebug-types-section -fPIC" + descriptors, after: "llvm-dwp -e $OUT -o $OUT.dwp; find . -name *.dwo -delete"},
		{name: "clang-dwarf4-static-pie", compiler: lab.Clang, flags: "-O2 -gdwarf-4 -fPIE -static-pie"},
		{name: "clang-musl-static", compiler: lab.Clang, flags: "-O0 -static" + collected, libc: lab.Musl},
		{name: "gcc-musl-static-pie", flags: "-O0 -gdwarf-4 -fPIE -static-pie", libc: lab.Musl},
		{name: "emulated-libgcc", compiler: lab.Clang, flags: "-O2 -femulated-tls"},
		{name: "emulated-compiler-rt", compiler: lab.Clang, flags: "-O0 -femulated-tls -rtlib=compiler-rt"},
	}
	for i := range all {
		all[i].arch = arch
	}
	return all
}

func buildNamed(arch lab.Arch, name string) build {
	all := builds(arch)
	return all[slices.IndexFunc(all, func(b build) bool { return b.name == name })]
}

func (b build) isStatic() bool   { return strings.Contains(b.flags, " -static") }
func (b build) isEmulated() bool { return strings.Contains(b.flags, "-femulated-tls") }

// mayNoteNeedlessly reports whether tlv may give a valid variable the note not-constructed,
// because the machine code is ambiguous.
func (b build) mayNoteNeedlessly(name string) bool {
	switch name {
	case "ready::current": // gcc merges a constructor's side effect with the stores around it
		return b.arch == lab.ARM64 && b.compiler != lab.Clang && !strings.Contains(b.flags, "-O0")
	case "ready::function::destructible.value": // nothing tells where in a large program the function went
		return strings.Contains(b.flags, "-flto") && strings.Contains(b.flags, "-DLARGE")
	default:
		return false
	}
}

func (b build) spec(sources ...string) lab.Spec {
	spec := lab.Spec{
		Sources: sources, Compiler: b.compiler, Libc: b.libc, Arch: b.arch, Toolchain: b.toolchain,
		Flags: strings.Fields("-fno-exceptions -Wl,--as-needed " + b.flags),
	}
	for command := range strings.SplitSeq(b.after, ";") {
		if command != "" {
			spec.After = append(spec.After, strings.Fields(command))
		}
	}
	return spec
}

// compile builds the fixture that has every shape.
func (b build) compile(t testing.TB) *lab.Program {
	spec := b.spec("main.c", "names.cc", "one.cc", "two.cc", "plain.c", "left/util.c", "right/util.c", "lazy.cc", "statics.cc")
	spec.Name = "shapes"
	if b.isStatic() {
		spec.Sources = append(spec.Sources, "library.cc")
		spec.Flags = append(spec.Flags, `-DPLACE="'library.cc'"`)
		return lab.Build(t, spec)
	}
	library := b.spec("library.cc")
	library.Name, library.Kind = "libshapes.so", lab.Library
	spec.Libraries = []*lab.Program{lab.Build(t, library)}
	return lab.Build(t, spec)
}
