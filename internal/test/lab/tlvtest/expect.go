package tlvtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
)

// CheckExpectations prints every expression that a fixture reported, in the thread that did.
// A report is JSON, or "null" and a note, or "!" and words of an error.
func CheckExpectations(t *testing.T, target []string, reports lab.Reports) Records {
	t.Helper()
	var commands []string
	for _, report := range reports {
		commands = append(commands, fmt.Sprintf("thread %d print %s", report.TID, report.Name))
	}
	records := JSON(t, target, commands...)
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

func meets(got Record, want string) bool {
	if words, isError := strings.CutPrefix(want, "!"); isError {
		_, failure, _ := strings.Cut(got.Line, `"error":`)
		return strings.Contains(failure, words)
	}
	if note, isAbsent := strings.CutPrefix(want, "null "); isAbsent {
		return string(got.Value) == "null" && got.Note == note
	}
	return string(got.Value) == want
}
