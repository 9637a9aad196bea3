package seastar

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

var address = regexp.MustCompile(`0x[0-9a-f]{8,}`)

// pagePattern matches a page's output with any thread ids and widths of columns, and captures its addresses.
// "..." stands for any lines, or for part of one.
func pagePattern(output string) *regexp.Regexp {
	text := regexp.QuoteMeta(output)
	text = regexp.MustCompile(`(?m)^ *\\\.\\\.\\\.\n`).ReplaceAllLiteralString(text, `(?:.*\n)*?`)
	text = strings.ReplaceAll(text, `\.\.\.`, `.*`)
	text = regexp.MustCompile(`\b41\d\d\b`).ReplaceAllLiteralString(text, `\d+`)
	text = address.ReplaceAllLiteralString(text, `(0x[0-9a-f]+)`)
	return regexp.MustCompile("^" + regexp.MustCompile(` +`).ReplaceAllLiteralString(text, ` +`) + "$")
}

func TestOnCallPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(lab.Root(), "docs/on-call.md"))
	if err != nil {
		t.Fatal(err)
	}
	program := imitation(t, "current")
	target := tlvtest.Core(program, lab.Start(t, program).Core(t))
	var session string
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		session += block[1]
	}

	// A command may use an address that an earlier one has shown.
	actual := map[string]string{}
	steps := strings.Split(session, "(tlv) ")[1:]
	if len(steps) < 10 {
		t.Fatalf("the page has only %d commands", len(steps))
	}
	for _, step := range steps {
		command, want, _ := strings.Cut(step, "\n")
		command = address.ReplaceAllStringFunc(command, func(shown string) string { return actual[shown] })
		got := tlvtest.Text(t, target, "source seastar", command)
		match := pagePattern(want).FindStringSubmatch(got)
		if match == nil {
			t.Fatalf("%s gave:\n%sThe page has:\n%s", command, got, want)
		}
		for i, shown := range address.FindAllString(want, -1) {
			if earlier, seen := actual[shown]; seen && earlier != match[i+1] {
				t.Errorf("%s: the page's %s was %s, and is now %s", command, shown, earlier, match[i+1])
			}
			actual[shown] = match[i+1]
		}
	}
}
