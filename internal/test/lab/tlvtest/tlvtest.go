// Package tlvtest runs the built tlv in tests, as a user or a script would.
package tlvtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
)

// hang is how long one run may take on a loaded, emulated machine.
const hang = 3 * time.Minute

// Attach returns the arguments that attach to a fixture.
func Attach(p *lab.Process) []string { return []string{"attach", strconv.Itoa(p.PID)} }

// Core returns the arguments that open a core with its program.
func Core(program *lab.Program, core string) []string { return []string{"core", program.Path, core} }

// Command returns a run of tlv with a cache and a configuration folder of its own.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	tlv := lab.Tlv(t)
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, tlv, args...)
	home := t.TempDir()
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=",
		"XDG_CACHE_HOME="+filepath.Join(home, "cache"), "XDG_CONFIG_HOME="+filepath.Join(home, "config"))
	cmd.WaitDelay = time.Second // a program that tlv started may keep the pipes open
	return cmd
}

// Finish runs a Command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) lab.Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) && cmd.ProcessState == nil {
		t.Fatal(err)
	}
	result := lab.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	if result.Status < 0 || strings.Contains(result.Stderr, "\ngoroutine ") {
		t.Fatalf("%v crashed or hung:\n%s%s", cmd.Args, result.Stdout, result.Stderr)
	}
	return result
}

// Run runs commands on a target, which is given as tlv's arguments.
func Run(t testing.TB, target []string, commands ...string) lab.Result {
	t.Helper()
	var args []string
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return Finish(t, Command(t, append(args, target...)...))
}

// Text is like Run for commands that must succeed. It returns standard output.
func Text(t testing.TB, target []string, commands ...string) string {
	t.Helper()
	result := Run(t, target, commands...)
	if result.Status != 0 {
		t.Fatalf("%q ended with status %d:\n%s%s", commands, result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// JSON is like Run with --json. It returns the records, whether or not the commands succeed.
func JSON(t testing.TB, target []string, commands ...string) Records {
	t.Helper()
	result := Run(t, append([]string{"--json"}, target...), commands...)
	if result.Status == 2 {
		t.Fatalf("tlv could not start: %s", result.Stderr)
	}
	return Parse(t, result.Stdout)
}

// Record is one line of JSON, with the fields that most have.
type Record struct {
	Thread                    int
	Expr, Type, Address, Note string
	Value, Initial            json.RawMessage
	Error                     struct{ Code, Message string }
	// Line is the whole record.
	Line string `json:"-"`
}

// Records are in the order of output.
type Records []Record

// Parse reads JSON Lines.
func Parse(t testing.TB, output string) Records {
	t.Helper()
	var records Records
	for line := range strings.Lines(output) {
		record := Record{Line: strings.TrimSpace(line)}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("not a JSON record: %v\n%s", err, line)
		}
		records = append(records, record)
	}
	return records
}

// Decode reads a whole record into a type of the caller's.
func Decode[T any](t testing.TB, record Record) T {
	t.Helper()
	var decoded T
	if err := json.Unmarshal([]byte(record.Line), &decoded); err != nil {
		t.Fatalf("%v in %s", err, record.Line)
	}
	return decoded
}

// Find returns the first record for an expression in a thread, or in any if tid is 0.
func (rs Records) Find(t testing.TB, tid int, expr string) Record {
	t.Helper()
	for _, record := range rs {
		if record.Expr == expr && (tid == 0 || record.Thread == tid) {
			return record
		}
	}
	t.Fatalf("no record for %s in thread %d among\n%s", expr, tid, rs)
	return Record{}
}

func (rs Records) String() string {
	var text strings.Builder
	for _, record := range rs {
		text.WriteString(record.Line + "\n")
	}
	return text.String()
}

// PrintAll returns the commands that print every reported name in every thread.
func PrintAll(reports lab.Reports) []string {
	var commands []string
	for _, report := range reports {
		if command := "thread all print " + report.Name; !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// Match requires each report's address and value, which is JSON text, in the records.
func (rs Records) Match(t testing.TB, reports lab.Reports) {
	t.Helper()
	if len(reports) == 0 {
		t.Fatal("the fixture reported nothing")
	}
	for _, want := range reports {
		got := rs.Find(t, want.TID, want.Name)
		if address := fmt.Sprintf("%#x", want.Address); got.Address != address || string(got.Value) != want.Value {
			t.Errorf("the program has %s at %s, but tlv says %s", want.Value, address, got.Line)
		}
	}
}
