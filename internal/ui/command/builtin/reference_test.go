package builtin

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/ui/command/general"
)

var update = flag.Bool("update", false, "rewrite the reference page")

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../../../docs/commands.md"
	reference := general.Reference(New(nil, nil).Commands())
	if *update {
		if err := os.WriteFile(path, []byte(reference), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != reference {
		t.Errorf("%s is out of date (%v); run go test ./internal/ui/command/builtin -update", path, err)
	}
}

func TestEveryNameFindsItsOwnCommand(t *testing.T) {
	in := New(nil, nil)
	reference := general.Reference(in.Commands())
	for _, c := range in.Commands() {
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			if in.Find(name) != c {
				t.Errorf("%s is taken by %s", name, in.Find(name).Name)
			}
		}
		if c.Usage == "" || c.Summary == "" || !strings.Contains(reference, "### "+c.Name) {
			t.Errorf("%s lacks a usage, a summary or a group", c.Name)
		}
	}
}
