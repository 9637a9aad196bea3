package main

import (
	"fmt"
	"strings"
	"time"
)

// goal is how many times better than gdb tlv must be, and in how much memory. Zero sets no bound.
type goal struct {
	ratio   float64
	underMB int64
}

func (g goal) String() string {
	var terms []string
	if g.ratio > 0 {
		terms = append(terms, fmt.Sprintf("%g×", g.ratio))
	}
	if g.underMB > 0 {
		terms = append(terms, fmt.Sprintf("under %d MB", g.underMB))
	}
	return strings.Join(terms, ", ")
}

func (s sample) String() string {
	var text string
	switch {
	case s == sample{}:
		return "not run"
	case s.time < time.Second:
		text = fmt.Sprintf("%.1f ms", s.time.Seconds()*1000)
	default:
		text = fmt.Sprintf("%.2f s", s.time.Seconds())
	}
	if s.peakMB > 0 {
		text += fmt.Sprintf(", %d MB", s.peakMB)
	}
	return text
}

func printRow(cells ...string) {
	for _, cell := range cells {
		fmt.Printf("| %-18s ", cell)
	}
	fmt.Println("|")
}

func printHeading(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	fmt.Println(strings.Repeat("|"+strings.Repeat("-", 20), len(columns)) + "|")
}

func printComparisonHeading(title string) {
	printHeading(title, "Question", "gdb", "tlv", "Ratio", "Must reach", "Result")
}

// compare prints one row. Without gdb, only too much memory gives a result.
func (b *bench) compare(label string, gdb, tlv sample, g goal) {
	ratio, result := "", ""
	fits := g.underMB == 0 || tlv.peakMB < g.underMB
	if gdb.time > 0 {
		times := float64(gdb.time) / float64(tlv.time)
		ratio, result = fmt.Sprintf("%.1f×", times), b.result(fits && times >= g.ratio)
	} else if !fits {
		result = b.result(false)
	}
	if g == (goal{}) {
		result = ""
	}
	printRow(label, gdb.String(), tlv.String(), ratio, g.String(), result)
}

// result returns the text of the Result column, and counts the goals that were missed.
func (b *bench) result(reached bool) string {
	if reached {
		return "reached"
	}
	b.missed++
	return "MISSED"
}
