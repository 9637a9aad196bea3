package lab

import (
	"strings"
	"testing"
)

// A machine that pipes cores to a crash handler relies on this.
func TestGDBStandsInForTheKernel(t *testing.T) {
	t.Parallel()
	program := Build(t, Spec{Sources: []string{"hits.c"}, Arch: HostArch()})
	result, err := dumpCall.onHost(dumpSpec{Path: program.Path, Dir: t.TempDir(), GDB: true})
	check(t, err)
	notes := Tool(t, "readelf", "-n", result.Core)
	if strings.Count(notes, "NT_PRSTATUS") != 3 || !strings.Contains(notes, "NT_GDB_TDESC") {
		t.Errorf("want three threads, written by gdb, in:\n%s", notes)
	}
}
