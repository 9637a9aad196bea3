package main

import (
	"fmt"
	"strings"
	"time"
)

// goal is how many times better than gdb tlv must be, and in how much memory, if that matters.
type goal struct {
	ratio   float64
	underMB int64
}

func (g goal) String() string {
	if g.underMB == 0 {
		return fmt.Sprintf("%g×", g.ratio)
	}
	return fmt.Sprintf("%g×, under %d MB", g.ratio, g.underMB)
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

// compare prints one row, and counts it if it misses its goal.
func (b *bench) compare(label string, gdb, tlv sample, g goal) {
	ratio, result := "", ""
	times := float64(gdb.time) / float64(tlv.time)
	if gdb.time > 0 {
		ratio, result = fmt.Sprintf("%.1f×", times), "reached"
	}
	if gdb.time > 0 && times < g.ratio || g.underMB > 0 && tlv.peakMB >= g.underMB {
		result = "MISSED"
		b.missed++
	}
	printRow(label, gdb.String(), tlv.String(), ratio, g.String(), result)
}
