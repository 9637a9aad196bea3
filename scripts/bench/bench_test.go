package main

import (
	"testing"
	"time"
)

func TestStandstillCountsOverlappingStopsOnce(t *testing.T) {
	const events = `10 5.000000000: PERF_RECORD_SWITCH IN
10 5.001000000: sched:sched_switch:
10 5.001000100: PERF_RECORD_SWITCH OUT
11 5.002000000: sched:sched_switch:
10 5.003000000: PERF_RECORD_SWITCH IN
11 5.004000000: PERF_RECORD_SWITCH IN
11 6.000000000: sched:sched_switch:
`
	if _, err := standstill(events); err == nil {
		t.Error("a thread that is left stopped goes unnoticed")
	}
	if got, err := standstill(events + "11 6.002000000: PERF_RECORD_SWITCH IN\n"); got != 5*time.Millisecond || err != nil {
		t.Errorf("got %v, %v; want 5ms", got, err)
	}
}

func TestChecksRefuseWrongAnswers(t *testing.T) {
	gdb := parseBacktraces("#0  0x99 in selected ()\n\nThread 1 (LWP 7):\n#0  0x10 in f ()\n#1  0x20 in g ()\n")
	stacks := func(output string, _ int) error { return checkStacks(output, gdb) }
	checkValues := valuesOf("int")
	for _, c := range []struct {
		check  func(string, int) error
		output string
		ok     bool
	}{
		{checkValues, `{"thread":7,"type":"int","value":null}`, true},
		{checkValues, `{"thread":7,"type":"long","value":0}`, false},
		{checkValues, `{"thread":7,"error":{"code":"unreadable"}}`, false},
		{checkValues, ``, false},
		{checkNoSymbol, `{"error":{"code":"no-symbol"}}`, true},
		{checkNoSymbol, `{"value":1}`, false},
		{checkListing, `{"expr":"rocksdb::perf_level","error":{"code":"missing-file"}}`, false},
		{checkListing, `{"module":"ceph-osd","value":"kEnableCount"}`, true},
		{checkListing, `{"module":"ceph-osd","value":"kEnableCount","note":"no-debug-info"}`, false},
		{checkStackCount, `{"thread":7,"error":{"code":"unreadable"}}`, false},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10","inlined":true},{"pc":"0x10"},{"pc":"0x20"}]}`, true},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10"}]}`, false},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10"},{"pc":"0x24"}]}`, false},
	} {
		if err := c.check(c.output, 1); (err == nil) != c.ok {
			t.Errorf("%s: got %v, want ok = %v", c.output, err, c.ok)
		}
	}
}
