package view

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
)

func TestCutKeepsWhatDiffers(t *testing.T) {
	const long = "everything_that_this_shard_has_counted"
	for _, c := range []struct{ texts, want []string }{
		{[]string{long, "other"}, []string{"everything_that_this_sh…", "other"}},
		{[]string{long + ".reads", long + ".writes"}, []string{"everythi…s_counted.reads", "everythi…_counted.writes"}},
		{[]string{long + ".reads." + long, long + ".resets." + long}, []string{"everythi…reads.everythi…", "everythi…resets.everyth…"}},
		{[]string{long + " v"}, []string{"everything_that_this_… v"}},
		{[]string{long + " (not-constructed)"}, []string{"every… (not-constructed)"}},
	} {
		rows := [][]string{slices.Clone(c.texts)}
		if cutToFit(rows, []int{24, 24}); !slices.Equal(rows[0], c.want) {
			t.Errorf("got %q, want %q", rows[0], c.want)
		}
	}
}

func TestNumbersAreCutLast(t *testing.T) {
	widths := []int{20, 30}
	shrinkColumns(widths, numberWidths([][]string{{"18446744073709551615", "name"}}, 2), 32)
	if !slices.Equal(widths, []int{20, 10}) {
		t.Errorf("got %v", widths)
	}
}

func TestCutsFitAndStayDifferent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var rows, originals [][]string
		base, width := []rune(strings.Repeat("ab.é漢", 2+random.IntN(10))), 6+random.IntN(20)
		for range 12 {
			text := slices.Clone(base[:len(base)-random.IntN(3)])
			for range random.IntN(3) {
				text[random.IntN(4)*len(text)/4] = 'x'
			}
			rows, originals = append(rows, []string{string(text)}), append(originals, []string{string(text)})
		}
		cutToFit(rows, []int{width})
		for i := range rows {
			for j := range rows {
				if slices.Equal(rows[i], rows[j]) != slices.Equal(originals[i], originals[j]) || runewidth.StringWidth(rows[i][0]) > width {
					t.Fatalf("in %d columns, %q and %q become %q and %q", width, originals[i], originals[j], rows[i], rows[j])
				}
			}
		}
	}
}
