package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// record is one line of tlv's JSON output.
type record struct {
	Thread                   int
	Expr, Module, Type, Note string
	Value                    json.RawMessage
	Error                    struct{ Code, Message string }
	Frames                   []struct {
		PC, Function string
		Inlined      bool
	}
}

func parseRecords(output string) ([]record, error) {
	var records []record
	for line := range strings.Lines(output) {
		var r record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%w in %q", err, line)
		}
		records = append(records, r)
	}
	if len(records) == 0 {
		return nil, errors.New("no answer")
	}
	return records, nil
}

// valuesOf returns the check that every thread has a value of a type.
func valuesOf(typeName string) func(output string, threads int) error {
	return func(output string, threads int) error {
		records, err := parseRecords(output)
		if err != nil {
			return err
		}
		for _, r := range records {
			if r.Value == nil || r.Type != typeName {
				return fmt.Errorf("thread %d has no %s, but %q %s", r.Thread, typeName, r.Type, r.Error.Message)
			}
		}
		if len(records) != threads {
			return fmt.Errorf("%d values for %d threads", len(records), threads)
		}
		return nil
	}
}

// checkLevel accepts the one value that rocksdb::perf_level has in an idle server.
func checkLevel(output string, _ int) error {
	if !strings.Contains(output, `"value":"kEnableCount"`) {
		return errors.New("rocksdb::perf_level is not kEnableCount")
	}
	return nil
}

func checkNoSymbol(output string, _ int) error {
	records, err := parseRecords(output)
	for _, r := range records {
		if r.Error.Code != "no-symbol" {
			return fmt.Errorf("thread %d has the code %q, not no-symbol", r.Thread, r.Error.Code)
		}
	}
	return err
}

// checkListing accepts two answers without a value: a library that the thread never used, and
// std::ostringstream, which only the debug information of libstdc++ defines.
func checkListing(output string, threads int) error {
	records, err := parseRecords(output)
	if err != nil {
		return err
	}
	for _, r := range records {
		undefined := r.Error.Code == "missing-file" && strings.HasPrefix(r.Error.Message, "std::basic_ostringstream<")
		if r.Error.Code != "" && r.Error.Code != "not-allocated" && !undefined {
			return fmt.Errorf("%s: %s", r.Expr, r.Error.Message)
		}
		if r.Module == "ceph-osd" && r.Note == "no-debug-info" {
			return fmt.Errorf("%s has no type", r.Expr)
		}
	}
	return checkLevel(output, threads)
}

func checkStackCount(output string, threads int) error {
	records, err := parseRecords(output)
	records = slices.DeleteFunc(records, func(r record) bool { return len(r.Frames) == 0 })
	if err == nil && len(records) != threads {
		return fmt.Errorf("%d stacks for %d threads", len(records), threads)
	}
	return err
}

func checkStacks(output string, want map[int][]uint64) error {
	records, err := parseRecords(output)
	if err != nil {
		return err
	}
	if len(records) != len(want) {
		return fmt.Errorf("%d stacks for %d threads", len(records), len(want))
	}
	for _, r := range records {
		var got []uint64
		outermost := ""
		for _, frame := range r.Frames {
			pc, err := strconv.ParseUint(frame.PC, 0, 64)
			if err != nil {
				return err
			}
			if !frame.Inlined {
				got, outermost = append(got, pc), frame.Function
			}
		}
		theirs := want[r.Thread]
		if outermost == "main" { // gdb was told to go on past it
			theirs = theirs[:min(len(theirs), len(got))]
		}
		if len(got) == 0 || !slices.Equal(got, theirs) {
			return fmt.Errorf("thread %d returns to %#x, but gdb says %#x", r.Thread, got, want[r.Thread])
		}
	}
	return nil
}

var backtraceLine = regexp.MustCompile(`(?m)^Thread .*?LWP (\d+)|^#\d+ +(0x[0-9a-f]+)`)

// parseBacktraces reads the addresses in gdb's `thread apply all bt`, by thread id.
func parseBacktraces(output string) map[int][]uint64 {
	stacks := map[int][]uint64{}
	var tid int
	for _, match := range backtraceLine.FindAllStringSubmatch(output, -1) {
		if match[1] != "" {
			tid, _ = strconv.Atoi(match[1])
		} else if pc, err := strconv.ParseUint(match[2], 0, 64); err == nil && tid != 0 {
			stacks[tid] = append(stacks[tid], pc)
		}
	}
	return stacks
}
