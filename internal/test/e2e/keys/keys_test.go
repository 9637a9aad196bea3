package keys

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// inEveryForm checks a process, its small dump and its core.
func inEveryForm(t *testing.T, program *lab.Program, process *lab.Process, check func(t *testing.T, target []string)) {
	t.Helper()
	dump := filepath.Join(t.TempDir(), "small")
	t.Run("live", func(t *testing.T) { check(t, tlvtest.Attach(process)) })
	tlvtest.Text(t, tlvtest.Attach(process), "dump -tls "+dump)
	t.Run("small dump", func(t *testing.T) { check(t, tlvtest.Core(program, dump)) })
	core := process.Core(t)
	t.Run("core", func(t *testing.T) { check(t, tlvtest.Core(program, core)) })
}

// printAll returns one command that prints every reported expression in every thread.
func printAll(reports lab.Reports) string {
	names := map[string]bool{}
	for _, report := range reports {
		names[report.Name] = true
	}
	return "thread all print " + strings.Join(slices.Sorted(maps.Keys(names)), ", ")
}

func matchValues(t *testing.T, records tlvtest.Records, reports lab.Reports) {
	t.Helper()
	if len(reports) == 0 {
		t.Fatal("the fixture reported nothing")
	}
	for _, want := range reports {
		if got := records.Find(t, want.TID, want.Name); string(got.Value) != want.Value {
			t.Errorf("the program has %s, but tlv says %s", want.Value, got.Line)
		}
	}
}

func TestKeys(t *testing.T) {
	for name, spec := range map[string]lab.Spec{
		"glibc":                 {},
		"glibc static stripped": {Flags: []string{"-static", "-s"}},
		"musl":                  {Libc: lab.Musl},
		"musl static stripped":  {Libc: lab.Musl, Flags: []string{"-static", "-s"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Sources = []string{"keys.c"}
			program := lab.Build(t, spec)
			process := lab.Start(t, program)
			var want []string
			for _, r := range process.Reports {
				destructor := ""
				if r.Address != 0 && spec.Flags == nil {
					destructor = "free_context"
				} else if r.Address != 0 {
					destructor = fmt.Sprintf("%#x", r.Address)
				}
				if r.Value != `"0x0"` {
					want = append(want, fmt.Sprint(r.TID, r.Name, r.Value, destructor))
				}
			}
			slices.Sort(want)
			inEveryForm(t, program, process, func(t *testing.T, target []string) {
				records := tlvtest.JSON(t, target, printAll(process.Reports), "keys")
				matchValues(t, records, process.Reports)
				var got []string
				for _, record := range records[len(process.Reports):] {
					key := tlvtest.Decode[struct {
						Key        int
						Destructor string
					}](t, record)
					got = append(got, fmt.Sprint(record.Thread, fmt.Sprintf("pthread_getspecific(%d)", key.Key), string(record.Value), key.Destructor+record.Note))
				}
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("keys lists\n%q\nbut the program has\n%q", got, want)
				}
			})
		})
	}
}

func TestKeysInTotalsAndBadKeys(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"keys.c"}}))
	refusals := map[string]string{"1024": "unsupported", "-1": "failed", "1ul << 32": "failed", "1.5": "syntax", "": "syntax", "1, 2": "syntax", "nothing": "no-symbol"}
	commands := []string{"sum (long)pthread_getspecific(made[1])"}
	for argument := range refusals {
		commands = append(commands, "print pthread_getspecific("+argument+")")
	}
	records := tlvtest.JSON(t, tlvtest.Attach(process), commands...)
	if want := fmt.Sprint(0x10001 + 0x30001); string(records[0].Value) != want {
		t.Errorf("want the total %s, got %s", want, records[0].Line)
	}
	for argument, code := range refusals {
		if got := records.Find(t, 0, "pthread_getspecific("+argument+")"); got.Error.Code != code {
			t.Errorf("want %s, got %s", code, got.Line)
		}
	}
}
