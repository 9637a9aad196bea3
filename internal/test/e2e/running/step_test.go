package running

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestStartAndPrint(t *testing.T) {
	text := tlvtest.Text(t, steps(t, lab.GCC, "-O0"), "start", "print a::v1", "disassemble", "step-instruction", "continue")
	for _, want := range []string{"in main at ", "// first\n", "\nkk {x: 1, y: 2, z: 3}\n", "\nmain:\n", "\n=> 0x", " <twice", "exited with status 3\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestPointerThatIsOptimizedOut(t *testing.T) {
	program := lab.Build(t, lab.Spec{Flags: []string{"-O2"}, Text: map[string]string{"implicit.c": `volatile int sink;
__attribute__((noinline)) void leaf(void) { sink = 1; }
int main(void) {
    const char *text = "hey";
    int local = 5, *pointer = &local;
    leaf();
    return __builtin_strlen(text) + *pointer;
}`}})
	s := run(t, []string{"exec", program.Path}, "break leaf;continue;frame 1 print pointer, text, *pointer")
	s.expect(t, oneSite, "breakpoint leaf", "error optimized-out", "error optimized-out", "*pointer=5")
}

func TestWhatOptimizedCodeLeavesOfLocals(t *testing.T) {
	program := lab.Build(t, lab.Spec{Sources: []string{"optimized.c"}, Flags: []string{"-O2"}})
	s := run(t, []string{"exec", program.Path}, "break probe;continue;frame 1 print quotient, ratio;continue;frame 1 print rows[1][2]")
	for i, want := range map[int]string{2: "quotient=-7", 5: "rows[1][2]=6"} {
		if got := s.records[i].brief(); got != want && got != "error optimized-out" {
			t.Errorf("got %s; want %s, or no value", got, want)
		}
	}
	if got := s.records[3].brief(); got != "ratio=2.5" {
		t.Errorf("the caller passed 2.5: %s", s.result.Stdout)
	}
	plain := lab.Build(t, lab.Spec{Sources: []string{"optimized.c"}, Flags: []string{"-O0"}})
	run(t, []string{"exec", plain.Path}, "break probe;continue;continue;frame 1 print rows[1][2]").
		expect(t, oneSite, "breakpoint probe", "breakpoint probe", "rows[1][2]=6")
}

func TestFunctionWithAColdPart(t *testing.T) {
	program := lab.Build(t, lab.Spec{Flags: []string{"-O2", "-freorder-blocks-and-partition"}, Text: map[string]string{"cold.cc": `
__attribute__((cold, noipa)) void rare() {}
__attribute__((noipa)) int work(int n) { if (n > 9) rare(), rare(); return n; }
int main(int n, char **) { return work(n); }`}})
	run(t, []string{"exec", program.Path}, "print &work == &'_Z4worki'").expect(t, "&work == &'_Z4worki'=true")
}

func TestStepping(t *testing.T) {
	at := func(comment string) int { return lineOf(t, "steps.cc", comment) }
	moves := []struct {
		command, function string
		line              int    // 0 if compilers differ
		also              string // part of the record
	}{
		{"start", "main", at("first"), ""},
		{"next", "main", at("call"), ""},
		{"step", "twice", at("twice"), ""},
		{"print n", "", 0, `"value":21`},
		{"stepout", "main", 0, `"returned":42`},
		{fmt.Sprint("break ", at("no lines")), "", 0, ""},
		{"continue", "main", at("no lines"), ""},
		{"step", "main", at("inline"), ""},
		{"step", "inlined", at("inlined"), ""},
		{"stepout", "main", at("loop"), ""},
		{"next", "main", at("library"), ""},
		{"step", "in_library", lineOf(t, "library.c", "in library"), ""},
		{fmt.Sprintf("break steps.cc:%d", at("recurse")), "", 0, ""},
		{"continue", "depth", at("recurse"), ""},
		{"clearall;next", "depth", at("recursed"), ""},
		{"print below", "", 0, `"value":2`},
		{"break twice(double)", "", 0, ""},
		{"continue", "twice", 0, ""},
		{"stepout", "main", 0, `"returned":2.5`},
		{"break escapes", "", 0, ""},
		{"continue", "escapes", at("throw"), ""},
		{"next", "escapes", 0, `"unwound":true`},
		{fmt.Sprint("break ", at("longjmp")), "", 0, ""},
		{"continue", "escapes", at("longjmp"), ""},
		{"next", "escapes", at("setjmp"), `"unwound":true`},
		{"restart", "", 0, ""},
		{"clearall;break inlined", "", 0, ""},
		{"continue", "inlined", at("inlined"), ""},
		{fmt.Sprint("clearall;break ", at("no code")), "", 0, ""},
		{"run", "main", at("inline"), ""},
		{"next", "main", at("loop"), ""},
		{"break same", "", 0, `same<char>`},
	}
	var commands []string
	for _, move := range moves {
		commands = append(commands, move.command)
	}
	for _, compiler := range []lab.Compiler{lab.GCC, lab.Clang} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(string(compiler)+level, func(t *testing.T) {
				s := run(t, steps(t, compiler, level), strings.Join(commands, ";"))
				lines := strings.Split(s.result.Stdout, "\n")
				if len(s.records) != len(moves) || s.result.Status != 0 {
					t.Fatalf("%s%s", s.result.Stdout, s.result.Stderr)
				}
				for i, move := range moves {
					if got := s.records[i]; got.Function != move.function || move.line != 0 && got.Line != move.line || !strings.Contains(lines[i], move.also) {
						t.Errorf("move %d, %+v, gave %s", i, move, lines[i])
					}
				}
			})
		}
	}
}

