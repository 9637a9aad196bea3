// Package running tests breakpoints, watchpoints and stepping through the built tlv.
package running

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// record has the fields of every record that these tests read.
type record struct {
	Stop, Event, Kind, Function, Signal, Expr, Address, Instruction string
	Breakpoint, Thread, Owner, Line, Hits                           int
	Status                                                          *int
	Old, New, Returned, Value                                       json.RawMessage
	Pending, Unwound, Current                                       bool
	Suggestions                                                     []string
	Sites, Frames, Values                                           []record
	Error                                                           struct{ Code, Message string }
}

// brief summarizes a record, without the ids and addresses that differ between runs.
func (r record) brief() string {
	switch {
	case r.Stop == "exited" && r.Status != nil:
		return fmt.Sprint("exited ", *r.Status)
	case r.Stop == "exited":
		return "killed " + r.Signal
	case r.Stop == "watchpoint":
		return fmt.Sprintf("%s %s->%s in %s", r.Expr, r.Old, r.New, r.Function)
	case r.Stop == "thread-exited" || r.Stop == "interrupted":
		return r.Stop
	case r.Error.Code != "":
		return "error " + r.Error.Code
	case r.Stop != "" || r.Event != "":
		text := strings.TrimSpace(r.Stop + r.Event + " " + r.Function)
		for _, v := range r.Values {
			text += " " + v.brief()
		}
		return text
	case r.Pending:
		return "pending"
	case r.Kind != "":
		return fmt.Sprintf("%s: %d sites, %d hits", r.Kind, len(r.Sites), r.Hits)
	case r.Expr != "":
		return fmt.Sprintf("%s=%s", r.Expr, r.Value)
	}
	return "other"
}

type session struct {
	records []record
	result  lab.Result
}

// run runs commands, which are separated by semicolons.
func run(t *testing.T, target []string, commands string) session {
	t.Helper()
	s := session{result: tlvtest.Run(t, append([]string{"--json"}, target...), strings.Split(commands, ";")...)}
	for _, line := range tlvtest.Parse(t, s.result.Stdout) {
		s.records = append(s.records, tlvtest.Decode[record](t, line))
	}
	return s
}

func (s session) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, r := range s.records {
		got = append(got, r.brief())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q\n%s%s", got, want, s.result.Stdout, s.result.Stderr)
	}
}

func library(t *testing.T) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"library.c"}, Kind: lab.Library})
}

func threads(t *testing.T) *lab.Program {
	return lab.Build(t, lab.Spec{Sources: []string{"threads.c"}})
}

func scene(t *testing.T, args ...string) []string {
	return append([]string{"exec", threads(t).Path, "--"}, args...)
}

func steps(t *testing.T, compiler lab.Compiler, level string) []string {
	bare := lab.Build(t, lab.Spec{
		Name: "libbare.so", Kind: lab.Library, Flags: []string{"-g0"}, Text: map[string]string{"bare.c": "long without_lines(void) { return 4; }"},
	})
	return []string{"exec", lab.Build(t, lab.Spec{
		Sources: []string{"steps.cc"}, Compiler: compiler, Flags: []string{level}, Libraries: []*lab.Program{library(t), bare},
	}).Path}
}

// lineOf returns the number of the line that ends with a comment.
func lineOf(t *testing.T, file, comment string) int {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	before, _, found := strings.Cut(string(text), "// "+comment+"\n")
	if !found {
		t.Fatalf("no line of %s says %q: %v", file, comment, err)
	}
	return strings.Count(before, "\n") + 1
}
