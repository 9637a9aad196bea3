package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// growthRecord is a line of output from any of the growth cases.
type growthRecord struct {
	record
	Name, Stop string
	Initial    json.RawMessage
	Access     []string
	Threads    []int
}

func checkGrowthRecords(checkAll func([]growthRecord) error) check {
	return func(output string) error {
		var records []growthRecord
		for line := range strings.Lines(output) {
			var r growthRecord
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				return fmt.Errorf("%w in %q", err, line)
			}
			records = append(records, r)
		}
		return checkAll(records)
	}
}

// numbered requires, for each number from 1 to n, a record that has it in its name and as its value.
func numbered(n int, nameFormat string, nameAndValue func(growthRecord) (string, string)) check {
	return checkGrowthRecords(func(records []growthRecord) error {
		values := map[string]string{}
		for _, r := range records {
			name, value := nameAndValue(r)
			values[name] = value
		}
		for i := 1; i <= n; i++ {
			if name := fmt.Sprintf(nameFormat, i); values[name] != strconv.Itoa(i) {
				return fmt.Errorf("%s has the value %q", name, values[name])
			}
		}
		return nil
	})
}

func endsWith(isRight func(growthRecord) bool) check {
	return checkGrowthRecords(func(records []growthRecord) error {
		if len(records) == 0 || !isRight(records[len(records)-1]) {
			return fmt.Errorf("it did not stop where it should: %+v", records)
		}
		return nil
	})
}

// folded requires two stacks for n threads: that of the idle ones, and then the main one's.
func folded(n int) check {
	return checkGrowthRecords(func(records []growthRecord) error {
		var got []string
		for _, r := range records {
			for _, frame := range r.Frames {
				if frame.Function == "idle" || frame.Function == "main" {
					got = append(got, fmt.Sprintf("%d in %s", len(r.Threads), frame.Function))
				}
			}
		}
		if want := []string{fmt.Sprintf("%d in idle", n-1), "1 in main"}; len(records) != len(want) || !slices.Equal(got, want) {
			return fmt.Errorf("%d stacks, with %q and not %q", len(records), got, want)
		}
		return nil
	})
}
