package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// contains requires each part in a text, or its absence if it starts with "!".
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			t.Errorf("want %s in\n%s", part, text)
		}
	}
}

func buildDie(t *testing.T, spec lab.Spec) *lab.Program {
	spec.Sources = []string{"die.cc"}
	return lab.Build(t, spec)
}

const (
	inStore  = `"function":"store"`
	inDie    = `"function":"die"`
	fire     = `"exception":{"type":"std::runtime_error","what":"disk on fire"}`
	uncaught = `"cause":"uncaught-exception"`
	aborted  = `"signal":"SIGABRT","sender"`
)

func TestKernelCores(t *testing.T) {
	t.Parallel()
	program := buildDie(t, lab.Spec{})
	for way, want := range map[string][]string{
		"fault":       {`"signal":"SIGSEGV","code":"SEGV_MAPERR"`, `"address":"0x10"`, inStore, `"frame_number":0`, "!sender", "!cause", "!exception", "!message"},
		"assert":      {aborted, `"self":true`, "Assertion `!is(\\\"assert\\\")' failed.\"", inDie, "!address", "!original"},
		"double-free": {aborted, `"message":"free(): double free detected in tcache 2"`, inDie},
		"fortify":     {aborted, `buffer overflow detected`, inDie},
		"overflow":    {`"cause":"stack-overflow"`, `"function":"recurse"`},
		"throw":       {aborted, uncaught, fire, `"function":"fail"`},
		"rethrow":     {uncaught, `"exception":{"type":"std::logic_error","what":"kept"}`, inDie},
		"handling":    {`"address":"0x20"`, fire + `,"state":"handled"`, "!cause"},
		"unwinding":   {`"address":"0x30"`, fire + `,"state":"thrown"`, "!cause"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			core := lab.Start(t, program).Crash(t, way)
			contains(t, tlvtest.JSON(t, tlvtest.Core(program, core), "crash").String(), want...)
		})
	}
}

// These are live, since gcore would stop at the first signal.
func TestSignalsRaisedByHandlers(t *testing.T) {
	t.Parallel()
	program := buildDie(t, lab.Spec{})
	const fault = `"original":{"signal":"SIGSEGV","code":"SEGV_MAPERR","reason":"address not mapped","address":"0x10"}`
	for way, want := range map[string][]string{
		"reraise":              {`"original":{"signal":"SIGSEGV","address":"0x10"}`, inStore},
		"reraise-now":          {`"signal":"SIGSEGV","address":"0x10"`, fault, inStore},
		"reraise-elsewhere":    {fault, inStore},
		"raise":                {`"signal":"SIGSEGV"`, `"self":true`, "!original", "!address"},
		"handler-aborts":       {`"signal":"SIGABRT"`, fault, inStore},
		"plain-handler-aborts": {`"signal":"SIGABRT"`, `"original":{}`, inStore, "!address"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			records := tlvtest.JSON(t, []string{"exec", program.Path, "--", way}, "continue", "crash")
			contains(t, records[len(records)-1].Line, want...)
		})
	}
}

func TestUncaughtInOtherBuilds(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]lab.Spec{
		"libc++":          libcxx(),
		"static":          {LinkFlags: []string{"-static"}},
		"static-stripped": {LinkFlags: []string{"-static", "-s"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := buildDie(t, spec)
			core := lab.Start(t, program).Crash(t, "throw")
			record := tlvtest.JSON(t, tlvtest.Core(program, core), "crash").String()
			contains(t, record, fire)
			if name != "static-stripped" {
				contains(t, record, uncaught, `"function":"fail"`)
			}
		})
	}
}

func TestSender(t *testing.T) {
	t.Parallel()
	program := buildDie(t, lab.Spec{})
	core := lab.Start(t, program).Core(t)
	text := tlvtest.Text(t, tlvtest.Core(program, core), "crash", "print $_siginfo._sifields._kill.si_pid")
	contains(t, text, fmt.Sprintf("got SIGABRT from process %d of user %d\n", os.Getpid(), os.Getuid()), fmt.Sprintf("%d\n", os.Getpid()), "!message")
}

func TestLiveProcessAndItsDump(t *testing.T) {
	t.Parallel()
	program, dump := buildDie(t, lab.Spec{}), filepath.Join(t.TempDir(), "dump")
	questions := []string{"crash", "print $_siginfo._sifields._sigfault.si_addr", "stack -args 2", "threads"}
	live := tlvtest.Text(t, []string{"exec", program.Path, "--", "fault"}, append([]string{"crash", "continue", "dump " + dump}, questions...)...)
	contains(t, live, "(no thread got a fatal signal)")
	target := tlvtest.Core(program, dump)
	for _, text := range []string{live, tlvtest.Text(t, target, questions...)} {
		contains(t, text, "(victim) got SIGSEGV at 0x10 (address not mapped)\n  in store at ", "die.cc:14 (frame 0)\n", "(void *) 0x10\n",
			" in store(where=0x10, what=7) at ", " in die() at ")
	}
	records := tlvtest.JSON(t, target, "thread all print $_siginfo.si_signo", "stack -args 1")
	if records[0].Error.Code != "not-allocated" || string(records[1].Value) != "11" {
		t.Errorf("only the second thread has a signal:\n%s", records)
	}
	contains(t, records[2].Line, `"args":[`, `"expr":"what"`, "!locals")
}

func TestGcore(t *testing.T) {
	t.Parallel()
	program, core := buildDie(t, lab.Spec{Arch: lab.HostArch()}), filepath.Join(t.TempDir(), "core")
	lab.Tool(t, "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory /dev/null",
		"-ex", "run", "-ex", "gcore "+core, "-ex", "kill", "--args", program.Path, "handling")
	output := lab.Tool(t, lab.GoBuild(t, "./cmd/tlv", lab.HostArch()), "core", program.Path, core, "--json", "-c", "crash")
	contains(t, output, `"signal":"SIGSEGV"`, `"address":"0x20"`, fire, inStore)
}

func TestRustPanic(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"panics.rs"}, Flags: []string{"-Cpanic=abort"}})
	for way, want := range map[string][]string{
		"literal":   {"called from panics::check at ", "message: assertion failed: n > 5\n"},
		"formatted": {"message: no room for 2\n"},
		"hook":      {"message: no room for 2\n"},
		"number":    {"!message"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			contains(t, tlvtest.Text(t, []string{"exec", program.Path, "--", way}, "continue", "crash"), append(want, "in a Rust panic")...)
		})
	}
}
