package async

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// A question is a command, and what the JSON records of its answer must contain, in order.
// A part that starts with "!" must be absent.
type question struct {
	command string
	parts   []string
}

func ask(command string, parts ...string) question { return question{command, parts} }

// check asks all questions in one run.
func check(t *testing.T, target []string, questions []question) {
	t.Helper()
	const separator = "print 987654321"
	var commands []string
	for _, q := range questions {
		commands = append(commands, q.command, separator)
	}
	answers := []string{""}
	for _, record := range tlvtest.JSON(t, target, commands...) {
		if "print "+record.Expr == separator {
			answers = append(answers, "")
		} else {
			answers[len(answers)-1] += record.Line + "\n"
		}
	}
	if len(answers) != len(questions)+1 {
		t.Fatalf("%d questions got the answers %q", len(questions), answers)
	}
	for i, q := range questions {
		rest := answers[i]
		for _, part := range q.parts {
			unwanted, negated := strings.CutPrefix(part, "!")
			_, after, found := strings.Cut(rest, part)
			if negated && strings.Contains(answers[i], unwanted) || !negated && !found {
				t.Errorf("%s: want %s in\n%s", q.command, part, answers[i])
				break
			}
			if found {
				rest = after
			}
		}
	}
}

// lineWith returns the JSON field for the line of a fixture that has a comment.
func lineWith(t *testing.T, program *lab.Program, file, comment string) string {
	t.Helper()
	text, err := os.ReadFile(program.File(file))
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		return strings.HasSuffix(line, "// "+comment) || strings.Contains(line, "/* "+comment+" */")
	})
	if i < 0 {
		t.Fatalf("%s has no comment %q", file, comment)
	}
	return fmt.Sprintf(`"line":%d,`, i+1)
}

func function(name string) string { return `"function":"` + name }

func code(name string) string { return `"code":"` + name + `"` }

func valueIs(text string) string { return `"value":` + text }
