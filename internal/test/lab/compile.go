package lab

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// llvmVersion is the release of clang, lld and the llvm tools that scripts/setup installs.
const llvmVersion = "22"

var errNoSources = errors.New("the spec has no sources")

type language string

const (
	c       language = "C"
	cxx     language = "C++"
	rust    language = "Rust"
	fortran language = "Fortran"
)

func languageOf(source string) language {
	return map[string]language{".c": c, ".s": c, ".S": c, ".cc": cxx, ".cpp": cxx, ".rs": rust, ".f90": fortran}[filepath.Ext(source)]
}

// recipe turns a complete spec into command lines, to be run in the build's folder.
type recipe struct {
	Spec
	// sdk is the root under which musl, libc++ and compiler-rt for the target are installed.
	sdk string
}

func (r recipe) commands() [][]string {
	commands := r.compileAndLink()
	for _, command := range r.After {
		words := []string{toolName(command[0], r.Arch)}
		for _, word := range command[1:] {
			words = append(words, strings.ReplaceAll(word, "$OUT", r.Name))
		}
		commands = append(commands, words)
	}
	return commands
}

func (r recipe) compileAndLink() [][]string {
	if languageOf(r.Sources[0]) == rust {
		return [][]string{r.rustc()}
	}
	if r.Kind == Object {
		return [][]string{r.compile(r.Sources[0], r.Name)}
	}
	var commands [][]string
	var objects []string
	for _, source := range r.Sources {
		object := stem(source) + ".o"
		if slices.Contains(objects, object) {
			object = source + ".o"
		}
		commands, objects = append(commands, r.compile(source, object)), append(objects, object)
	}
	return append(commands, r.link(objects))
}

func (r recipe) driver(lang language) []string {
	if custom := map[language][]string{c: r.Toolchain.C, cxx: r.Toolchain.CXX}[lang]; custom != nil {
		return custom
	}
	if lang == fortran {
		return []string{r.Arch.triple() + "-gfortran"}
	}
	if r.Compiler == Clang {
		name := map[language]string{c: "clang-", cxx: "clang++-"}[lang]
		return []string{name + llvmVersion, "--target=" + r.Arch.triple(), "-Qunused-arguments"}
	}
	return []string{r.Arch.triple() + map[language]string{c: "-gcc", cxx: "-g++"}[lang]}
}

func (r recipe) compile(source, object string) []string {
	flags := []string{"-g", "-pthread", "-I."}
	if r.Kind == Library {
		flags = append(flags, "-fPIC")
	}
	if r.Libc == Musl {
		flags = append(flags, r.muslHeaders()...)
	}
	if r.Libc == Musl && r.Arch == ARM64 {
		flags = append(flags, "-mno-outline-atomics") // libgcc's need glibc's __getauxval
	}
	return slices.Concat(r.driver(languageOf(source)), flags, r.Flags, []string{"-c", source, "-o", object})
}

func (r recipe) link(objects []string) []string {
	lang := c
	if r.Libc != Musl && slices.ContainsFunc(r.Sources, func(s string) bool { return languageOf(s) == cxx }) {
		lang = cxx
	}
	if slices.ContainsFunc(r.Sources, func(s string) bool { return languageOf(s) == fortran }) {
		lang = fortran
	}
	flags := []string{"-g", "-pthread", "-Wl,--build-id"}
	if r.Compiler == Clang {
		flags = append(flags, "-fuse-ld=lld")
	}
	if r.Kind == Library {
		flags = append(flags, "-shared", "-fPIC", "-Wl,-soname,"+r.Name)
	}
	if r.Libc == Musl {
		flags = append(flags, r.muslLibraries()...)
	}
	if r.needsLLVMRuntimes() && r.sdk != "/" {
		llvm := filepath.Join(r.sdk, "usr/lib/llvm-"+llvmVersion, "lib")
		// Both folders have a libc++.so. Only the first is the linker script that adds libc++abi.
		flags = append(flags, "-resource-dir="+filepath.Join(llvm, "clang", llvmVersion),
			"-L"+filepath.Join(r.sdk, "usr/lib", r.Arch.triple()), "-L"+llvm)
	}
	return slices.Concat(r.driver(lang), flags, r.Flags, objects, r.libraries(), r.LinkFlags, []string{"-o", r.Name})
}

func (r recipe) libraries() []string {
	var words []string
	for _, library := range r.Libraries {
		if filepath.Ext(library.Path) == ".o" {
			words = append(words, library.Path)
			continue
		}
		// A cross linker cannot see the runtime libraries that this one needs in turn.
		words = append(words, "-Wl,--allow-shlib-undefined", "-Wl,-rpath,"+library.Dir,
			"-Wl,--push-state,--no-as-needed", library.Path, "-Wl,--pop-state")
	}
	return words
}

func (r recipe) muslHeaders() []string {
	headers := filepath.Join(r.sdk, "usr/include", r.Arch.cpu()+"-linux-musl")
	if r.Compiler == Clang {
		return []string{"-nostdlibinc", "-isystem", headers}
	}
	return []string{"-nostdinc", "-isystem", headers, "-iwithprefix", "include"}
}

// muslLibraries does the job of musl-gcc, which knows neither clang nor -static-pie.
func (r recipe) muslLibraries() []string {
	dir := filepath.Join(r.sdk, "usr/lib", r.Arch.cpu()+"-linux-musl")
	shared := filepath.Join(r.sdk, "lib", r.Arch.cpu()+"-linux-musl")
	flags := []string{"-B" + dir, "-L" + shared, "-L" + dir, "-static-libgcc"}
	if r.Kind == Executable && !r.hasFlag("-static") && !r.hasFlag("-static-pie") {
		flags = append(flags, "-Wl,-dynamic-linker,/lib/ld-musl-"+r.Arch.cpu()+".so.1")
	}
	return flags
}

func (r recipe) rustc() []string {
	words := r.Toolchain.Rust
	if words == nil {
		words = []string{"rustc"}
	}
	kind := map[Kind]string{Executable: "--crate-type=bin", Library: "--crate-type=cdylib", Object: "--emit=obj"}[r.Kind]
	words = slices.Concat(words, []string{
		"-g", "--edition=2021", kind, "--target=" + r.Arch.cpu() + "-unknown-linux-gnu",
		"-Clinker=" + r.Arch.triple() + "-gcc",
	})
	for _, word := range slices.Concat(r.libraries(), r.LinkFlags) {
		words = append(words, "-Clink-arg="+word)
	}
	return slices.Concat(words, r.Flags, []string{r.Sources[0], "-o", r.Name})
}

func (s Spec) needsLLVMRuntimes() bool {
	return s.hasFlag("-stdlib=libc++") || s.hasFlag("-rtlib=compiler-rt") || s.hasFlag("--rtlib=compiler-rt")
}

func (s Spec) hasFlag(flag string) bool {
	return slices.Contains(s.Flags, flag) || slices.Contains(s.LinkFlags, flag)
}

// toolName finds the binutils for an architecture, and the llvm tools of the right release.
func toolName(name string, arch Arch) string {
	binutils := []string{"addr2line", "ar", "as", "dwp", "ld", "nm", "objcopy", "objdump", "readelf", "strip"}
	switch {
	case slices.Contains(binutils, name):
		return arch.triple() + "-" + name
	case strings.HasSuffix(name, "-"+llvmVersion):
		return name
	case strings.HasPrefix(name, "llvm-"), slices.Contains([]string{"clang", "clang++", "ld.lld", "wasm-ld"}, name):
		return name + "-" + llvmVersion
	}
	return name
}
