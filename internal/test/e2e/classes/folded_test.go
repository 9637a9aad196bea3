package classes

import (
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

type frame struct {
	Function   string
	Line       int
	Candidates []string
	Args       []tlvtest.Record
}

type backtrace struct{ Frames []frame }

// foldable gives each function's line and parameter.
var foldable = map[string]struct {
	line      int
	parameter string
}{
	"alpha": {9, "apples"}, "beta": {10, "pears"}, "first": {11, "ones"}, "second": {12, "twos"},
	"near": {15, "here"}, "near_static": {17, "mine"}, "far": {4, "there"}, "far_static": {5, "yours"},
	"Square::sides": {20, "this"}, "Rhombus::sides": {21, "this"},
}

func buildFolded(t *testing.T, compiler lab.Compiler, link []string, flags ...string) *lab.Program {
	spec := lab.Spec{Sources: []string{"folded.cc", "far.cc"}, Compiler: compiler, Flags: append(flags, sections...), LinkFlags: link}
	return lab.Build(t, spec)
}

func TestFoldedFrames(t *testing.T) {
	for _, build := range []struct {
		name     string
		compiler lab.Compiler
		level    string
		link     []string
	}{
		{"gcc", lab.GCC, "-O2", nil},
		{"gcc gold", lab.GCC, "-O2", foldedBy("gold")},
		{"gcc gold -O0", lab.GCC, "-O0", foldedBy("gold")},
		{"clang lld", lab.Clang, "-O2", foldedBy("lld")},
		{"clang lld -O0", lab.Clang, "-O0", foldedBy("lld")},
	} {
		t.Run(build.name, func(t *testing.T) {
			process := lab.Start(t, buildFolded(t, build.compiler, build.link, build.level))
			stacks := map[int]backtrace{}
			for _, record := range tlvtest.JSON(t, tlvtest.Attach(process), "thread all stack -full") {
				stacks[record.Thread] = tlvtest.Decode[backtrace](t, record)
			}
			for _, report := range process.Reports {
				frames := stacks[report.TID].Frames
				parked := slices.IndexFunc(frames, func(f frame) bool { return f.Function == "park" })
				got, function := frames[parked+1], strings.Replace(report.Name, "indirect", "second", 1)
				// Only optimized code describes its calls. Without that, `this` still has a slot on the stack.
				decidable := report.Name != "indirect" && strings.Contains(function, "::") == (build.level == "-O0")
				if !decidable && slices.Contains(got.Candidates, function) && got.Line == 0 && got.Args == nil {
					continue
				}
				want := foldable[function]
				wrongArgument := slices.ContainsFunc(got.Args, func(a tlvtest.Record) bool {
					return a.Expr != want.parameter || a.Expr != "this" && a.Value != nil && string(a.Value) != report.Value
				})
				if got.Function != function || got.Line != want.line && got.Line != 0 || wrongArgument {
					t.Errorf("%s runs %s %v, but its frame is %+v", report.Name, function, want, got)
				}
			}
		})
	}
}

func TestBreakInFoldedFunction(t *testing.T) {
	program := buildFolded(t, lab.Clang, foldedBy("lld"), "-O2")
	text := tlvtest.Text(t, []string{"exec", program.Path}, "break folded.cc:10", "continue", "continue")
	rest := text
	for _, want := range []string{" in alpha or beta", ") in alpha at ", "folded.cc:9", ") in beta at ", "folded.cc:10"} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("want %q next in %s", want, text)
		}
	}
}

func TestWrapperOfFoldedFunction(t *testing.T) {
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"wrapped.c", "wrapped_caller.c"}, Flags: []string{"-O2"}}))
	records := tlvtest.JSON(t, tlvtest.Attach(process), "thread all stack")
	for _, report := range process.Reports {
		frames := tlvtest.Decode[backtrace](t, records.Find(t, report.TID, "")).Frames
		if got := frames[slices.IndexFunc(frames, func(f frame) bool { return f.Function == "park" })+1]; got.Function != report.Name {
			t.Errorf("want %s, got %+v", report.Name, got)
		}
	}
}

func TestFoldedValues(t *testing.T) {
	process := lab.Start(t, buildFolded(t, lab.Clang, append(foldedBy("lld"), "-no-pie"), "-O2", "-fno-rtti", "-fno-pie"))
	target := tlvtest.Attach(process)
	records := tlvtest.JSON(t, target, "print *square", "print *saw", "print rhombus->angle")
	if dynamicType(t, records[0]) != "Rhombus or Square" || records[0].Note != "ambiguous-class" || string(records[0].Value) != "{}" {
		t.Errorf("want both shapes and no members, got %s", records[0].Line)
	}
	if dynamicType(t, records[1]) != "Saw" || records[1].Note != "" || string(records[1].Value) != `{"count":80}` {
		t.Errorf("want the only Tool among the candidates, got %s", records[1].Line)
	}
	if records[2].Error.Code != "ambiguous" {
		t.Errorf("want no member of a class that is not certain, got %s", records[2].Line)
	}
	text := tlvtest.Text(t, target, "print pointer", "print long_pointer", "print double_pointer")
	for _, want := range []string{"<alpha(int) or beta(int)>", "<of_long(long*)>", "<of_double(double*)>"} {
		if !strings.Contains(text, want) {
			t.Errorf("want %s in %s", want, text)
		}
	}
}

func TestStopIsInnermostFrame(t *testing.T) {
	program := lab.Build(t, lab.Spec{Sources: []string{"inlined.c"}, Flags: []string{"-O2"}})
	records := tlvtest.JSON(t, []string{"exec", program.Path}, "break inlined.c:7", "continue", "stack 1", "step", "stack 1", "next", "stack 1")
	records = records[len(records)-6:]
	if stop := tlvtest.Decode[frame](t, records[0]); stop.Function != "outer" || stop.Line != 7 {
		t.Errorf("want a stop in outer at line 7, got %+v", stop)
	}
	for pair := range slices.Chunk(records, 2) {
		stop, top := tlvtest.Decode[frame](t, pair[0]), tlvtest.Decode[backtrace](t, pair[1]).Frames[0]
		if stop.Function != top.Function || stop.Line != top.Line {
			t.Errorf("the stop is %+v, but frame 0 is %+v", stop, top)
		}
	}
}
