package memory

import (
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestMisleadingDataAndDamage(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"misleading.cc"}, Flags: []string{"-static"}}))
	lost, live := process.Reports.All(t, "lost")[0].Address, process.Reports.All(t, "live")[0].Address
	const objects = "objects ^(member|element|outer)$"
	all := ask(t, tlvtest.Attach(process), objects, "heap", locate(lost), locate(live))
	equal(t, "objects", countsOf(decode[class](t, all[objects])), map[string]int{"element": 3000, "member": 2, "outer": 1})
	arenas := decode[arena](t, all["heap"])
	equal(t, "a list that is cut short", []any{arenas[0].Note, arenas[0].Unknown}, []any{"damaged", int64(320)})
	equal(t, "its lost block", all.located(t, lost).state()+" "+all.located(t, lost).Note, "unknown may-be-freed")
	equal(t, "a live block of that size", all.located(t, live).state(), "live")
	equal(t, "a false fencepost", arenas[1].Note, "damaged")
}

func TestAStrippedProgramsCountHasAWarning(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"raw.cc"}, After: [][]string{{"strip", "$OUT"}}}))
	if warnings := tlvtest.Run(t, tlvtest.Attach(process), "objects").Stderr; !strings.Contains(warnings, "its own classes are not counted") {
		t.Errorf("objects does not say that it misses classes:\n%s", warnings)
	}
}
