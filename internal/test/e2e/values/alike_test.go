package values_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestValuesThatLookAlike(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"alike.cpp"}, Flags: []string{"-std=c++17"}}))
	target, tids := tlvtest.Attach(process), process.Reports.TIDs()

	var folds []string
	for _, name := range []string{"nested", "number", "state", "plain", "surrogate", "*shape", "*holder"} {
		folds = append(folds, "thread all print -fold "+name)
	}
	if records := tlvtest.JSON(t, target, folds...); len(records) != len(folds)*len(tids) {
		t.Errorf("no two threads have equal values:\n%s", records)
	}
	requireAll(t, tlvtest.Text(t, target, folds...), " nullopt\n", " optional(nullopt)\n", " optional(optional(nullopt))\n",
		" #0(1)\n", " #2(1)\n", " Idle({})\n", " Closed({})\n", " 1\n", ` "1"`, " Sphere {radius: 1}", " {shape: Ball {radius: 1}}")
	requireAll(t, tlvtest.Text(t, target, fmt.Sprintf("tls -diff %d %d ^(nested|number|state|marks)$", tids[0], tids[1])),
		"optional(nullopt)", "long", "Closed({})", "marks[2]", " 71\n")

	for command, want := range map[string][]int{"-sort ratio": {2, 0, 1}, "-desc ratio": {1, 0, 2}, "-desc limit": {2, 0, 1}} {
		var got []int
		for _, record := range tlvtest.JSON(t, target, "thread all print "+command) {
			got = append(got, slices.Index(tids, record.Thread))
		}
		if !slices.Equal(got, want) {
			t.Errorf("print %s gives the threads in the order %v, not %v", command, got, want)
		}
	}

	script := filepath.Join(lab.Root(), "internal/test/e2e/values/testdata/keys.star")
	requireAll(t, tlvtest.JSON(t, target, "print derived, names", "config max-elements 2", "source "+script).String(),
		`{"stats#2":{"n":101},"n":102,"stats":103}`, `[["\\xff",105],["\\xff",104]]`,
		`{"1#2":"number","1":"text"}`, `{"truncated":"mine","long":[101,102],"truncated#2":[{`)
}
