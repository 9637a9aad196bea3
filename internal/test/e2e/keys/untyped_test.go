package keys

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestUntypedValues(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"untyped.c"}, Flags: []string{"-g0"}})
	process := lab.Start(t, program)
	word := func(name string) string { return fmt.Sprintf("%#x", process.Reports.Find(t, process.PID, name).Int(t)) }
	var commands []string
	var want string
	for _, c := range [][2]string{
		{"print name", word("name") + ` "worker"`},
		{"print owner", word("owner") + " <config>"},
		{"print heap", word("heap")},
		{"print count", "123456"},
		{"print *&count", "123456"},
		{"print brief", word("brief")},
		{"p/s brief", word("brief") + ` "a"`},
		{"p/s state", word("state") + ` "idle\x1b[2J"`},
	} {
		commands, want = append(commands, c[0]), want+c[1]+" (no-debug-info)\n"
	}
	inEveryForm(t, program, process, func(t *testing.T, target []string) {
		if got := tlvtest.Text(t, target, commands...); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestUntypedValuesInJSON(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"untyped.c"}, Flags: []string{"-g0"}}))
	methods := []string{"blob.size()", "len(blob)", "blob.empty()", "blob.front()", "blob.back()", "(&blob)->size()"}
	records := tlvtest.JSON(t, tlvtest.Attach(process), printAll(process.Reports), "print sizeof blob, "+strings.Join(methods, ", "))
	records.Match(t, process.Reports)
	for _, method := range methods {
		if got := records.Find(t, 0, method); got.Error.Code != "unsupported" {
			t.Errorf("want a refusal, got %s", got.Line)
		}
	}
	if got := records.Find(t, 0, "sizeof blob"); string(got.Value) != "24" {
		t.Errorf("want 24, got %s", got.Line)
	}
}

func TestUntypedValuesInScripts(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"untyped.c"}, Flags: []string{"-g0"}}))
	script := filepath.Join(t.TempDir(), "blob.star")
	source := `blob = eval("blob")
print(catch(lambda: len(blob))[1].code, len(list(blob)), len(blob[2:5]))`
	if err := os.WriteFile(script, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, want := tlvtest.Text(t, tlvtest.Attach(process), "source "+script), "unsupported 24 3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBlockWithoutNames(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"nameless.c"}, Flags: []string{"-s"}}))
	want := fmt.Sprintf("nameless has 1000 bytes of thread-locals without names, at %#x", process.Reports[0].Address)
	if got := tlvtest.Text(t, tlvtest.Attach(process), "tls"); !strings.Contains(got, want) || strings.Count(got, "without names") != 1 {
		t.Errorf("want only %q in\n%s", want, got)
	}
	if got := tlvtest.Run(t, append(tlvtest.Attach(process), "--json"), "tls"); !strings.Contains(got.Stderr, want) {
		t.Errorf("want the warning %q, got %q", want, got.Stderr)
	}
}
