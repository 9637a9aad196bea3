package values_test

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// Without -ggnu-pubnames, lld's index lists no names at all.
func TestAFilesOwnIndexHidesNothing(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"-std=c++17", "-ggnu-pubnames"}, {"-std=c++17"}} {
		spec := lab.Spec{Sources: []string{"alike.cpp"}, Compiler: lab.Clang, Flags: flags, LinkFlags: []string{"-fuse-ld=lld", "-Wl,--gdb-index"}}
		target := tlvtest.Attach(lab.Start(t, lab.Build(t, spec)))
		requireAll(t, tlvtest.Text(t, target, "thread all print nested", "thread all print state"), " optional(optional(nullopt))\n", " Closed({})\n")
	}
}
