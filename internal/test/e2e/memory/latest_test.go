//go:build latest

package memory

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestLatestGlibc(t *testing.T) {
	root := strings.TrimSpace(lab.Tool(t, filepath.Join(lab.Root(), "scripts/latest-root")))
	toolchain := lab.Toolchain{C: []string{root + "/bin/gcc"}, CXX: []string{root + "/bin/g++"}}
	for _, linkage := range []string{"-pie", "-static"} {
		program := buildHeap(t, lab.Spec{Toolchain: toolchain, Flags: []string{linkage}})
		checkLiveAndCore(t, program)
		checkTotals(t, program)
	}
}
