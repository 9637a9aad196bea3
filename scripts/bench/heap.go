package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// heapTruth is what testdata/heap.cc says of itself.
type heapTruth struct {
	Start, End uint64 // of the heap
	Counts     map[string]int
	// Holders are the words of the heap that point from Low up to High. Only the first points to Low itself.
	Low, High uint64
	Holders   []uint64
}

func (b *bench) heapPart() error {
	program, core := filepath.Join(b.scratch, "heap"), filepath.Join(b.scratch, "heap.core")
	truth, err := b.dumpHeap(program, core)
	if err != nil {
		return err
	}
	printComparisonHeading(fmt.Sprintf("Scans of a core with ten million objects in a heap of %d MB: wall time and peak memory", (truth.End-truth.Start)/1e6))
	mustReach, heap := goal{30, 200}, fmt.Sprintf("%d, %d", truth.Start, truth.End)
	for _, q := range []struct {
		name, tlv, gdb string
		check          func(output string) error
		goal           goal
	}{
		{"objects", "objects", "python objects(" + heap + ")", truth.checkCounts, mustReach},
		{
			"find a range", fmt.Sprintf("find %d..%d", truth.Low, truth.High), fmt.Sprintf("python find(%s, %d, %d)", heap, truth.Low, truth.High),
			func(output string) error { return checkHolders(output, truth.Holders) }, mustReach,
		},
		{
			"find a value", fmt.Sprintf("find %d", truth.Low), fmt.Sprintf("find /g %d, %d, %d", truth.Start, truth.End-1, truth.Low),
			func(output string) error { return checkHolders(output, truth.Holders[:1]) }, goal{},
		},
	} {
		argv := []string{"gdb-multiarch", "-nx", "-batch", program, core, "-x", "scripts/bench/testdata/heap.py", "-ex", q.gdb}
		baseline, err := b.measureGdb(b.wallTime, argv, sample{})
		if err == nil && baseline.time > 0 {
			err = q.check(baseline.output)
		}
		if err != nil {
			return fmt.Errorf("gdb's %s: %w", q.name, err)
		}
		first, later, err := b.measureTlv(b.wallTime, []string{"core", program, core}, question{q.name, q.tlv, q.gdb, always(q.check)})
		if err != nil {
			return err
		}
		b.compare(q.name+", first run", baseline, first, q.goal)
		b.compare(q.name+", later", baseline, later, q.goal)
	}
	return nil
}

// dumpHeap builds and runs the fixture, and has gdb write its core.
func (b *bench) dumpHeap(program, core string) (truth heapTruth, err error) {
	compile := exec.CommandContext(b.ctx, "g++", "-g", "-O2", "-o", program, "scripts/bench/testdata/heap.cc")
	if output, err := compile.CombinedOutput(); err != nil {
		return truth, fmt.Errorf("g++: %w\n%s", err, output)
	}
	run, err := b.wallTime([]string{"gdb-multiarch", "-nx", "-batch", program, "-ex", "run", "-ex", "gcore " + core})
	if err != nil {
		return truth, err
	}
	_, report, _ := strings.Cut(run.output, "truth ")
	if err := json.NewDecoder(strings.NewReader(report)).Decode(&truth); err != nil {
		return truth, fmt.Errorf("the fixture's report: %w\n%s", err, run.output)
	}
	return truth, nil
}

// heapRecord is a line from tlv or from heap.py.
type heapRecord struct {
	Type, Address, Kind, Note string
	Count                     int
}

// heapRecords skips gdb's own remarks, and takes the bare addresses of its find as places in the heap.
func heapRecords(output string) (records []heapRecord) {
	for line := range strings.Lines(output) {
		var r heapRecord
		if strings.HasPrefix(line, "0x") {
			records = append(records, heapRecord{Address: strings.TrimSpace(line), Kind: "heap"})
		} else if json.Unmarshal([]byte(line), &r) == nil {
			records = append(records, r)
		}
	}
	return records
}

func (truth heapTruth) checkCounts(output string) error {
	counts := map[string]int{}
	for _, r := range heapRecords(output) {
		counts[r.Type+r.Note] += r.Count
	}
	if !maps.Equal(counts, truth.Counts) {
		return fmt.Errorf("the counts are %v, not %v", counts, truth.Counts)
	}
	return nil
}

// checkHolders looks only at the heap, since the fixture cannot know what is left in its stack and registers.
func checkHolders(output string, holders []uint64) error {
	var got, want []string
	for _, r := range heapRecords(output) {
		if r.Kind == "heap" {
			got = append(got, r.Address)
		}
	}
	for _, address := range slices.Sorted(slices.Values(holders)) {
		want = append(want, fmt.Sprintf("%#x", address))
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the matches in the heap are %v, not %v", got, want)
	}
	return nil
}
