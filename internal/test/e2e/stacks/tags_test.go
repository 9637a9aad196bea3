package stacks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func taggedSpec(flags ...string) lab.Spec {
	return lab.Spec{Sources: []string{"tagged.cpp"}, Arch: lab.ARM64, Flags: append(flags, "-march=armv8.5-a+memtag")}
}

// checkTaggedThread checks the thread whose stack pointer, thread pointer and DTV have tags.
func checkTaggedThread(t *testing.T, s subject) {
	checkReportedFrames(t, s)
	hits := s.reports.All(t, "hits")[0]
	if hits.Address>>56 != 0x2a {
		t.Fatalf("the thread's TLS is at %#x, without its tag", hits.Address)
	}
	locals := append(s.reports.Named("loaded.first"), hits)
	tlvtest.JSON(t, s.target, tlvtest.PrintAll(locals)...).Match(t, locals)
	expect(t, s.target, []expectation{{in(t, s.stacks[hits.TID], "inner", "print local"), "local=9"}})
}

func checkTaggedPointers(t *testing.T, s subject) {
	checkTaggedThread(t, s)
	pointed := append(s.reports.All(t, "*to_number"), s.reports.All(t, "on_heap->vector[1]")...)
	tlvtest.JSON(t, s.target, tlvtest.PrintAll(pointed)...).Match(t, pointed)

	const holder = `{list: [1, 2, 3], empty: [], map: {1: 10, 2: 20}, vector: [4, 5], small: "short", large: "too long to be kept inside"}`
	hits := s.reports.All(t, "hits")[0]
	wants := []expectation{
		{"print holder", holder}, {"print *to_holder", holder}, {"print *on_heap", holder}, {"print *bare", holder},
		{"print %a to_number", fmt.Sprintf("%#x <number>", pointed[0].Address)},
		{"print text", `"some text"`},
		{"print function", "<rest()>"},
		{"print *shape", "side: 4"},
		{"print *to_hits", "7"},
		{"x -fmt dec -size 4 -count 1 to_number", "4242"},
		{"locate to_number", "number"},
		{"locate to_hits", "hits"},
		{fmt.Sprintf("locate %#x", hits.Address<<8>>8), "hits"},
	}
	var commands []string
	for _, e := range wants {
		commands = append(commands, e.command, "print 1234567")
	}
	result := tlvtest.Run(t, s.target, commands...)
	answers := strings.Split(result.Stdout, "1234567\n")
	if result.Status != 0 || len(answers) <= len(wants) {
		t.Fatalf("status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
	for i, e := range wants {
		if !strings.Contains(withoutLayout(answers[i]), withoutLayout(e.want)) {
			t.Errorf("%s\n got %s\nwant %s", e.command, answers[i], e.want)
		}
	}
}

var withoutLayout = strings.NewReplacer(" ", "", "\n", "", ",", "").Replace
