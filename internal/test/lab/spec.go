package lab

import (
	"cmp"
	_ "embed" // for report.h
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Kind is what a build makes.
type Kind string

// The kinds of output.
const (
	Executable Kind = "executable"
	Library    Kind = "library" // a shared library
	Object     Kind = "object"  // of one source file
)

// Compiler is a family of C and C++ compilers. Rust sources always go to rustc, and Fortran to gfortran.
type Compiler string

// The compilers. Clang links with lld, unless a flag says otherwise.
const (
	GCC   Compiler = "gcc"
	Clang Compiler = "clang"
)

// Libc is a C library.
type Libc string

// The C libraries. C++ on musl has no standard library.
const (
	Glibc Libc = "glibc"
	Musl  Libc = "musl"
)

// Spec describes a fixture. The zero values mean an executable from gcc, for
// glibc on the native architecture, with -g -O0 -pthread.
type Spec struct {
	// Sources are C, C++, assembly, Rust or Fortran files, relative to testdata. They are
	// copied into the build's folder together with the headers beside them.
	Sources []string
	// Extra names other files in testdata that the build reads, such as a version script.
	Extra []string
	// Text holds generated files by name. Those that are sources are compiled too.
	Text map[string]string

	// Name is the output's file name. For x.c the default is x, libx.so or x.o.
	Name     string
	Kind     Kind
	Compiler Compiler
	Libc     Libc
	Arch     Arch

	// Flags go to every compilation and to the link, after the defaults: -g0 undoes -g.
	// For Rust they are rustc's.
	Flags []string
	// LinkFlags go to the link only, after the objects.
	LinkFlags []string
	// Libraries are shared libraries and objects to link with. The former are found by run path.
	Libraries []*Program

	// After lists commands to run in the build's folder once it is linked, for example
	// {"strip", "$OUT"}. $OUT is the output's name. Tools are named as for [Tool].
	After [][]string

	// Toolchain replaces the host's compilers.
	Toolchain Toolchain
}

// Toolchain names other compilers than the host's. Each is the start of a
// command line, so it may hold a wrapper or a --sysroot.
type Toolchain struct {
	C, CXX, Rust []string
}

// Program is a built fixture. It is shared with other tests: use [Program.Copy] to change it.
type Program struct {
	Path string // the output
	Dir  string // its folder, which also holds the sources, objects and side files such as .dwo
	Arch Arch
}

// File returns the path of a file in the program's folder.
func (p *Program) File(name string) string { return filepath.Join(p.Dir, name) }

// Copy returns the program in a private copy of its folder.
func (p *Program) Copy(t testing.TB) *Program {
	t.Helper()
	private := *p
	private.Dir = t.TempDir()
	private.Path = private.File(filepath.Base(p.Path))
	check(t, os.CopyFS(private.Dir, os.DirFS(p.Dir)))
	return &private
}

// Build compiles a fixture, or finds it in the cache that all tests share.
func Build(t testing.TB, spec Spec) *Program {
	t.Helper()
	complete, err := spec.complete()
	check(t, err)
	program, err := buildCall.onHost(complete)
	check(t, err)
	return &program
}

//go:embed report.h
var reportHeader string

// complete fills in the defaults and reads every input into Text, after which
// the spec stands alone: it can be hashed, or sent to another machine.
func (s Spec) complete() (Spec, error) {
	text := map[string]string{"report.h": reportHeader}
	for _, name := range slices.Concat(s.Sources, s.Extra, s.headers()) {
		content, err := os.ReadFile(inTestdata(name))
		if err != nil {
			return s, err
		}
		text[buildName(name)] = string(content)
	}
	var sources []string
	for _, name := range s.Sources {
		sources = append(sources, buildName(name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Text)) {
		text[name] = s.Text[name]
		if languageOf(name) != "" {
			sources = append(sources, name)
		}
	}
	if len(sources) == 0 {
		return s, errNoSources
	}
	s.Sources, s.Extra, s.Text = sources, nil, text
	s.Kind, s.Compiler = cmp.Or(s.Kind, Executable), cmp.Or(s.Compiler, GCC)
	s.Libc, s.Arch = cmp.Or(s.Libc, Glibc), cmp.Or(s.Arch, Native)
	s.Name = cmp.Or(s.Name, s.defaultName())
	return s, nil
}

func (s Spec) headers() []string {
	var headers []string
	for _, source := range s.Sources {
		entries, _ := os.ReadDir(filepath.Dir(inTestdata(source))) // reading the source reports the error
		for _, entry := range entries {
			if slices.Contains([]string{".h", ".hh", ".hpp", ".inc"}, filepath.Ext(entry.Name())) {
				headers = append(headers, filepath.Join(filepath.Dir(source), entry.Name()))
			}
		}
	}
	return headers
}

func (s Spec) defaultName() string {
	name := stem(filepath.Base(s.Sources[0]))
	return map[Kind]string{Executable: name, Library: "lib" + name + ".so", Object: name + ".o"}[s.Kind]
}

func inTestdata(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(packageDir, "testdata", name)
}

// buildName is the name that an input has in the build's folder.
func buildName(name string) string {
	if filepath.IsLocal(name) {
		return name
	}
	return filepath.Base(name)
}

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }
