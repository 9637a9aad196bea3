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
	tlvtest.CheckExpectations(t, tlvtest.Attach(process), reports)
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
