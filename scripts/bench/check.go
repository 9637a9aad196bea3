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
	Thread                            int
	Expr, Module, Type, Address, Note string
	Value                             json.RawMessage
	Error                             struct{ Code, Message string }
	Frames                            []struct {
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

func (r record) answer() answer { return answer{r.Address, r.Type, string(r.Value)} }

// A check returns an error if the output of one run of tlv is wrong.
type check func(output string) error

// A checker is called just before a run, and returns the check of that run.
type checker func() (check, error)

func always(c check) checker { return func() (check, error) { return c, nil } }

// values requires a variable's address, type and value in a number of threads. A live server
// can change a value at any time, so tlv must agree with the memory before its run or after it.
func (o *oracle) values(v variable, threads int) checker {
	return func() (check, error) {
		before, err := o.read(v)
		return func(output string) error {
			after, err := o.read(v)
			if err != nil {
				return err
			}
			return checkEachThread(output, threads, func(r record) error {
				if want, ok := after[r.Thread]; !ok || r.answer() != want && r.answer() != before[r.Thread] {
					return fmt.Errorf("got %v %s, want %v", r.answer(), r.Error.Message, want)
				}
				return nil
			})
		}, err
	}
}

// checkEachThread requires one record from each of a number of threads.
func checkEachThread(output string, threads int, checkRecord func(record) error) error {
	records, err := parseRecords(output)
	if err != nil {
		return err
	}
	seen := map[int]bool{}
	for _, r := range records {
		if err := checkRecord(r); err != nil {
			return fmt.Errorf("thread %d: %w", r.Thread, err)
		}
		seen[r.Thread] = true
	}
	if len(records) != threads || len(seen) != threads {
		return fmt.Errorf("%d records from %d threads, want %d", len(records), len(seen), threads)
	}
	return nil
}

// checkCounter knows that each thread of testdata/threads.c stores its own id.
func checkCounter(r record) error {
	if string(r.Value) != strconv.Itoa(r.Thread) {
		return fmt.Errorf("the counter is %s %s", r.Value, r.Error.Message)
	}
	return nil
}

func checkNoSymbol(output string) error {
	records, err := parseRecords(output)
	for _, r := range records {
		if r.Error.Code != "no-symbol" {
			return fmt.Errorf("thread %d has the code %q, not no-symbol", r.Thread, r.Error.Code)
		}
	}
	return err
}

// listing checks the output of `tls`, which must include the given variables.
func (o *oracle) listing(variables ...variable) checker {
	return always(func(output string) error {
		records, err := parseRecords(output)
		if err != nil {
			return err
		}
		for _, r := range records {
			if err := checkListed(r); err != nil {
				return err
			}
		}
		for _, v := range variables {
			answers, err := o.read(v)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(records, func(r record) bool { return r.Value != nil && r.answer() == answers[r.Thread] }) {
				return fmt.Errorf("%s is not listed as %v", v.expr, answers[records[0].Thread])
			}
		}
		return nil
	})
}

// checkListed accepts two answers without a value: a library that the thread never used, and
// std::ostringstream, which only the debug information of libstdc++ defines.
func checkListed(r record) error {
	undefined := r.Error.Code == "missing-file" && strings.HasPrefix(r.Error.Message, "std::basic_ostringstream<")
	if r.Error.Code != "" && r.Error.Code != "not-allocated" && !undefined {
		return fmt.Errorf("%s: %s", r.Expr, r.Error.Message)
	}
	if r.Module == "ceph-osd" && r.Note == "no-debug-info" {
		return fmt.Errorf("%s has no type", r.Expr)
	}
	return nil
}

func checkHasStack(r record) error {
	if len(r.Frames) == 0 {
		return fmt.Errorf("no stack: %s", r.Error.Message)
	}
	return nil
}

func inEachThread(threads int, checkRecord func(record) error) checker {
	return always(func(output string) error { return checkEachThread(output, threads, checkRecord) })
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
