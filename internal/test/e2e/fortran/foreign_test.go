package fortran

import (
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestForeignTypesNeverStopAListing(t *testing.T) {
	program := lab.Build(t, lab.Spec{Sources: []string{"lengths.c", "foreign.s"}})
	target := tlvtest.Attach(lab.Start(t, program))
	listed, inspected := tlvtest.JSON(t, target, "tls"), tlvtest.JSON(t, []string{"inspect", program.Path}).String()
	for name, want := range map[string]string{
		"plain": "42", "ranged": "4", "from_one": "[1,2,3]", "strided": "[1,2]",
		"unknown": "unsupported", "packed": "unsupported", "cyclic": "unreadable", "dangling": "unreadable", "unbounded": "optimized-out",
	} {
		if got := answer(listed.Find(t, 0, name)); got != want {
			t.Errorf("tls has %s = %s, want %s", name, got, want)
		}
		if !strings.Contains(inspected, `"name":"`+name+`"`) {
			t.Errorf("inspect lacks %s:\n%s", name, inspected)
		}
	}
	check(t, target, "", map[string]string{"mixed.good": "6", "mixed.bad": "unreadable", "from_one[1]": "1", "from_one[0]": "failed"})
	check(t, target, frameOf(t, target, "thread all", "measure"), map[string]string{
		"named": "[0,1,2]", "table": "[[0,1,2],[0,1,2]]", "*first": "[0,1,2]", "sizeof(table)": "24",
	})
}

func TestLengthIsUnknownAtItsDeclaration(t *testing.T) {
	const source = "int main(int n, char **words) {\n  int row[n + 1];\n  row[0] = 0;\n  return row[0];\n}\n"
	program := lab.Build(t, lab.Spec{Text: map[string]string{"row.c": source}})
	records := tlvtest.JSON(t, []string{"exec", program.Path}, "break row.c:2", "continue", "print row", "next", "print len(row)")
	if early, later := answer(records.Find(t, 0, "row")), answer(records.Find(t, 0, "len(row)")); early != "optimized-out" || later != "2" {
		t.Errorf("row is %s on its declaration's line, and then has %s elements", early, later)
	}
}
