package values_test

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestContainers(t *testing.T) {
	builds := map[string]lab.Spec{
		"gcc":             {},
		"clang-libstdc++": {Compiler: lab.Clang},
		// Debian's shared libc++ is older than its headers.
		"clang-libc++": {Compiler: lab.Clang, Flags: []string{"-stdlib=libc++"}, LinkFlags: []string{"-static-libstdc++"}},
	}
	eachBuild(t, builds, func(t *testing.T, spec lab.Spec) {
		spec.Sources, spec.Flags = []string{"containers.cpp"}, append(spec.Flags, "-std=c++20")
		process := lab.Start(t, lab.Build(t, spec))
		records := tlvtest.CheckExpectations(t, tlvtest.Attach(process), process.Reports)
		if idle := records.Find(t, process.Reports.TIDs()[2], "unused.list"); idle.Note != "not-constructed" {
			t.Errorf("a list that is not constructed has no note: %s", idle.Line)
		}
		checkCachedGuards(t, process)
		checkViewsAndWrites(t, process)
		checkNoise(t, process, "*(Damaged *)&noise[%d]", "*(Unused *)&noise[%d]")
	})
}

func checkViewsAndWrites(t *testing.T, process *lab.Process) {
	records := tlvtest.JSON(t, tlvtest.Attach(process),
		"print numbers", "print -raw no_numbers", "print -raw damaged->backwards", "print shape", "print damaged->forward_loop",
		"set numbers[3] = 77", `set ages["ann"] = 78`, "set counter = 79", `thread all print numbers[3] + ages["ann"] + counter`)
	requireAll(t, records.Find(t, 0, "numbers").Line, `,990],"truncated":[{"path":"","shown":100,"length":300}]`)
	requireAll(t, string(records.Find(t, 0, "no_numbers").Value), `{"_`, `":"0x0"`)
	requireAll(t, string(records.Find(t, 0, "damaged->backwards").Value), `{"_`, `":"0x`)
	requireAll(t, records.Find(t, 0, "shape").Line, `"dynamic_type":"Circle"`)
	requireAll(t, string(records.Find(t, 0, "damaged->forward_loop").Value), `[1,2,3,{"error":`, "loop")
	for thread, want := range []string{"234", "33"} {
		if got := records.Find(t, process.Reports.TIDs()[thread], `numbers[3] + ages["ann"] + counter`); string(got.Value) != want {
			t.Errorf("after writing the main thread's copies, the sum should be %s: %s", want, got.Line)
		}
	}
}
