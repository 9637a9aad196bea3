package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

const ellipsis = "…"

var (
	number = regexp.MustCompile(`^-?(0x[0-9a-f]+|[0-9.]+(e[-+]?\d+)?)$`)
	// qualifier is an ending that changes the meaning of a cell: a note, or the mark of a sorted column.
	qualifier = regexp.MustCompile(` (\([a-z]+(-[a-z]+)+\)|\(destroyed\)|[v^])$`)
)

// numberWidths returns the width of the widest number in each column.
func numberWidths(rows [][]string, columns int) []int {
	widths := make([]int, columns)
	for _, row := range rows {
		for i, text := range row {
			if len(text) > widths[i] && number.MatchString(text) {
				widths[i] = len(text)
			}
		}
	}
	return widths
}

// shrinkColumns narrows the widest columns until all fit in limit. Numbers are cut last, since part of one says little.
func shrinkColumns(widths, numbers []int, limit int) {
	total := columnGap * (len(widths) - 1)
	for i := range widths {
		widths[i] = min(widths[i], limit)
		total += widths[i]
	}
	floors := []func(column int) int{
		func(i int) int { return max(minColumn, numbers[i]) },
		func(i int) int { return max(minColumn/3, numbers[i]) },
		func(int) int { return minColumn / 3 },
	}
	for _, floor := range floors {
		for ; total > limit; total-- {
			widest := -1
			for i, width := range widths {
				if width > floor(i) && (widest < 0 || width > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				break
			}
			widths[widest]--
		}
	}
}

// cutToFit shortens the texts that are wider than their columns, such that different texts stay different.
func cutToFit(rows [][]string, widths []int) {
	sorted := slices.Concat(rows...)
	slices.Sort(sorted)
	sorted = slices.Compact(sorted)
	first := map[string]string{} // the text that each cut stands for
	numbers := map[string]int{}  // of the other texts that have such a cut
	for _, row := range rows {
		for i, text := range row {
			if runewidth.StringWidth(text) <= widths[i] {
				continue
			}
			short := cut(text, widths[i], sharedPrefix(sorted, text))
			first[short] = cmp.Or(first[short], text)
			if first[short] != text { // they differ in more places than there is room to show
				numbers[text] = cmp.Or(numbers[text], len(numbers)+2)
				mark := fmt.Sprintf("%s#%d", ellipsis, numbers[text])
				short = runewidth.Truncate(short, widths[i]-runewidth.StringWidth(mark), "") + mark
			}
			row[i] = short
		}
	}
}

// sharedPrefix returns how many bytes at the start of text it has in common with the most similar of the other texts.
func sharedPrefix(sorted []string, text string) int {
	at, _ := slices.BinarySearch(sorted, text)
	longest := 0
	for _, other := range sorted[max(at-1, 0):min(at+2, len(sorted))] {
		n := 0
		for other != text && n < min(len(text), len(other)) && text[n] == other[n] {
			n++
		}
		longest = max(longest, n)
	}
	for longest < len(text) && longest > 0 && !utf8.RuneStart(text[longest]) {
		longest--
	}
	return longest
}

// cut shortens text to a width. It keeps the start, the byte at the offset telling, and a qualifier.
func cut(text string, width, telling int) string {
	if ending := qualifier.FindString(text); ending != "" && width-len(ending) >= minColumn/3 {
		text = strings.TrimSuffix(text, ending)
		return cut(text, width-len(ending), min(telling, len(text))) + ending
	}
	plain := runewidth.Truncate(text, width, ellipsis)
	if plain == text || telling < len(plain)-len(ellipsis) {
		return plain
	}
	head := runewidth.Truncate(text, width/3, "") + ellipsis
	room := width - runewidth.StringWidth(head)
	if runewidth.StringWidth(text[telling:]) <= room {
		return head + lastColumns(text, room)
	}
	// Start with the word that differs, if it is short.
	word := text[len(strings.TrimRightFunc(text[:telling], isInWord)):telling]
	return head + runewidth.Truncate(lastColumns(word, room/3)+text[telling:], room, ellipsis)
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// lastColumns returns as much of the end of text as fits a width.
func lastColumns(text string, width int) string {
	return runewidth.TruncateLeft(text, runewidth.StringWidth(text)-width, "")
}
