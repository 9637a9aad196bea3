package builtin

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/ui/view"
)

const fuzzedProgram = `#include "report.h"
__thread struct pair { int x; long y[3]; } v = {1, {2}};
static void work(long n) { v.x = n; }
int main(void) { report_spawn("worker", work, 5); report_done(); }`

// bothViews shows each result as text and as JSON.
type bothViews struct{ text, json view.Output }

func (b bothViews) Show(result view.Result) {
	b.text.Show(result)
	b.json.Show(result)
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{
		"thread all where v.x > 1 print -sort=2 -fold %x v, v.y[1]", "label n = v.x", "thread 1-99999999,w* sum v.x", "x/3gx &v",
		"x -count 2 -size 4 -fmt oct &v", "tls -diff v", "tls -layout", "explain v.y[2]", "locate &v.y", "alias a print", "config max-depth 1",
		"vars v|w", "info ty pa.r", "info symbol &v", "info proc m", "thread 'a b',ns=1 frame main up 1 display/x $n as m", "print -pretty v", "ptype pa",
		"thread all where 0 whatis v", "thread all where 0 stack -fold", "frame 1 locals", "ptype/o v", "info r", "info t", "info s", "info l", "info a", "info b", "print\u00a0v.x\u00a0+\u00a01",
	} {
		f.Add(seed)
	}
	program := lab.Build(f, lab.Spec{Text: map[string]string{"fuzzed.c": fuzzedProgram}, Name: "fuzzed", Flags: []string{"-static"}})
	f.Setenv("TLV_CACHE_SIZE", "0")
	f.Setenv("DEBUGINFOD_URLS", "")
	s, err := open.Options{}.Core(program.Path, lab.Start(f, program).Core(f))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = s.Close() })
	initial := s.Clone()
	readsFiles := regexp.MustCompile(`source`)

	f.Fuzz(func(t *testing.T, line string) {
		if readsFiles.MatchString(line) {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var text, records bytes.Buffer
		s.State = initial.Clone()
		in := New(s, bothViews{view.NewPage(&text, &text), view.NewRecords(&records)})
		in.Run(ctx, []string{line, "thread all print v"}, false)
		in.Complete(line)
		if strings.HasPrefix(line, "info ") && strings.Contains(text.String(), "unknown command") {
			t.Errorf("info leads to an unknown command: %s", text.String())
		}
		if bytes.ContainsAny(text.Bytes(), "\x00\x1b\r") {
			t.Errorf("a control character got through: %q", text.String())
		}
		for decoder := json.NewDecoder(&records); ; {
			var record map[string]json.RawMessage
			if err := decoder.Decode(&record); err == io.EOF {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
	})
}
