// Package classes tests the real classes of objects, and folded code, through the built tlv.
package classes

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var sections = []string{"-ffunction-sections", "-fdata-sections"}

func foldedBy(linker string) []string { return []string{"-fuse-ld=" + linker, "-Wl,--icf=all"} }

func dynamicType(t *testing.T, record tlvtest.Record) string {
	t.Helper()
	return tlvtest.Decode[struct {
		Name string `json:"dynamic_type"`
	}](t, record).Name
}

// buildJobs builds the fixture, with a library whose flags come from a Spec of its own.
func buildJobs(t *testing.T, spec, library lab.Spec) *lab.Program {
	library.Sources, library.Kind, library.Compiler = []string{"plugin.cc"}, lab.Library, spec.Compiler
	spec.Sources, spec.Libraries = []string{"app.cc", "other.cc"}, []*lab.Program{lab.Build(t, library)}
	spec.Flags = slices.Concat(spec.Flags, sections, []string{"-std=c++17"})
	return lab.Build(t, spec)
}

func TestRealClasses(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc -O0":          {Compiler: lab.GCC},
		"gcc -O2 gold":     {Compiler: lab.GCC, Flags: []string{"-O2", "-fno-rtti"}, LinkFlags: foldedBy("gold")},
		"gcc -O2":          {Compiler: lab.GCC, Flags: []string{"-O2"}},
		"gcc LTO":          {Compiler: lab.GCC, Flags: []string{"-O2", "-flto"}},
		"clang -O0":        {Compiler: lab.Clang},
		"clang -O2 folded": {Compiler: lab.Clang, Flags: []string{"-O2"}, LinkFlags: foldedBy("lld")},
	} {
		t.Run(name, func(t *testing.T) {
			process := lab.Start(t, buildJobs(t, spec, lab.Spec{}))
			var commands []string
			for _, report := range process.Reports {
				commands = append(commands, "print "+report.Name)
			}
			records := tlvtest.JSON(t, tlvtest.Attach(process), commands...)
			var casts, values []string
			for _, report := range process.Reports {
				class, value, _ := strings.Cut(report.Value, "|")
				got := records.Find(t, 0, report.Name)
				name := dynamicType(t, got)
				// Compilers spell some arguments differently, and then the report gives only the template.
				named := name == class || strings.HasSuffix(class, "<") && strings.HasPrefix(name, class)
				if !named || string(got.Value) != value || got.Note != "" {
					t.Errorf("want %s %s, got %s", class, value, got.Line)
				}
				if !strings.HasPrefix(name, "'") {
					name = "'" + name + "'"
				}
				casts, values = append(casts, fmt.Sprintf("print *(%s *)%#x", name, report.Address)), append(values, value)
			}
			records = tlvtest.JSON(t, tlvtest.Attach(process), casts...)
			for i, cast := range casts {
				if got := records.Find(t, 0, strings.TrimPrefix(cast, "print ")); string(got.Value) != values[i] {
					t.Errorf("want %s, got %s", values[i], got.Line)
				}
			}
		})
	}
}

// TestClassNames asks as a scan of the heap does, from a vtable pointer alone.
func TestClassNames(t *testing.T) {
	process := lab.Start(t, buildJobs(t, lab.Spec{Compiler: lab.Clang}, lab.Spec{}))
	s, err := open.Options{}.Attach(process.PID)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	vtables, err := s.Vtables()
	if err != nil {
		t.Fatal(err)
	}
	for _, report := range process.Reports {
		var word [8]byte
		if err := s.Target.ReadMemory(report.Address, word[:]); err != nil {
			t.Fatal(err)
		}
		pointer := binary.LittleEndian.Uint64(word[:])
		want, _, _ := strings.Cut(strings.Replace(report.Value, "Painted<", "Painted<(Color)1>", 1), "|")
		listed := slices.ContainsFunc(vtables, func(v program.Vtable) bool { return v.Start < pointer && pointer <= v.End })
		if name, err := s.ClassName(pointer); name != want || err != nil || listed == (want == "Middle") { // which is under construction
			t.Errorf("want %s, got %s, %v; listed: %t", want, name, err, listed)
		}
		if name, err := s.ClassName(report.Address); name != "" || err != nil {
			t.Errorf("the address of a %s is taken for a vtable of %s, %v", want, name, err)
		}
	}
}

func TestClassWithoutDebugInfo(t *testing.T) {
	stripped := lab.Spec{Flags: []string{"-g0"}, After: [][]string{{"strip", "$OUT"}}}
	process := lab.Start(t, buildJobs(t, lab.Spec{Compiler: lab.GCC}, stripped))
	for _, report := range process.Reports {
		if !strings.Contains(report.Value, "plugin.cc") && !strings.HasPrefix(report.Value, "Exported") {
			continue
		}
		records := tlvtest.JSON(t, tlvtest.Attach(process), "print "+report.Name, "print ("+report.Name+").body")
		template := strings.FieldsFunc(report.Value, func(r rune) bool { return r == '<' || r == '|' })[0]
		if records[0].Note != "unknown-class" || !strings.HasPrefix(dynamicType(t, records[0]), template) || records[1].Error.Code != "missing-file" {
			t.Errorf("want a %s that is not described, got %s", template, records)
		}
	}
}

func TestMemberOfObjectThatIsNotDumped(t *testing.T) {
	program := buildJobs(t, lab.Spec{Compiler: lab.GCC}, lab.Spec{})
	core := filepath.Join(t.TempDir(), "core")
	live := tlvtest.JSON(t, tlvtest.Attach(lab.Start(t, program)), "print jobs[0]->body.a", "print jobs[0]->body.__a", "dump -tls "+core)
	if string(live[0].Value) != "42" || string(live[1].Value) != "42" {
		t.Errorf("want 42 by both names, got %s", live)
	}
	if got := tlvtest.JSON(t, tlvtest.Core(program, core), "print jobs[0]->body")[0]; got.Error.Code != "unreadable" {
		t.Errorf("want unreadable, got %s", got.Line)
	}
}

func TestLambdaInFunctionNames(t *testing.T) {
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		program := buildJobs(t, lab.Spec{Compiler: compiler}, lab.Spec{})
		const function = "Task<lambda at app.cc:69>::Task"
		records := tlvtest.JSON(t, []string{"exec", program.Path}, "break '"+function+"'", "continue", "stack 2")
		frames := tlvtest.Decode[backtrace](t, records[len(records)-1]).Frames
		if len(frames) != 2 || frames[0].Function != function || frames[1].Function != "task<lambda at app.cc:69>" {
			t.Errorf("%s: want a stop in %s, got %s", compiler, function, records)
		}
	}
}
