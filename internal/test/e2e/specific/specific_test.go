package specific

import (
	_ "embed" // for the Python program
	"fmt"
	"os/exec"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// expect checks a value or an error's code for each command, in the main thread.
func expect(t *testing.T, target []string, cases [][2]string) {
	t.Helper()
	var commands []string
	for _, c := range cases {
		commands = append(commands, c[0])
	}
	records := tlvtest.JSON(t, target, commands...)
	if len(records) != len(cases) {
		t.Fatalf("want %d records, got\n%s", len(cases), records)
	}
	for i, got := range records {
		if string(got.Value)+got.Error.Code != cases[i][1] {
			t.Errorf("%s: want %s, got %s", cases[i][0], cases[i][1], got.Line)
		}
	}
}

func TestBoostAndTBB(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"libraries.cc"}, LinkFlags: []string{"-lboost_thread", "-ltbb"}})
	process := lab.Start(t, program)
	unused := [][2]string{
		{"print context", `"0x0"`}, {"print counts", "not-allocated"}, {"print keyed", "not-allocated"},
		{"print built()", "unsupported"}, {"print context.cleanup != 0", "true"},
	}
	expect(t, tlvtest.Attach(process), unused)
	reports := process.Step(t)
	worker := fmt.Sprintf("thread %d ", reports[0].TID)
	check := func(target []string) {
		tlvtest.JSON(t, target, tlvtest.PrintAll(reports)...).Match(t, reports)
		expect(t, target, append([][2]string{
			{"sum counts", "55"}, {"sum counts + 1", "65"}, {"sum keyed.id", "255"}, {"sum lists.local().size()", "55"},
			{"print counts.my_count", "10"}, {worker + "print counts.my_count", "10"},
			{worker + "print unused", `"0x0"`}, {worker + "print keyed", `{"id":21}`}, {worker + "print lists", "[7]"},
			{worker + "print lists.size()", "unsupported"}, {worker + "print (&lists)->empty()", "unsupported"},
		}, unused...))
	}
	check(tlvtest.Attach(process))
	check(tlvtest.Core(program, process.Core(t)))
}

//go:embed testdata/threads.py
var threadsScript string

func TestPythonThreadStates(t *testing.T) {
	t.Parallel()
	process := lab.StartCommand(t, exec.Command("python3-dbg", "-c", threadsScript))
	const state = "pthread_getspecific(_PyRuntime.gilstate.autoTSSkey._key)"
	const id, accessor = "((PyThreadState *)" + state + ")->native_thread_id", "PyGILState_GetThisThreadState()"
	records := tlvtest.JSON(t, tlvtest.Attach(process), "thread all print "+state+", "+id+", "+accessor)
	for _, want := range process.Reports.All(t, "state") {
		address := fmt.Sprintf(`"%#x"`, want.Address)
		for expression, value := range map[string]string{state: address, accessor: address, id: fmt.Sprint(want.TID)} {
			if got := records.Find(t, want.TID, expression); string(got.Value) != value {
				t.Errorf("want %s, got %s", value, got.Line)
			}
		}
	}
}
