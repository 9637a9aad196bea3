package view

import (
	"strings"
	"testing"
)

func TestTableWithOneVeryWideCell(t *testing.T) {
	long := strings.Repeat("n", maxAligned+1)
	for columns, want := range map[int]string{
		0:  "NAME   VALUE\nshort  1\n" + long + "  2\n",
		25: "NAME                VALUE\nshort               1\n" + long[:17] + "…  2\n",
	} {
		var out strings.Builder
		page := NewPage(&out, &out)
		page.Width = func() int { return columns }
		page.Table([]string{"NAME", "VALUE"}, [][]Cell{Cells("short", "1"), Cells(long, "2")})
		if err := page.out.Flush(); err != nil || out.String() != want {
			t.Errorf("in %d columns: %v\n%s\nwant\n%s", columns, err, &out, want)
		}
	}
}

func TestIDRanges(t *testing.T) {
	if got := IDRanges([]int{1, 3, 4, 5, 9, 10}); got != "1,3-5,9-10" {
		t.Errorf("got %s", got)
	}
}
