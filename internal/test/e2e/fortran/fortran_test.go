package fortran

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func build(t *testing.T, arch lab.Arch, flags ...string) *lab.Program {
	return lab.Build(t, lab.Spec{
		Sources: []string{"solver.f90", "lab.c"}, Arch: arch,
		Flags: append(flags, "-fopenmp", "-fno-inline"), LinkFlags: []string{"-static"},
	})
}

// answer returns a record's value as JSON, or the code of its error.
func answer(record tlvtest.Record) string {
	if record.Error.Code != "" {
		return record.Error.Code
	}
	return string(record.Value)
}

// ask prints each expression after a prefix, and returns the answers.
func ask(t *testing.T, target []string, prefix string, want map[string]string) map[string]string {
	t.Helper()
	var commands []string
	expressions := slices.Sorted(maps.Keys(want))
	for _, expression := range expressions {
		commands = append(commands, prefix+" print "+expression)
	}
	records := tlvtest.JSON(t, target, commands...)
	if len(records) != len(expressions) {
		t.Fatalf("%d records for %d expressions:\n%s", len(records), len(expressions), records)
	}
	got := map[string]string{}
	for i, expression := range expressions {
		got[expression] = answer(records[i])
	}
	return got
}

func check(t *testing.T, target []string, prefix string, want map[string]string) {
	t.Helper()
	for expression, got := range ask(t, target, prefix, want) {
		if got != want[expression] {
			t.Errorf("%s is %s, want %s", expression, got, want[expression])
		}
	}
}

// wholes are the thread-locals of OpenMP's thread 1, by the names that listings give them.
var wholes = map[string]string{
	"grid::cells": "[10,20,30,40,51]", "grid::around": "[-2,-1,1,1,2]",
	"grid::m": "[[11,12],[13,14],[15,16]]", "grid::cube": "[[[1,2],[3,4]],[[5,6],[7,8]]]",
	"grid::title": `"hello1  "`, "grid::names": `["abc","de "]`, "grid::wide": `"λx"`,
	"grid::text": `"tt"`, "grid::no_text": "null", "grid::texts": `["ab","cd"]`,
	"grid::flag": "true", "grid::wave": `{"real":1.5,"imag":1}`, "grid::quad": "2.5",
	"grid::field": "[[1,2],[3,4],[5,6]]", "grid::never": "null", "grid::freed": "null", "grid::empty": "[]",
	"grid::single": "41", "grid::no_single": "null",
	"grid::backward": "[9,6,3]", "grid::nowhere": "null", "grid::seconds": "[2,4,1]",
	"grid::spot":        `{"point":{"x":1,"weights":[0.5,1.5],"tag":"tagtt","link":null},"z":9}`,
	"grid::work::calls": "6", "grid::work::memo": `"memoword"`,
	"state": `{"steps":101,"dt":0.25,"last":[3,1]}`,
}

var parts = map[string]string{
	"none": "[]", "m(2,:)": "[12,14,16]", "m(:,1)": "[15,16]", "m(:,:)(1,-1)": "11", "m(2:1:-1,0:)": "[[14,13],[16,15]]",
	"cube(1,:,:)": "[[1,3],[5,7]]", "big(2:4)": "[2,3,4]", "big(::4)": "[1,5,9]", "big(:2)": "[1,2]", "big(4:3)": "[]",
	"backward(2:)": "[6,3]", "around[-2]": "-2", "pairs%a": "[1,3,5]", "pairs(2:3)%b": "[4,1]",
	"m(3,0)": "failed", "m(1,2)": "failed", "big(0)": "failed", "big(5:11)": "failed", "big(1:2:0)": "failed", "none(1)": "failed",
	"m(1)": "syntax", "m[1][0]": "syntax", "big[1:3]": "syntax", "title[1]": "syntax", "*big": "syntax", "big + 1": "syntax",
	"never(1)": "not-allocated", "freed(1)": "not-allocated", "no_single + 1": "not-allocated",
	"title(2:3)": `"el"`, "names(2)(1:1)": `"d"`, `title == "hello1"`: "true", "len(text)": "2", "texts(2)": `"cd"`,
	"size(field)": "6", "lbound(field)": "[0,5]", "ubound(field,2)": "7", "sizeof(field)": "24",
	"allocated(never)": "false", "ALLOCATED(field)": "true", "associated(spot%link)": "false", "allocated(single)": "true",
	"2*spot%z": "18", "-spot%weights(2)": "-1.5", "spot%point%tag(1:3)": `"tag"`, "wave%im": "1", "time%single": "30",
	"GRID::Title": `"hello1  "`, "other::cells": "77", "__grid_MOD_time": "71",
	"dt": "0.25", "/state/": wholes["state"], "state%steps": "101", "shared": "[4,5]",
	"cards%rank(1)": "[2,4,1]", "cards(3:1:-2)%suit(2:3)": `["hi","bc"]`, "cards%suit(2:2)": `["b","e","h"]`,
	"cards%rank(:)": "syntax", "cards%extra(1)": "syntax", "cards(2)%rank(:)": "[3,4]",
	"names(1:2)(2:2)": `["b","e"]`, "texts(:)(1:1)": `["a","c"]`, "names(:)(2)": `"de "`, "len(names)": "3", "LEN(title)": "8",
	"sizeof(text)": "2", "sizeof(single)": "4", "sizeof(no_single)": "not-allocated", "sizeof(poly)": "unsupported",
	"polys(2)%b": "4", "size(polys)": "3", "allocated(poly)": "true", "allocated(no_poly)": "false",
}

