// Package lab gives tests the real thing: programs from real compilers, running
// processes that report their own addresses and values, and cores from the kernel.
//
//	program := lab.Build(t, lab.Spec{Sources: []string{"hits.c"}, Flags: []string{"-O2"}})
//	process := lab.Start(t, program)
//	for _, want := range process.Reports.All(t, "hits") {
//		// thread want.TID of process.PID holds want.Value at want.Address
//	}
//	core := process.Core(t)
//
// Fixtures live in the calling package's testdata and include "report.h", which
// is in this folder.
//
// The same tests run on an emulated arm64 machine (scripts/arm64-test). It has no
// compilers, so there [Build], [GoBuild], [Tool] and [HostDump] are carried out by
// the host, and the files that they use and make appear under the same paths on
// both. A test must therefore run host tools through [Tool], not through os/exec.
package lab

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// Arch is an architecture, spelled as GOARCH spells it.
type Arch string

// The architectures.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
	// Native is the architecture that the test runs on.
	Native = Arch(runtime.GOARCH)
)

// cpu is the name that compilers use.
func (a Arch) cpu() string {
	return map[Arch]string{AMD64: "x86_64", ARM64: "aarch64"}[a]
}

func (a Arch) triple() string { return a.cpu() + "-linux-gnu" }

// These are read at start-up, because tests change directory and environment.
var (
	environment = os.Environ()
	packageDir  = must(os.Getwd())
	cacheDir    = cmp.Or(os.Getenv("TLV_LAB_CACHE"), defaultCacheDir())
)

func defaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "tlv-lab")
}

// Root returns the folder that holds go.mod.
func Root() string {
	dir := packageDir
	for dir != filepath.Dir(dir) && !exists(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// Repeats returns how often a stress test goes round: n times, or a fifth of that with -short.
func Repeats(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}

// dependOnCheckout lists every folder of the checkout. `go test` caches a result until a file
// that the test itself looked at changes, and does not see what a subprocess reads.
var dependOnCheckout = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".git", "bin", "dist"}, entry.Name()) && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
})

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
}
