package matrix

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// Each thread-local shares its name with a variable that has no storage, and on aarch64 their DWARF looks the same.
func TestUnusedVariablesOfTheSameName(t *testing.T) {
	t.Parallel()
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		t.Run(string(compiler), func(t *testing.T) {
			t.Parallel()
			spec := build{compiler: compiler, flags: "-O2"}.spec("samename/main.c", "samename/strong.c")
			bare := build{compiler: compiler, flags: "-O2 -g0"}.spec("samename/bare.c")
			bare.Name, bare.Kind = "libbare.so", lab.Library
			spec.Libraries = []*lab.Program{lab.Build(t, bare)}
			process := lab.Start(t, lab.Build(t, spec))
			records := tlvtest.JSON(t, tlvtest.Attach(process), append(tlvtest.PrintAll(process.Reports), "print user::folded, user::unused")...)
			for _, want := range process.Reports {
				// Only the code could tell this one from the other of that name, and the call has left no trace.
				undecided := want.Name == "slot::unused" && records.Find(t, 0, want.Name).Error.Code == "ambiguous"
				if !undecided {
					records.Match(t, lab.Reports{want})
				}
			}
			for _, dead := range []string{"user::folded", "user::unused"} {
				if got := records.Find(t, 0, dead); got.Address != "" {
					t.Errorf("it has another's storage: %s", got.Line)
				}
			}
		})
	}
}
