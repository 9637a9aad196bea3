package view

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Bytes is a size, which text shows in a fitting unit.
type Bytes uint64

func (b Bytes) String() string {
	size, units := float64(b), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	if b < 1024 {
		return fmt.Sprintf("%d B", uint64(b))
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

const barWidth = 16

// TableWithBars is like Table. On a terminal, each row gets a bar in proportion to its amount,
// before the last column.
func (p *Page) TableWithBars(header []string, rows [][]Cell, amounts []uint64) {
	if p.Columns() > 0 && len(rows) > 0 {
		last, most := len(header)-1, max(slices.Max(amounts), 1)
		header = slices.Insert(header, last, "")
		for i := range rows {
			rows[i] = slices.Insert(rows[i], last, Cell{Text: bar(float64(amounts[i]) / float64(most))})
		}
	}
	p.Table(header, rows)
}

func bar(share float64) string {
	eighths := int(math.Ceil(share * barWidth * 8))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