var arguments = map[string]string{
	"rows": "2", "explicit": "[[11,12],[13,14],[15,16]]", "explicit(2,0)": "12", "shaped": "[2,5,8]", "SHAPED(3)": "8",
	"sized": "optimized-out", "sized(1,3)": "15", "sized(:,1:2)": "[[11,12],[13,14]]", "word": `"word"`, "missing": "null",
	"automatic": "[1,1]", "local": "[1,8]", "calls": "6", "steps": "101", "cells(1)": "10", "sizeof(word)": "4",
}

// threadOne returns the prefix that selects OpenMP's thread 1.
func threadOne(t *testing.T, process *lab.Process) string {
	reports := process.Reports.All(t, "number")
	return fmt.Sprint("thread ", reports[slices.IndexFunc(reports, func(r lab.Report) bool { return r.Value == "1" })].TID)
}

// frameOf returns the prefix that selects a procedure's frame in a thread.
func frameOf(t *testing.T, target []string, thread, procedure string) string {
	type stack struct{ Frames []struct{ Function string } }
	frames := tlvtest.Decode[stack](t, tlvtest.JSON(t, target, thread+" stack")[0]).Frames
	for i, frame := range frames {
		if frame.Function == procedure {
			return fmt.Sprint(thread, " frame ", i)
		}
	}
	t.Fatalf("no %s in %v", procedure, frames)
	return ""
}

func TestThreadPrivate(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			process := lab.Start(t, build(t, lab.Native, level))
			target, one := tlvtest.Attach(process), threadOne(t, process)
			tlvtest.JSON(t, target, tlvtest.PrintAll(process.Reports)...).Match(t, process.Reports)
			check(t, target, one, parts)

			listed := tlvtest.JSON(t, target, one+" tls")
			for name, want := range wholes {
				if got := answer(listed.Find(t, 0, name)); got != want {
					t.Errorf("tls has %s = %s, want %s", name, got, want)
				}
			}
			check(t, target, one, wholes)

			for name, got := range ask(t, target, frameOf(t, target, one, "grid::work"), arguments) {
				if got != arguments[name] && (level == "-O0" || got != "optimized-out") {
					t.Errorf("in the frame, %s is %s, want %s", name, got, arguments[name])
				}
			}
			check(t, target, frameOf(t, target, one, "run"), map[string]string{"renamed(0)": "1", "shared(2)": "5", "cells": "77"})
		})
	}
}

// The C library's debug information has an enumerator M, and its mathematical functions have tables such as P.
func TestRuntimeDoesNotHideUpperCaseNames(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"solver.f90", "lab.c"}, Flags: []string{"-fopenmp", "-static-libgfortran"}}))
	target, one := tlvtest.Attach(process), threadOne(t, process)
	check(t, target, one, map[string]string{"M": wholes["grid::m"], "M(2,0)": "14"})
}

