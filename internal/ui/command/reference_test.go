package command

import (
	"flag"
	"os"
	"slices"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the reference page")

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../../docs/commands.md"
	if *update {
		if err := os.WriteFile(path, []byte(Reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != Reference() {
		t.Errorf("%s is out of date (%v); run go test ./internal/ui/command -update", path, err)
	}
}

func TestEveryNameFindsItsOwnCommand(t *testing.T) {
	in := New(nil, nil)
	for _, c := range in.Commands() {
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			if in.Find(name) != c {
				t.Errorf("%s is taken by %s", name, in.Find(name).Name)
			}
		}
		if c.Usage == "" || c.Summary == "" || !slices.Contains(groups, c.Group) {
			t.Errorf("%s lacks a usage, a summary or a group", c.Name)
		}
	}
	for topic, name := range infoTopics {
		if in.Find(name) == nil {
			t.Errorf("info %s leads to the unknown command %s", topic, name)
		}
	}
}

func TestIDRanges(t *testing.T) {
	if got := idRanges([]int{1, 3, 4, 5, 9, 10}); got != "1,3-5,9-10" {
		t.Errorf("got %s", got)
	}
}
