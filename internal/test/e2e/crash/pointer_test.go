package crash

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func libcxx(flags ...string) lab.Spec {
	// Debian's shared libc++ is older than its headers.
	return lab.Spec{Compiler: lab.Clang, Flags: append(flags, "-stdlib=libc++"), LinkFlags: []string{"-static-libstdc++"}}
}

func TestExceptionPointer(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc":       {LinkFlags: []string{"-Wl,-z,lazy"}},
		"gcc-O2":    {Flags: []string{"-O2"}},
		"libc++":    libcxx(),
		"libc++-O2": libcxx("-O2"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Sources, spec.Flags = []string{"pointers.cc"}, append(spec.Flags, "-std=c++17")
			checkPointers(t, lab.Build(t, spec))
		})
	}
}

func checkPointers(t *testing.T, program *lab.Program) {
	telling := exec.Command(program.Path)
	telling.Env = append(os.Environ(), "TELL=1")
	messages := lab.StartCommand(t, telling).Reports
	want := map[string][]string{
		"empty":     {`null`},
		"runtime":   {`{"type":"std::runtime_error","what":"disk on fire"}`},
		"rethrown":  {`{"type":"std::runtime_error","what":"disk on fire"}`},
		"diamond":   {`{"type":"Diamond","what":"through a virtual base"}`},
		"hidden":    {`{"type":"Private",`},
		"formats":   {`{"type":"Formats","what":{"error":{"code":"unsupported"`, `"code":7`},
		"twice":     {`{"type":"Twice","what":{"error":{"code":"ambiguous"`},
		"plain":     {`{"type":"Plain","value":{"code":404}}`},
		"number":    {`{"type":"int","value":-42}`},
		"real":      {`{"type":"double","value":2.5}`},
		"literal":   {`{"type":"char const*","value":"a literal"}`},
		"text":      {`"value":"a string"}`},
		"long_text": {`"value":"a string that is too long to lie within itself"}`},
		"outer":     {`"what":"outer","nested":{"type":"std::out_of_range","what":"inner"}}`},

		"*(std::exception_ptr*)&runtime": {`{"type":"std::runtime_error","what":"disk on fire"}`},

		"runtime.what":      {`"disk on fire"`},
		"outer.nested.type": {`"std::out_of_range"`},
	}
	if len(messages) < 20 {
		t.Fatalf("the program told only %v", messages)
	}
	for _, report := range messages {
		if message, _ := json.Marshal(report.Value); report.Name != "formats" {
			want[report.Name] = append(want[report.Name], `"what":`+strings.ReplaceAll(string(message), `\u003e`, ">"))
		}
	}
	var commands []string
	for name := range want {
		commands = append(commands, "print "+name)
	}
	script := filepath.Join(t.TempDir(), "exception.star")
	source := `emit(expr = "script", value = [exception(eval("*(unsigned long*)&runtime")), exception(0), eval("made").what])`
	if err := os.WriteFile(script, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	want["script"] = []string{`[{"type":"std::runtime_error","what":"disk on fire"},null,"never thrown"]`}
	records := tlvtest.JSON(t, tlvtest.Core(program, lab.Start(t, program).Core(t)), append(commands, "source "+script)...)
	for name, parts := range want {
		record := records.Find(t, 0, name)
		for _, part := range parts {
			if !strings.Contains(string(record.Value), part) {
				t.Errorf("want %s in %s", part, record.Line)
			}
		}
	}
}
