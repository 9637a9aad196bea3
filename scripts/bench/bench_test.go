package main

import (
	"strings"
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
	stacks := always(func(output string) error { return checkStacks(output, gdb) })
	o := &oracle{
		blocks:  map[int]uint64{7: 8, 9: 16},
		offsets: map[string]uint64{"p": 8},
		memory:  strings.NewReader(strings.Repeat("\x00", 16) + "\x2a" + strings.Repeat("\x00", 15)),
	}
	pointer := variable{"p", "p", "int *", formatPointer}
	const right = `{"thread":7,"type":"int *","address":"0x10","value":"0x2a"}` + "\n"
	wrong := func(old, replacement string) string { return strings.Replace(right, old, replacement, 1) }
	for _, c := range []struct {
		checker checker
		output  string
		ok      bool
	}{
		{o.values(pointer, 1), right, true},
		{o.values(pointer, 1), wrong("0x2a", "0x0"), false},
		{o.values(pointer, 1), wrong("0x10", "0x18"), false},
		{o.values(pointer, 1), wrong("int", "long"), false},
		{o.values(pointer, 1), wrong("7", "9"), false},
		{o.values(pointer, 1), `{"thread":8,"error":{"code":"unreadable"}}`, false},
		{o.values(pointer, 1), ``, false},
		{o.values(pointer, 2), right + right, false},
		{o.listing(pointer), right, true},
		{o.listing(pointer), wrong("0x2a", "0x0"), false},
		{o.listing(pointer), right + `{"error":{"code":"missing-file"}}`, false},
		{o.listing(pointer), right + `{"module":"ceph-osd","value":1,"note":"no-debug-info"}`, false},
		{always(checkNoSymbol), `{"error":{"code":"no-symbol"}}`, true},
		{always(checkNoSymbol), `{"value":1}`, false},
		{inEachThread(1, checkCounter), `{"thread":7,"value":7}`, true},
		{inEachThread(1, checkCounter), `{"thread":7,"value":8}`, false},
		{inEachThread(1, checkHasStack), `{"thread":7,"error":{"code":"unreadable"}}`, false},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10","inlined":true},{"pc":"0x10"},{"pc":"0x20"}]}`, true},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10"}]}`, false},
		{stacks, `{"thread":7,"frames":[{"pc":"0x10"},{"pc":"0x24"}]}`, false},
	} {
		check, err := c.checker()
		if err != nil {
			t.Fatal(err)
		}
		if err := check(c.output); (err == nil) != c.ok {
			t.Errorf("%s: got %v, want ok = %v", c.output, err, c.ok)
		}
	}
}
