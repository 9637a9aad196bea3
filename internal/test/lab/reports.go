package lab

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Report is what one thread says about one variable.
type Report struct {
	TID     int
	Name    string
	Address uint64
	Value   string
}

// Int returns the value as a number.
func (r Report) Int(t testing.TB) int64 {
	t.Helper()
	value, err := strconv.ParseInt(r.Value, 0, 64)
	check(t, err)
	return value
}

// Reports are in the order in which they were printed.
type Reports []Report

// Named returns every thread's reports of one variable.
func (rs Reports) Named(name string) Reports {
	return slices.DeleteFunc(slices.Clone(rs), func(r Report) bool { return r.Name != name })
}

// All is [Reports.Named] for a loop of checks. It fails the test if there is nothing to check.
func (rs Reports) All(t testing.TB, name string) Reports {
	t.Helper()
	named := rs.Named(name)
	if len(named) == 0 {
		t.Fatalf("lab: the fixture did not report %s", name)
	}
	return named
}

// Find returns a thread's latest report of a variable, and fails the test if there is none.
func (rs Reports) Find(t testing.TB, tid int, name string) Report {
	t.Helper()
	for _, r := range slices.Backward(rs) {
		if r.TID == tid && r.Name == name {
			return r
		}
	}
	t.Fatalf("lab: thread %d did not report %s", tid, name)
	return Report{}
}

// TIDs returns the threads that reported, in the order of their first reports.
func (rs Reports) TIDs() []int {
	var tids []int
	for _, r := range rs {
		if !slices.Contains(tids, r.TID) {
			tids = append(tids, r.TID)
		}
	}
	return tids
}

// ParseReport reads "tid name address value". The fields are separated by tabs,
// or by spaces in a line that has no tab.
func ParseReport(line string) (Report, bool) {
	separator := " "
	if strings.Contains(line, "\t") {
		separator = "\t"
	}
	fields := strings.SplitN(line, separator, 4)
	if len(fields) != 4 {
		return Report{}, false
	}
	tid, tidErr := strconv.Atoi(fields[0])
	address, addressErr := strconv.ParseUint(fields[2], 0, 64)
	return Report{tid, fields[1], address, fields[3]}, tidErr == nil && addressErr == nil
}