func TestSteppingLetsOtherThreadsRun(t *testing.T) {
	s := run(t, scene(t, "contend"), fmt.Sprintf("break threads.c:%d;continue;next 3;break quitter;next;next", lineOf(t, "threads.c", "contend")))
	s.expect(t, "breakpoint: 1 sites, 0 hits", "breakpoint contend", "step contend", "step contend", "step contend",
		"breakpoint: 1 sites, 0 hits", "breakpoint quitter", "thread-exited")
	if got, want := s.records[4].Line, lineOf(t, "threads.c", "contended"); got != want {
		t.Errorf("the steps ended at line %d, not %d", got, want)
	}
}

func TestSteppingStaysInItsThread(t *testing.T) {
	s := run(t, scene(t, "crowd"), "break hit if shard == 9;continue;clearall;stepout;step;print shard, round")
	s.expect(t, "breakpoint: 1 sites, 0 hits", "breakpoint hit", "step crowd_member", "step hit", "shard=9", "round=1")
}

func TestCoreDisassemblesButDoesNotRun(t *testing.T) {
	program := threads(t)
	s := run(t, tlvtest.Core(program, lab.Start(t, program, "serve").Core(t)), "continue;next;break hit;watch counter;restart;disassemble;disassemble hit")
	for _, r := range s.records[:5] {
		if r.Error.Code != "unsupported" || !strings.Contains(r.Error.Message, "core") {
			t.Errorf("got %+v", r)
		}
	}
	if last := s.records[len(s.records)-1]; !strings.HasPrefix(last.Instruction, "ret") || last.Line == 0 ||
		!slices.ContainsFunc(s.records, func(r record) bool { return r.Current }) {
		t.Errorf("no current instruction, or hit does not end in a return:\n%s", s.result.Stdout)
	}
}

// An attached process is stepped with few breakpoints, and so more often by single instructions.
func TestSteppingWhenAttached(t *testing.T) {
	p := lab.Start(t, threads(t), "serve")
	tlv := attach(t, p, "--no-stop", "-c", "break bump\nbreak hit if shard == 9 && round == 0\nsource testdata/attached.tlv")
	tlv.read(t, 3)
	p.Send(t, "")
	session{records: tlv.read(t, 6)}.expect(t, "breakpoint hit", "step crowd_member", "step hit", "shard=9", "round=1", "step crowd_member")
	if status := tlv.wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	p.AwaitReady(t)
	checkHealthy(t, p)
}
