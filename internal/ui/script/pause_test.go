package script

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/test/lab"
	commands "github.com/tlv/tlv/internal/ui/command/builtin"
	"github.com/tlv/tlv/internal/ui/view"
)

type countingPauser struct {
	backend.Pauser
	pauses int
}

func (p *countingPauser) Pause(ctx context.Context) error {
	p.pauses++
	return p.Pauser.Pause(ctx)
}

func TestOnlyReadingPauses(t *testing.T) {
	const source = `#include "report.h"
		__thread struct box { int id; } box;
		int main(void) { report_done(); }`
	process := lab.Start(t, lab.Build(t, lab.Spec{Name: "box", Text: map[string]string{"box.c": source}}))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("DEBUGINFOD_URLS", "")
	s, err := open.Options{}.Attach(process.PID)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	pauser := &countingPauser{Pauser: s.Target.Pauser}
	s.Target.Pauser = pauser
	in := commands.New(s, view.NewRecords(t.Output()))
	Install(in)

	for _, c := range []struct {
		script string
		pauses int
	}{
		{"def command_id(): emit(id = eval('box.id'))\nlabel('id', 'box.id')\nprinter('box', lambda v: v.id)\nemit(size = lookup_type('int').size)", 0},
		{"show('id')\nshow('id')", 1},
	} {
		path := filepath.Join(t.TempDir(), "s.star")
		if err := os.WriteFile(path, []byte(c.script), 0o600); err != nil {
			t.Fatal(err)
		}
		if outcome := in.Run(t.Context(), []string{"source " + path}, false); outcome.Err != nil || pauser.pauses != c.pauses || pauser.Paused() {
			t.Errorf("%s\n%+v after %d pauses, want %d", c.script, outcome, pauser.pauses, c.pauses)
		}
	}
}
