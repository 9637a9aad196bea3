// Package stacks tests stacks, frames and locals through the built tlv.
package stacks

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

type frame struct {
	PC, Function, File, Module string
	Line                       int
	Inlined, Signal, Guessed   bool
	Args, Locals               []tlvtest.Record
}

type backtrace struct {
	Thread     int
	Threads    []int
	Frames     []frame
	Truncated  bool
	Incomplete struct{ Code string }
}

// index returns the number of the innermost frame of a function.
func (b backtrace) index(t *testing.T, function string) int {
	t.Helper()
	i := slices.IndexFunc(b.Frames, func(f frame) bool { return f.Function == function })
	if i < 0 {
		t.Fatalf("no frame of %s in %+v", function, b)
	}
	return i
}

// A subject is a fixture as tlv opens it, with every thread's stack.
type subject struct {
	target  []string
	reports lab.Reports
	stacks  map[int]backtrace
}

func examine(t *testing.T, target []string, reports lab.Reports) subject {
	s := subject{target, reports, map[int]backtrace{}}
	for _, record := range tlvtest.JSON(t, target, "thread all stack") {
		s.stacks[record.Thread] = tlvtest.Decode[backtrace](t, record)
	}
	return s
}

// stackOf returns the stack of the thread that made a report.
func (s subject) stackOf(report string) backtrace { return s.stacks[s.reports.Named(report)[0].TID] }

// in returns a command for the innermost frame of a function in a stack.
func in(t *testing.T, b backtrace, function, command string) string {
	t.Helper()
	return fmt.Sprintf("thread %d frame %d %s", b.Thread, b.index(t, function), command)
}

func framesSpec(compiler lab.Compiler, flags ...string) lab.Spec {
	return lab.Spec{Sources: []string{"frames.c", "other.c"}, Compiler: compiler, Flags: append(flags, "-fstack-clash-protection")}
}

var noTables = []string{"-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"}

func TestBuilds(t *testing.T) {
	protection := map[lab.Arch]string{lab.AMD64: "-fcf-protection", lab.ARM64: "-mbranch-protection=standard"}[lab.Native]
	for name, spec := range map[string]lab.Spec{
		"gcc -O0":           framesSpec(lab.GCC),
		"gcc -O2 protected": framesSpec(lab.GCC, "-O2", protection),
		"clang -O0":         framesSpec(lab.Clang),
		"clang -O2":         framesSpec(lab.Clang, "-O2"),
		"debug_frame v4":    framesSpec(lab.GCC, append([]string{"-gdwarf-4"}, noTables...)...),
	} {
		t.Run(name, func(t *testing.T) {
			program := lab.Build(t, spec)
			process := lab.Start(t, program)
			check := func(t *testing.T, target []string) {
				s := examine(t, target, process.Reports)
				checkReportedFrames(t, s)
				checkOddStacks(t, s)
				checkLocals(t, s, spec)
			}
			t.Run("live", func(t *testing.T) { check(t, tlvtest.Attach(process)) })
			t.Run("core", func(t *testing.T) { check(t, tlvtest.Core(program, process.Core(t))) })
		})
	}
}

func checkReportedFrames(t *testing.T, s subject) {
	for _, report := range s.reports {
		function, ok := strings.CutPrefix(report.Name, "frame ")
		if !ok {
			continue
		}
		stack := s.stacks[report.TID]
		i := stack.index(t, function)
		got, inlined := stack.Frames[i], report.Address == 0
		// arm64's vDSO may come without call-frame information.
		needlessGuess := got.Guessed && (function != "signaled" || lab.Native != lab.ARM64)
		inFixture := slices.Contains([]string{"frames.c", "scopes.cpp", "vectors.c", "tagged.cpp"}, path.Base(got.File))
		if got.Line != int(report.Int(t)) || got.Inlined != inlined || needlessGuess || !inFixture {
			t.Errorf("%s is at line %s, but its frame is %+v", function, report.Value, got)
		}
		want := fmt.Sprintf("%#x", report.Address)
		if inlined {
			want = got.PC
		}
		if stack.Frames[i+1].PC != want || stack.Incomplete.Code != "" {
			t.Errorf("%s returns to %s, but the stack is %+v", function, want, stack)
		}
	}
}

func checkOddStacks(t *testing.T, s subject) {
	signaled := s.stackOf("frame handler")
	if after := signaled.Frames[signaled.index(t, "handler")+1:]; !after[0].Signal || after[1].Module != "linux-vdso.so.1" {
		t.Errorf("want a signal frame and the vDSO after the handler: %+v", after)
	}
	if deep := s.stackOf("thread deep"); !deep.Truncated || len(deep.Frames) != 256 {
		t.Errorf("a deep stack has %d frames, and truncated is %v", len(deep.Frames), deep.Truncated)
	}
	smashed := s.stackOf("thread smashed")
	if after := smashed.Frames[smashed.index(t, "smashed")+1:]; smashed.Incomplete.Code != "unreadable" || len(after) != 1 || after[0].Function != "" {
		t.Errorf("a smashed stack must end with one nameless frame and a reason: %+v", smashed)
	}
}

// An expectation is a command and its answers, each as "expr=value", "expr!code", or
// "expr?value" if the compiler may have dropped the value.
type expectation struct{ command, want string }

func answerOf(r tlvtest.Record) string {
	if r.Error.Code != "" {
		return r.Expr + "!" + r.Error.Code
	}
	return r.Expr + "=" + string(r.Value)
}

func matches(answer, want string) bool {
	if expr, value, optional := strings.Cut(want, "?"); optional {
		return answer == expr+"="+value || answer == expr+"!optimized-out"
	}
	return answer == want
}

