package builtin

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/ui/command"
)

var update = flag.Bool("update", false, "rewrite the reference page")

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../../../docs/commands.md"
	reference := referencePage(New(nil, nil).Commands())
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
	reference := referencePage(in.Commands())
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

// referencePage returns the manual page of some commands, in Markdown.
func referencePage(commands []*command.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Made from the command table by `go test ./internal/ui/command/builtin -update`. -->\n\n" +
		"`help` shows the same text. A command marked † can follow `thread SELECTOR`.\n")
	for _, group := range command.Groups {
		members := slices.DeleteFunc(slices.Clone(commands), func(c *command.Command) bool { return c.Group != group })
		if len(members) == 0 {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n", group)
		for _, c := range members {
			mark := ""
			if c.PerThread {
				mark = " †"
			}
			fmt.Fprintf(&page, "\n### %s%s\n\n%s.", c.Name, mark, c.Summary)
			if len(c.Aliases) > 0 {
				fmt.Fprintf(&page, " Also `%s`.", strings.Join(c.Aliases, "`, `"))
			}
			// Help indents examples by two spaces, and Markdown by four.
			text := strings.TrimSpace("\x00\n\n  " + strings.ReplaceAll(c.Usage, "\n", "\n  ") + "\n\n" + c.Details)[1:]
			page.WriteString(strings.ReplaceAll(text, "\n  ", "\n    ") + "\n")
		}
	}
	return page.String()
}
