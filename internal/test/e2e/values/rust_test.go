package values_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestRust(t *testing.T) {
	builds := map[string]lab.Spec{
		"debug":        {},
		"optimized-v0": {Flags: []string{"-O", "-Csymbol-mangling-version=v0"}},
	}
	eachBuild(t, builds, func(t *testing.T, spec lab.Spec) {
		spec.Sources = []string{"locals.rs"}
		process := lab.Start(t, lab.Build(t, spec))
		tlvtest.CheckExpectations(t, tlvtest.Attach(process), process.Reports)
		checkNoise(t, process, "*(locals::Values *)((u64 *)&VALUES + %d)")
		requireAll(t, tlvtest.Text(t, tlvtest.Attach(process), "thread all print LABEL", "thread all print LAST",
			"print VALUES.messages", "whatis SEED", "tls ^locals::", "set SEED = 12345", "print SEED + 1"),
			`"lazy!"`, "not initialised (not-constructed)", "dropped (destroyed)",
			`[Quit, Write("hi"), Move(3, -4), Resize {width: 8}]`, "core::cell::Cell<i64>\n", "locals::inner::LEVEL", "12346")
	})
}

func TestRustEnums(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"enums.rs"}}))
	answers := map[string]string{
		"HALF.has_value()": "true", "EMPTY.has_value()": "false", `WIDE[1] == "B"`: "true", `WIDE[3] == "C"`: "false",
	}
	process.Reports.All(t, "OK")
	for _, report := range process.Reports {
		answers[report.Name] = report.Value
	}
	names := slices.Sorted(maps.Keys(answers))
	lines := strings.Split(strings.TrimSpace(tlvtest.Text(t, tlvtest.Attach(process), "print "+strings.Join(names, ", "))), "\n")
	for i, name := range names {
		if !strings.HasSuffix(lines[i], " "+answers[name]) {
			t.Errorf("%s should be %s, but tlv says %s", name, answers[name], lines[i])
		}
	}
}
