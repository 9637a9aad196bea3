package scripts

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func startState(t *testing.T) (*lab.Program, *lab.Process) {
	t.Helper()
	program := lab.Build(t, lab.Spec{Sources: []string{"state.cc"}})
	return program, lab.Start(t, program)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// An exchange is a command, and text that its one record must have. A comment stands for a
// further record of the command before it.
type exchange struct{ command, want string }

func converse(t *testing.T, target []string, exchanges []exchange) lab.Result {
	t.Helper()
	args := append(slices.Clone(target), "--json")
	for _, e := range exchanges {
		args = append(args, "-c", e.command)
	}
	result := tlvtest.Finish(t, tlvtest.Command(t, args...))
	records := tlvtest.Parse(t, result.Stdout)
	for _, e := range exchanges {
		if e.want == "" {
			continue
		}
		if len(records) == 0 {
			t.Fatalf("%s gave no record\n%s%s", e.command, result.Stdout, result.Stderr)
		}
		if !strings.Contains(records[0].Line, e.want) {
			t.Errorf("%s\n got %s\nwant %s", e.command, records[0].Line, e.want)
		}
		records = records[1:]
	}
	if len(records) > 0 {
		t.Errorf("records are left over:\n%s", records)
	}
	return result
}

func TestValuesLiveAndInACore(t *testing.T) {
	t.Parallel()
	program, process := startState(t)
	check := func(target []string) {
		result := tlvtest.Run(t, append(target, "--json", "-x", "testdata/values.star"))
		records := tlvtest.Parse(t, result.Stdout)
		if result.Status != 0 || len(records) != len(process.Reports) {
			t.Fatalf("status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
		}
		records.Match(t, process.Reports)
	}
	check(tlvtest.Attach(process))
	check(tlvtest.Core(program, process.Core(t)))
}

func TestPrintersAndCommands(t *testing.T) {
	t.Parallel()
	_, process := startState(t)
	result := converse(t, tlvtest.Attach(process), []exchange{
		{"source testdata/printers.star", ""},
		{"print pile", `"value":[5,6,7]`},
		{"print pile.size() + pile[2]", `"value":10`},
		{"print pile[3]", `"error"`},
		{"print -raw pile", `"value":{"items":[5,6,7,99],"used":3}`},
		{"print tag", `"value":"tag"`},
		{`print tag == "tag"`, `"value":true`},
		{"print names", `"value":{"1":"one","2":"two"}`},
		{"print names[2]", `"value":"two"`},
		{"print span", `"value":{"ends":[3,8],"length":5}`},
		{"print span.length", `"value":5`},
		{"print head->next->value", `"value":2`},
		{"print odd", `"value":{"unknown":4}`},
		{"print loop[0]", `printers.star:9: scripts and printers are nested more than`},
		{"print cached::cache", `printers.star:10: a printer can only read`},
		{"thread worker-2 hits 2", `{"name":"worker-2","hits":204}`},
		{"thread worker-1 one", `{"hits":101}`},
		{"thread all one", `"code":"ambiguous"`},
		{"hits 1 2", `usage: hits [SCALE]`},
		{"help hits", `Show the hits.\n\n  hits [SCALE]\n\nIt covers the chosen threads.`},
		{"echo a  b", `{"message":"a  b"}`},
		{"count", `frozen`},
		{"keys", `{"keys":[1,2],"items":[[1,"one"],[2,"two"]],"two":"two","three":false}`},
	})
	if !strings.Contains(result.Stderr, "the printer for strange does not know this layout") {
		t.Errorf("no warning about the unknown layout: %s", result.Stderr)
	}
}

func TestErrorsAndOutput(t *testing.T) {
	t.Parallel()
	_, process := startState(t)
	dir := t.TempDir()
	var exchanges []exchange
	for i, script := range []exchange{
		{"\ndef f():\n  eval('absent')\nf()", `"code":"no-symbol","message":"FILE:3: `},
		{"def f(): fail('x')\n\nf()", `FILE:1: fail: x\ncalled from FILE:3"`},
		{"\nx = (1 +\n", `"code":"syntax","message":"FILE:3:1: `},
		{"open('/etc/hostname')", `"code":"syntax","message":"FILE:1:1: undefined: open`},
		{"def f(): f()\nf()", `FILE:1: calls are nested more than`},
		{"load('NAME', 'x')", `loads itself`},
		{"show('source FILE')", `nested more than`},
		{"load('absent.star', 'x')", `"code":"missing-file","message":"FILE:1: `},
		{"x = list(range(1 << 60))", `FILE:1: a range has at most`},
		{"x = []\nx.append(x)\nemit(x = x)", `FILE:3: the data is nested`},
		{"emit(5)", `emit takes named arguments`},
		{"def command_print(): pass", `FILE:1: print is a built-in command`},
		{"print(deref(eval('wild')))", `"code":"unreadable","message":"FILE:1: `},
		{"emit(w = eval('wide'))", `0],"truncated":[{"path":".w","shown":100,"length":300}]}`},
		{"emit(n = list(range(200)))", `198,199]}`},
		{"emit(a = None, b = 0.25, c = '<\\n', d = 1 << 64)", `{"a":null,"b":0.25,"c":"<\n","d":18446744073709551616}`},
		{"emit(size = eval('cached::cache.size'))", `{"size":0}`},
		// The rehearsal must not write, even if the script tries to carry on.
		{"catch(assign, ref('hits'), eval('hits') + 1)\nemit(hits = eval('hits'))", `{"hits":101}`},
		{"catch(run, 'set hits += 1')\ncatch(eval, 'hits += 1')\nemit(hits = eval('hits'))", `{"hits":103}`},
	} {
		name := fmt.Sprintf("s%d.star", i)
		fill := strings.NewReplacer("FILE", filepath.Join(dir, name), "NAME", name).Replace
		exchanges = append(exchanges, exchange{"source " + write(t, dir, name, fill(script.command)), fill(script.want)})
	}
	withArguments := write(t, dir, "main.star", "def main(*args): emit(args = args)")
	exchanges = append(exchanges, exchange{"source " + withArguments + ` one "two words"`, `{"args":["one","two words"]}`})
	result := converse(t, tlvtest.Attach(process), exchanges)
	if result.Status != 1 || !strings.Contains(result.Stderr, "is not-constructed") {
		t.Errorf("status %d, and no warning of the note: %s", result.Status, result.Stderr)
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	program, process := startState(t)
	core := process.Core(t)
	const spin = "def spin(v = None):\n  print('spinning')\n  while True:\n    catch(len, [])\n"
	for name, rest := range map[string]string{"script": "catch(spin)", "printer": "printer('range', spin)\nshow('print span')"} {
		script := write(t, t.TempDir(), "spin.star", spin+rest)
		cmd := tlvtest.Command(t, append(tlvtest.Core(program, core), "-x", script)...)
		output, err := cmd.StdoutPipe()
		if cmd.Stderr = cmd.Stdout; err != nil || cmd.Start() != nil {
			t.Fatal("cannot start tlv", err)
		}
		var last string
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if last = lines.Text(); strings.Contains(last, "spinning") {
				if err := cmd.Process.Signal(os.Interrupt); err != nil {
					t.Fatal(err)
				}
			}
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(last, "interrupted") {
			t.Errorf("%s: ended with %v, after %q", name, err, last)
		}
	}
}