func expect(t *testing.T, target []string, expectations []expectation) {
	t.Helper()
	var commands []string
	for _, e := range expectations {
		commands = append(commands, e.command, "config max-depth")
	}
	records := tlvtest.JSON(t, target, commands...)
	for _, e := range expectations {
		var answers []string
		for ; !strings.Contains(records[0].Line, `"setting"`); records = records[1:] {
			answers = append(answers, answerOf(records[0]))
		}
		if records = records[1:]; !slices.EqualFunc(answers, strings.Fields(e.want), matches) {
			t.Errorf("%s\n got %s\nwant %s", e.command, strings.Join(answers, " "), e.want)
		}
	}
}

func checkLocals(t *testing.T, s subject, spec lab.Spec) {
	plain, passes, jumps := s.stackOf("frame plain"), s.stackOf("thread passes"), s.stackOf("thread jumps")
	elsewhere, deep := s.stackOf("thread elsewhere"), s.stackOf("thread deep")
	unlessOptimized := func(value string) string {
		if slices.Contains(spec.Flags, "-O2") {
			return "!optimized-out"
		}
		return "=" + value
	}
	// clang keeps less than gcc, and how much depends on the architecture.
	unlessClangOptimized := func(value string) string {
		if spec.Compiler == lab.Clang && slices.Contains(spec.Flags, "-O2") {
			return "?" + value
		}
		return "=" + value
	}
	expect(t, s.target, []expectation{
		{in(t, plain, "leaf", "args"), "hits=128"},
		{in(t, plain, "leaf", "locals"), "calls=129 total=130"},
		{in(t, plain, "leaf", "print hits, ::hits, calls, total"), "hits=128 ::hits=500 calls=129 total=130"},
		{in(t, plain, "leaf", "explain hits"), "!unsupported"},
		{in(t, plain, "inner", "args ^(from|to)$"), "from=7 to=100"},
		{in(t, plain, "inner", "print sum, *through, n"), "sum=128 *through" + unlessClangOptimized("21") + " n!no-symbol"},
		{in(t, plain, "blocks", "locals shade"), "shade" + unlessClangOptimized("8") + " shade=9"},
		{in(t, plain, "blocks", "print shade, answer, halves.second, hits, twin"), "shade=9 answer=42 halves.second=77 hits=500 twin=1"},
		{in(t, plain, "blocks", "print halves.first"), "halves.first" + unlessClangOptimized("35")},
		{in(t, plain, "blocks", "print dropped"), "dropped" + unlessOptimized("7")},
		{in(t, plain, "sized", "print grid, grid[1][2]"), "grid" + unlessClangOptimized("[[0,1,2],[3,4,5]]") + " grid[1][2]" + unlessClangOptimized("5")},
		{in(t, passes, "forgetful", "args"), "passed" + unlessClangOptimized("1234")},
		// The call that is left in the stack passed 1234, to another function.
		{in(t, jumps, "forgetful", "args"), "passed" + unlessOptimized("1235")},
		{in(t, s.stackOf("thread early"), "overflows", "args"), "unstored?5"},
		{in(t, elsewhere, "in_other_unit", "print twin"), "twin=2"},
		{fmt.Sprintf("thread %d print twin, depth", plain.Thread), "twin!ambiguous depth=-1"},
		{fmt.Sprintf("thread %d frame %d print depth", deep.Thread, deep.index(t, "recurse")+280), "depth=280"},
		// In a table of threads, the thread-local wins over leaf's parameter.
		{fmt.Sprintf("thread %d,%d frame %d print -sort hits", plain.Thread, deep.Thread, plain.index(t, "leaf")), "hits=0 hits=500"},
	})
}

func TestFramePointersAreMarked(t *testing.T) {
	process := lab.Start(t, lab.Build(t, framesSpec(lab.Clang, append([]string{"-g0", "-fno-omit-frame-pointer"}, noTables...)...)))
	s := examine(t, tlvtest.Attach(process), process.Reports)
	plain := s.stackOf("frame plain")
	for _, function := range []string{"leaf", "blocks", "sized"} {
		want := fmt.Sprintf("%#x", s.reports.Find(t, plain.Thread, "frame "+function).Address)
		if caller := plain.Frames[plain.index(t, function)+1]; caller.PC != want || !caller.Guessed {
			t.Errorf("%s returns to %s, which is a guess; got %+v", function, want, caller)
		}
	}
	expect(t, s.target, []expectation{
		{in(t, plain, "leaf", "locals"), "!missing-file"},
		{in(t, plain, "leaf", "print hits"), "hits=500"},
	})
}

func TestClassesAndNamespaces(t *testing.T) {
	for _, spec := range []lab.Spec{{Flags: []string{"-O2"}}, {Compiler: lab.Clang}} {
		spec.Sources = []string{"scopes.cpp"}
		process := lab.Start(t, lab.Build(t, spec))
		s := examine(t, tlvtest.Attach(process), process.Reports)
		checkReportedFrames(t, s)
		shard := s.stackOf("frame ns::Shard::run")
		expect(t, s.target, []expectation{
			{in(t, shard, "ns::Shard::run", "print id, inherited, used, level, limit"), "id=30 inherited=20 used=40 level=10 limit=50"},
			{in(t, shard, "ns::Shard::run", "print ::id, ::used, ::level, this->id"), "::id=2 ::used=3 ::level=1 this->id=30"},
			{in(t, shard, "ns::start<long>::operator()", "print captured, shard.id"), "captured=51 shard.id=30"},
			{in(t, shard, "ns::start<long>", "print id, level"), "id=2 level=10"},
		})
	}
}
