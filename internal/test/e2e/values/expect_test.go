// Package values_test checks, through the binary, how tlv evaluates and shows the values of
// real programs. Each fixture says what the answers must be.
package values_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// checkExpectations prints every expression that a fixture reported, in the thread that did.
// A report is JSON, or "null" and a note, or "!" and words of an error.
func checkExpectations(t *testing.T, target []string, reports lab.Reports) tlvtest.Records {
	t.Helper()
	var commands []string
	for _, report := range reports {
		commands = append(commands, fmt.Sprintf("thread %d print %s", report.TID, report.Name))
	}
	records := tlvtest.JSON(t, target, commands...)
	if len(records) != len(reports) || len(reports) == 0 {
		t.Fatalf("%d records for %d reports:\n%s", len(records), len(reports), records)
	}
	for i, want := range reports {
		if got := records[i]; !meets(got, want.Value) {
			t.Errorf("%s should be %s, but tlv says %.600s", want.Name, want.Value, got.Line)
		}
	}
	return records
}

func meets(got tlvtest.Record, want string) bool {
	if words, isError := strings.CutPrefix(want, "!"); isError {
		_, failure, _ := strings.Cut(got.Line, `"error":`)
		return strings.Contains(failure, words)
	}
	if note, isAbsent := strings.CutPrefix(want, "null "); isAbsent {
		return string(got.Value) == "null" && got.Note == note
	}
	return string(got.Value) == want
}

// checkNoise reads containers from memory that holds none, at many offsets. Each reading must
// end, and must notice that something is wrong.
func checkNoise(t *testing.T, process *lab.Process, formats ...string) {
	t.Helper()
	offsets := 40
	if lab.HostArch() != lab.Native {
		offsets = 4 // emulation is slow, and the checks are the same on every architecture
	}
	var reports lab.Reports
	for _, format := range formats {
		for offset := 1; offset <= offsets; offset++ {
			reports = append(reports, lab.Report{TID: process.PID, Name: fmt.Sprintf(format, offset), Value: "!unreadable"})
		}
	}
	checkExpectations(t, tlvtest.Attach(process), reports)
}

func requireAll(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("no %q in\n%s", part, output)
		}
	}
}

// eachBuild runs a test for every build, in parallel.
func eachBuild(t *testing.T, builds map[string]lab.Spec, test func(*testing.T, lab.Spec)) {
	for name, spec := range builds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, spec)
		})
	}
}
