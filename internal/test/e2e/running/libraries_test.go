package running

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestBreakInLibraryCodeThatHasNotRun(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Name: "waits", Text: map[string]string{"waits.c": "#include <unistd.h>\nint main(void) { pause(); }\n"}})
	if output := tlvtest.Text(t, []string{"exec", program.Path}, "break pause", "continue", "stack"); !strings.Contains(output, "waits.c:2") {
		t.Errorf("it did not stop in main's call:\n%s", output)
	}
}

// This many names are found by indexes, and not by scans. Each must still be spelled so that print finds it.
func TestManyThreadLocalsWithNamesakes(t *testing.T) {
	t.Parallel()
	const count = 300
	sources := map[string]string{
		"main.cpp":  "int hidden = -1;\nstatic __thread int twin = 1001;\nint main() { return twin; }\n",
		"other.cpp": "static __thread int twin = 1002, hidden = 1003;\nint use() { return twin + hidden; }\n",
	}
	for i := range count {
		sources["main.cpp"] += fmt.Sprintf("namespace n%d { __thread int same = %[1]d; }\n__thread int v%[1]d = %[1]d;\n", i)
	}
	program := lab.Build(t, lab.Spec{Name: "many", Text: sources})
	listed := map[string]string{}
	for _, record := range tlvtest.JSON(t, []string{"exec", program.Path}, "tls") {
		listed[record.Expr] = string(record.Value)
	}
	want := map[string]int{"'main.cpp'::twin": 1001, "'other.cpp'::twin": 1002, "'other.cpp'::hidden": 1003}
	for i := range count {
		want[fmt.Sprintf("n%d::same", i)], want[fmt.Sprintf("v%d", i)] = i, i
	}
	for name, value := range want {
		if listed[name] != fmt.Sprint(value) {
			t.Errorf("%s is listed as %q; want %d", name, listed[name], value)
		}
	}
}
