package memory

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

type place struct {
	Address, Kind, Region, Function, Variable, Field, Register, Note, Value, Module string
	Thread, Offset                                                                  int
	Object                                                                          struct {
		Address, Type string
		Size          int64
		Live          *bool
	}
	Error struct{ Code string }
}

func (p place) state() string {
	if p.Object.Live == nil {
		return "unknown"
	}
	return map[bool]string{true: "live", false: "free"}[*p.Object.Live]
}

type arena struct {
	Allocator, Note     string
	Threads             []int
	Used, Free, Unknown int64
	Damage              []struct{ Address string }
	Sizes               []struct{ Size, Live, Free int64 }
}

type class struct {
	Type, Note, Address    string
	Count, Bytes, Embedded int
}

// answers holds the records of commands that ran in one tlv.
type answers map[string]tlvtest.Records

func ask(t *testing.T, target []string, commands ...string) answers {
	t.Helper()
	var lines []string
	for _, command := range commands {
		lines = append(lines, command, "print 'x'")
	}
	all := answers{}
	for _, record := range tlvtest.JSON(t, target, lines...) {
		if record.Expr == "'x'" {
			commands = commands[1:]
		} else {
			all[commands[0]] = append(all[commands[0]], record)
		}
	}
	return all
}

func decode[T any](t *testing.T, records tlvtest.Records) []T {
	t.Helper()
	list := make([]T, len(records))
	for i, record := range records {
		if record.Error.Code != "" {
			t.Fatal(record.Line)
		}
		list[i] = tlvtest.Decode[T](t, record)
	}
	return list
}

func (a answers) located(t *testing.T, address uint64) place {
	t.Helper()
	places := decode[place](t, a[locate(address)])
	equal(t, "records of "+locate(address), len(places), 1)
	return places[0]
}

func hex(address uint64) string    { return fmt.Sprintf("%#x", address) }
func locate(address uint64) string { return "locate " + hex(address) }

func locateAll(reports lab.Reports) (commands []string) {
	for _, report := range reports {
		if command := locate(report.Address); !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func byAddress(places []place) map[string]place {
	found := map[string]place{}
	for _, p := range places {
		found[p.Address] = p
	}
	return found
}

func countsOf(classes []class) map[string]int {
	counts := map[string]int{}
	for _, c := range classes {
		counts[c.Type+c.Note] = c.Count
	}
	return counts
}

func startWith(t *testing.T, program *lab.Program, environment string, args ...string) *lab.Process {
	t.Helper()
	cmd := exec.Command(program.Path, args...)
	cmd.Env = append(os.Environ(), environment)
	return lab.StartCommand(t, cmd)
}

func buildHeap(t *testing.T, spec lab.Spec) *lab.Program {
	t.Helper()
	spec.Sources = []string{"heap.cc"}
	return lab.Build(t, spec)
}
