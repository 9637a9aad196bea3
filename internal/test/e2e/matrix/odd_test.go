package matrix

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

// printListed requires that each name that tls lists prints the variable that was listed, and returns the list.
func printListed(t *testing.T, target []string) tlvtest.Records {
	listed := tlvtest.JSON(t, target, "tls")
	var commands []string
	for _, entry := range listed {
		commands = append(commands, "print "+entry.Expr)
	}
	printed := tlvtest.JSON(t, target, commands...)
	if len(printed) != len(listed) {
		t.Fatalf("%d names gave %d answers:\n%s", len(listed), len(printed), printed)
	}
	for i, got := range printed {
		if want := listed[i]; got.Address != want.Address || got.Error.Code != want.Error.Code || got.Type != want.Type {
			t.Errorf("tls lists %s\nbut print gives %s", want.Line, got.Line)
		}
	}
	return listed
}

// selectFrame returns the command that selects the innermost frame whose function's name has some text.
func selectFrame(t *testing.T, target []string, function string) string {
	stack := tlvtest.JSON(t, target, "stack")[0]
	frames := tlvtest.Decode[struct{ Frames []struct{ Function string } }](t, stack).Frames
	at := slices.IndexFunc(frames, func(f struct{ Function string }) bool { return strings.Contains(f.Function, function) })
	if at < 0 {
		t.Fatalf("no frame of %s: %s", function, stack.Line)
	}
	return fmt.Sprint("frame ", at)
}

func TestOddNames(t *testing.T) {
	t.Parallel()
	for _, b := range []build{
		{compiler: lab.GCC, flags: "-O0"}, {compiler: lab.GCC, flags: "-O0 -gdwarf-4 -fdebug-types-section -static"}, {compiler: lab.Clang, flags: "-O0"},
	} {
		t.Run(string(b.compiler)+b.flags, func(t *testing.T) {
			t.Parallel()
			process := lab.Start(t, lab.Build(t, b.spec("odd/names.cc", "odd/plain.c")))
			target := tlvtest.Attach(process)
			listed := printListed(t, target)
			for _, want := range process.Reports.All(t, "held") {
				if !slices.ContainsFunc(listed, func(got tlvtest.Record) bool { return agrees(got, want) }) {
					t.Errorf("tls does not list the variable that holds %s:\n%s", want.Value, listed)
				}
			}
			records := tlvtest.JSON(t, target, "print '[bound, also_bound]'.b", "print in_union")
			if string(records[0].Value) != "2" || string(records[1].Value) != "1.5" {
				t.Errorf("a structured binding or an anonymous union lacks its type:\n%s", records)
			}
			inBlock := tlvtest.JSON(t, target, selectFrame(t, target, "in_second_block"), "print twice")
			if got := inBlock[len(inBlock)-1]; string(got.Value) != "2" && (b.compiler != lab.Clang || got.Error.Code != "ambiguous") {
				t.Errorf("want the second block's static: %s", got.Line)
			}
			checkUnsized(t, target, process.Reports)
			checkTypesByFrame(t, target)
		})
	}
}

func checkUnsized(t *testing.T, target []string, reports lab.Reports) {
	for _, name := range []string{"bare_tls", "bare_data"} {
		want := reports.All(t, name)[0]
		records := tlvtest.JSON(t, target, "print "+name, fmt.Sprintf("locate %#x", want.Address+2))
		if !agrees(records[0], want) || !strings.Contains(records[1].Line, `"`+name+`"`) {
			t.Errorf("%s is %s at %#x, but tlv says\n%s", name, want.Value, want.Address, records)
		}
	}
	selectFrame(t, target, "bare_function")
}

func checkTypesByFrame(t *testing.T, target []string) {
	for function, size := range map[string]string{"in_c": "3", "in_namespace": "16", "with_local_type": "32", "main": "8"} {
		records := tlvtest.JSON(t, target, selectFrame(t, target, function), "print sizeof(struct node)")
		if got := records[len(records)-1]; string(got.Value) != size {
			t.Errorf("in %s, a node has %s bytes: %s", function, size, got.Line)
		}
	}
}