func TestDifferencesUseSubscripts(t *testing.T) {
	process := lab.Start(t, build(t, lab.Native, "-O0"))
	tids := process.Reports.TIDs()
	text := tlvtest.Text(t, tlvtest.Attach(process), fmt.Sprintf("thread %d,%d tls -diff grid::", tids[0], tids[1]))
	for _, want := range []string{"grid::cells(5)", "grid::around(0)", "grid::m(:,-1)(2)"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestScript(t *testing.T) {
	process := lab.Start(t, build(t, lab.Native, "-O0"))
	script := filepath.Join(t.TempDir(), "arrays.star")
	source := `def main():
    m, around = eval("m"), eval("around")
    print(m[2, -1] - m[1, -1], around[-2], list(around)[0], reversed(around)[0], len(around), eval("never"), eval("spot").z, eval("names")[1])
`
	if err := os.WriteFile(script, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, want := tlvtest.Text(t, tlvtest.Attach(process), "source "+script), "1 -2 -2 2 5 None 9 abc\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// On aarch64, no thread-local has a location in DWARF.
func TestInspectPairsEverySymbol(t *testing.T) {
	type variable struct{ Name, Type string }
	types := map[string]string{}
	for _, record := range tlvtest.JSON(t, []string{"inspect", build(t, lab.ARM64, "-O2").Path}) {
		v := tlvtest.Decode[variable](t, record)
		types[v.Name] = v.Type
	}
	for name := range wholes {
		if types[name] == "" {
			t.Errorf("%s has no type", name)
		}
	}
	for name, want := range map[string]string{
		"grid::m": "integer(kind=4) (2,-1:1)", "grid::field": "integer(kind=4), allocatable (:,:)",
		"grid::title": "character(len=8)", "state": "common /state/",
	} {
		if types[name] != want {
			t.Errorf("%s has the type %q, want %q", name, types[name], want)
		}
	}
}

// The code that computes bounds runs after the prologue, where a breakpoint on the procedure stops.
func TestBoundsAreNeverStale(t *testing.T) {
	const source = `subroutine go(x, any)
  integer :: x(0:,:), any(..)
  character(len=:), allocatable :: text
  integer :: automatic(size(x))
  automatic = 6
  text = 'abc'
  !$omp parallel num_threads(1)
  automatic(1) = x(0,1)
  !$omp end parallel
end subroutine
program caller
  interface
    subroutine go(x, any)
      integer :: x(0:,:), any(..)
    end subroutine
  end interface
  integer :: x(2,2) = 1
  call go(x, x)
end program
`
	program := lab.Build(t, lab.Spec{
		Text: map[string]string{"go.f90": source}, Flags: []string{"-fopenmp", "-gdwarf-4"}, LinkFlags: []string{"-static"},
	})
	var got []string
	for _, record := range tlvtest.JSON(t, []string{"exec", program.Path},
		"break go", "break go.f90:6", "break go.f90:8",
		"continue", "print automatic", "print text", "print any",
		"continue", "print automatic", "print text",
		"continue", "print x") { // the region has no x, and the caller's is another variable
		if record.Expr != "" {
			got = append(got, answer(record))
		}
	}
	if want := []string{"optimized-out", "optimized-out", "unsupported", "[6,6,6,6]", "null", "optimized-out"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWatchFollowsAllocatables(t *testing.T) {
	const source = `program watched
  integer, allocatable, save :: count, row(:)
  character(len=:), allocatable, save :: text
  !$omp threadprivate(count, row, text)
  count = 1
  row = [2]
  text = 'abc'
  count = 4
  text(2:2) = 'x'
end program
`
	program := lab.Build(t, lab.Spec{Text: map[string]string{"watched.f90": source}, Flags: []string{"-fopenmp"}, LinkFlags: []string{"-static"}})
	type stop struct {
		Stop     string
		Old, New json.RawMessage
	}
	var got []string
	for _, record := range tlvtest.JSON(t, []string{"exec", program.Path},
		"break watched.f90:8", "continue", "watch row", "watch count", "watch text", "continue", "continue") {
		if s := tlvtest.Decode[stop](t, record); s.Stop == "watchpoint" {
			got = append(got, fmt.Sprintf("%s to %s", s.Old, s.New))
		} else if record.Error.Code != "" {
			got = append(got, record.Error.Message)
		}
	}
	if len(got) != 3 || !strings.Contains(got[0], "watch an element") || got[1] != "1 to 4" || got[2] != `"abc" to "axc"` {
		t.Errorf("got %q", got)
	}
}
