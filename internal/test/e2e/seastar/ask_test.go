package seastar

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// A question is a command, and a pattern of JSON for each of its records.
//
// An object in a pattern need not list all fields, and null stands for one that is absent.
// A string that starts with ~ may be a part of the text. In a list, and among
// the records, "..." stands for any number of elements.
type question struct {
	command string
	records []string
}

func q(command string, records ...string) question { return question{command, records} }

// value asks for an expression.
func value(expr, want string) question { return q("print "+expr, `{"value":`+want+`}`) }

// refused asks for an error.
func refused(command, message string) question {
	return q(command, fmt.Sprintf(`{"error":{"message":%q}}`, "~"+message))
}

// ask puts all questions to one run of tlv, and returns its warnings.
func ask(t *testing.T, target []string, questions ...question) string {
	t.Helper()
	const separator = `"between answers"`
	commands := []string{"source seastar"}
	for _, each := range questions {
		commands = append(commands, each.command, "print "+separator)
	}
	result := tlvtest.Run(t, append(slices.Clone(target), "--json"), commands...)
	records := tlvtest.Parse(t, result.Stdout)
	for _, each := range questions {
		end := slices.IndexFunc(records, func(r tlvtest.Record) bool { return string(r.Value) == separator })
		if end < 0 {
			t.Fatalf("%s has no answer:\n%s%s", each.command, records, result.Stderr)
		}
		var got []string
		for _, record := range records[:end] {
			got = append(got, record.Line)
		}
		if !matches(decode(t, got), decode(t, each.records)) {
			t.Errorf("%s\n got %s\nwant %s", each.command, strings.Join(got, "\n     "), strings.Join(each.records, "\n     "))
		}
		records = records[end+1:]
	}
	return result.Stderr
}

const more = `"..."`

func decode(t *testing.T, lines []string) (list any) {
	t.Helper()
	if err := json.Unmarshal([]byte("["+strings.Join(lines, ",")+"]"), &list); err != nil {
		t.Fatalf("%v in %s", err, lines)
	}
	return list
}

func matches(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name, field := range want {
			ok = ok && matches(object[name], field)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && listMatches(list, want)
	case string:
		text, ok := got.(string)
		if part, partial := strings.CutPrefix(want, "~"); partial {
			return ok && strings.Contains(text, part)
		}
		return ok && text == want
	default:
		return got == want
	}
}

func listMatches(got, want []any) bool {
	switch {
	case len(want) == 0:
		return len(got) == 0
	case want[0] == "...":
		return listMatches(got, want[1:]) || len(got) > 0 && listMatches(got[1:], want)
	default:
		return len(got) > 0 && matches(got[0], want[0]) && listMatches(got[1:], want[1:])
	}
}
