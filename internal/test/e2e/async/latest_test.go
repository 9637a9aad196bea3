//go:build latest

package async

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

func TestLatestCompilers(t *testing.T) {
	output, err := exec.Command("../../../../scripts/latest-root").Output()
	if err != nil {
		t.Fatal(err)
	}
	bin := strings.TrimSpace(string(output)) + "/bin/"
	gcc := lab.Toolchain{C: []string{bin + "gcc"}, CXX: []string{bin + "g++"}}
	for _, level := range []string{"-O0", "-O2"} {
		t.Run("gcc"+level, func(t *testing.T) { checkCoroutines(t, lab.Spec{Toolchain: gcc, Flags: []string{level}}) })
	}
	t.Run("glibc", func(t *testing.T) { checkContexts(t, lab.Spec{Toolchain: gcc, Flags: []string{"-O2"}}) })
}
