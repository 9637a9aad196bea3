package async

import (
	"fmt"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestContexts(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"gcc-O0":   {},
		"clang-O2": {Compiler: lab.Clang, Flags: []string{"-O2"}},
		"musl":     {Libc: lab.Musl},
		"static-without-guard-symbol": {
			Flags: []string{"-O2", "-static"},
			After: [][]string{{"objcopy", "-N", "__pointer_chk_guard_local", "-N", "__pointer_chk_guard", "$OUT"}},
		},
	} {
		t.Run(name, func(t *testing.T) { checkContexts(t, spec) })
	}
}

func checkContexts(t *testing.T, spec lab.Spec) {
	t.Parallel()
	spec.Sources, spec.Extra = []string{"contexts.c"}, []string{"contexts.star"}
	program := lab.Build(t, spec)
	process := lab.Start(t, program)
	line := func(comment string) string { return lineWith(t, program, "contexts.c", comment) }
	guarded := []string{function("guarded"), line("setjmp"), function("outer"), function("main"), "!crash"}
	worker := process.Reports.All(t, "mine")[0].TID
	questions := []question{
		ask("stack -context live", guarded...),
		ask("stack -context &with_mask", guarded...),
		ask("stack -context untyped", guarded...),
		ask("stack -context live -full 2", `"expr":"mark"`, valueIs("42"), `"expr":"total"`, valueIs("77"), `"truncated":true`),
		ask("stack -context interrupted", function("crash"), line("fault"), function("guarded"), "!handler"),
		ask("context interrupted print reason", valueIs("13")),
		ask("context live frame 1 locals", valueIs("77")),
		ask("context live frame outer print total", valueIs("77")),
		ask(fmt.Sprintf("thread %d context live print mine + mark", worker), valueIs("44")),
		ask("context live regs", `"registers":`, `"optimized_out":`),
		ask("stack -context stale", code("unreadable"), "is stale", "brief", "!frames"),
		ask("stack -context empty", code("not-ready")),
		ask("stack -context garbage", code("unreadable"), "overwritten", "!frames"),
		ask("stack -context zeros", code("not-ready")),
		ask("stack -context (ucontext_t *)0", code("unreadable"), "null"),
		ask("stack -context &sink", code("syntax")),
		ask("context live", function("guarded")),
		ask("up", function("outer")),
		ask("print total + mine", valueIs("78")),
		ask("down", function("guarded")),
		ask("list", line("setjmp")),
		ask("frame 50", `"error"`, "the jmp_buf at"),
		ask(fmt.Sprint("thread ", process.PID)),
		ask("stack", function("handler")),
		ask("source "+program.File("contexts.star"), `"names":["guarded","outer","main"],"same":true`),
	}
	if spec.Libc != lab.Musl { // which has no getcontext
		questions = append(questions,
			ask("stack -full -context parked", function("yield"), line("swap"), valueIs("42"), function("fiber"), valueIs("21"), "!incomplete", "!guessed"),
			ask("context (&carved + 0) frame 1 print job", valueIs("22")),
			ask("context fiber_buffer print turn", valueIs("23")),
			ask("stack -context unstarted", function("fiber"), "!incomplete", "!guessed"),
			ask("stack -context old", code("unreadable"), "is stale"),
		)
	}
	check(t, tlvtest.Attach(process), questions)
	check(t, tlvtest.Core(program, process.Core(t)), questions)
}
