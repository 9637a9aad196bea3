package lab

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// build makes a complete spec in a folder that is named after everything that
// decides the result. Debug info records that folder, so it never moves.
func build(spec Spec) (Program, error) {
	r, err := newRecipe(spec)
	if err != nil {
		return Program{}, err
	}
	commands := r.commands()
	versions, err := toolVersions(commands)
	if err != nil {
		return Program{}, err
	}
	program := Program{Dir: filepath.Join(cacheDir, "build", digest(spec.Text, commands, versions)), Arch: spec.Arch}
	program.Path = program.File(spec.Name)
	return program, locked(program.Dir, func() error {
		done := program.Dir + ".done"
		if exists(done) {
			return nil
		}
		if err := makeIn(program.Dir, spec.Text, commands); err != nil {
			return err
		}
		return os.WriteFile(done, nil, 0o644)
	})
}

func newRecipe(spec Spec) (recipe, error) {
	r := recipe{Spec: spec, sdk: "/"}
	if spec.Arch != ARM64 || Native == ARM64 {
		return r, nil
	}
	var err error
	switch {
	case spec.Libc == Musl || spec.needsLLVMRuntimes():
		r.sdk, err = arm64Root("sdk")
	case languageOf(spec.Sources[0]) == rust && spec.Toolchain.Rust == nil:
		var root string
		root, err = arm64Root("rust")
		r.Toolchain.Rust = []string{
			"env", "LD_LIBRARY_PATH=" + filepath.Join(root, "usr/lib", Native.triple()),
			filepath.Join(root, "usr/bin/rustc"), "--sysroot=" + filepath.Join(root, "usr"),
		}
	}
	return r, err
}

// arm64Root returns a set of unpacked arm64 packages, fetching it on first use.
func arm64Root(part string) (string, error) {
	dir, err := Command{Name: filepath.Join(Root(), "scripts/arm64-root"), Args: []string{part}}.output()
	return strings.TrimSpace(dir), err
}

func makeIn(dir string, files map[string]string, commands [][]string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, content := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	for _, command := range commands {
		if _, err := (Command{Name: command[0], Args: command[1:], Dir: dir}).output(); err != nil {
			return err
		}
	}
	return nil
}

// toolVersions identifies tools by size and date, which is much quicker than asking them.
func toolVersions(commands [][]string) ([]string, error) {
	var versions []string
	for _, command := range commands {
		path, err := exec.LookPath(command[0])
		if err != nil {
			return nil, fmt.Errorf("%w (scripts/setup installs the tools)", err)
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		versions = append(versions, fmt.Sprint(info.Size(), info.ModTime().Unix()))
	}
	return versions, nil
}

func digest(inputs ...any) string {
	sum := sha256.Sum256(must(json.Marshal(inputs)))
	return fmt.Sprintf("%x", sum[:10])
}

// locked runs work while no other test, in any process, holds the lock for path.
func locked(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work()
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}

// Tlv returns the path of tlv, built from this checkout for the native architecture.
func Tlv(t testing.TB) string {
	t.Helper()
	return GoBuild(t, "./cmd/tlv", Native)
}

// GoBuild returns the path of a Go command, named relative to [Root], built for arch.
func GoBuild(t testing.TB, pkg string, arch Arch) string {
	t.Helper()
	check(t, dependOnCheckout())
	program, err := goBuildCall.onHost(goSpec{pkg, cmp.Or(arch, Native)})
	check(t, err)
	return program.Path
}

type goSpec struct {
	Package string
	Arch    Arch
}

// goBuilds remembers the commands that this process has brought up to date.
var goBuilds sync.Map

func goBuild(spec goSpec) (Program, error) {
	program := Program{Dir: filepath.Join(cacheDir, "go", digest(Root(), spec)), Arch: spec.Arch}
	program.Path = program.File(filepath.Base(spec.Package))
	return program, locked(program.Dir, func() error {
		if _, done := goBuilds.Load(spec); done {
			return nil
		}
		_, err := Command{
			Name: "go", Args: []string{"build", "-buildvcs=false", "-o", program.Path, spec.Package},
			Dir: Root(), Env: []string{"CGO_ENABLED=0", "GOARCH=" + string(spec.Arch)},
		}.output()
		if err == nil {
			goBuilds.Store(spec, true)
		}
		return err
	})
}
