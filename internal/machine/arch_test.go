package machine_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestOnlyItsOwnFilesNameAnArchitecture(t *testing.T) {
	names := regexp.MustCompile(`AMD64|ARM64|EM_X86|EM_AARCH|R_X86|R_AARCH|GOARCH|"(amd64|arm64|aarch64|x86-64)"`)
	own := regexp.MustCompile(`^(internal/machine/(disasm/)?|ptrace/host_)(amd64|arm64)|^internal/machine/arch\.go`)
	testCode := regexp.MustCompile(`_test\.go$|^(scripts|internal/test)/|/(testdata|valuetest)/`)
	root, checked := os.DirFS(filepath.Join("..", "..")), 0
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || own.MatchString(path) || testCode.MatchString(path) {
			return err
		}
		checked++
		source, err := fs.ReadFile(root, path)
		for line := range strings.Lines(string(source)) {
			// Comments and messages may name the platform.
			code, _, _ := strings.Cut(line, "//")
			if names.MatchString(code) && !strings.Contains(code, "runtime.GOOS") {
				t.Errorf("%s should ask machine.Arch: %s", path, strings.TrimSpace(line))
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
}
