package values_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestThreadsThatShareACopy(t *testing.T) {
	t.Parallel()
	program := lab.Build(t, lab.Spec{Sources: []string{"sharing.c"}})
	process := lab.Start(t, program)
	main, worker := process.Reports.TIDs()[0], process.Reports.TIDs()[1]
	dump := filepath.Join(t.TempDir(), "dump")
	tlvtest.Text(t, tlvtest.Attach(process), "dump "+dump)

	top := tlvtest.Finish(t, tlvtest.Command(t, "top", strconv.Itoa(process.PID), "engine->load", "--count", "1"))
	// On aarch64, a thread of io_uring does not always inherit its creator's pointer.
	owners := []int{worker}
	if records := tlvtest.JSON(t, tlvtest.Attach(process), fmt.Sprintf("thread iou-sqp-%d print $tp", main)); records[0].Value != nil {
		owners = append(owners, main)
	}
	slices.Sort(owners)
	requireAll(t, top.Stdout, fmt.Sprintf("%d threads, and %d that share their thread-locals", 5-len(owners), len(owners)), "20 (shared-tls)")
	checkUserVariables(t, process, main, worker)
	for _, target := range [][]string{tlvtest.Attach(process), tlvtest.Core(program, dump)} {
		checkTotals(t, target, main, worker, owners)
	}
	records := tlvtest.JSON(t, tlvtest.Core(program, process.Core(t)), "sum counter")
	requireAll(t, records.String(), `"value":1200,"count":2,`)
}

func TestAssignmentChangesASharedCopyOnce(t *testing.T) {
	t.Parallel()
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"sharing.c"}}))
	worker := process.Reports.TIDs()[1]
	const both = "thread all where $tid != $pid && $thread_name[0] != 'i' " // the worker and its raw clone
	records := tlvtest.JSON(t, tlvtest.Attach(process), "set $total = 0", fmt.Sprint("set $pid = ", process.PID),
		both+"set $total += counter", both+"set counter = counter + 1", both+"set engine->load *= 2", both+"set global += 1",
		fmt.Sprintf("thread %d print $total, counter, engine->load, global", worker))
	for name, want := range map[string]string{"$total": "200", "counter": "201", "engine->load": "40", "global": "9"} {
		if got := records.Find(t, worker, name); string(got.Value) != want {
			t.Errorf("want %s: %s", want, got.Line)
		}
	}
}

func checkTotals(t *testing.T, target []string, main, worker int, owners []int) {
	t.Helper()
	for command, want := range map[string]string{
		"sum counter":          fmt.Sprintf(`"value":1200,"count":2,"skipped":%d,"shared":%d}`, 3-len(owners), len(owners)),
		"sum counter > 0":      `"value":2,"count":2,`,
		"sum engine->load":     `"value":30,"count":2,`,
		"sum engine->flags":    `"value":3,"count":2,`,
		"max counter":          fmt.Sprintf(`"value":1000,"count":2,"thread":%d,`, main),
		"min engine->load + 0": fmt.Sprintf(`"value":10,"count":2,"thread":%d,`, main),
		"min counter":          fmt.Sprintf(`"value":200,"count":2,"thread":%d,`, worker),
		"sum global":           `"value":7,"count":1,"shared":4}`,
		"sum global * 2":       `"value":14,"count":1,`,
		"sum *common":          `"value":7,"count":1,`,
		"sum 1":                `"value":5,"count":5}`,
		"sum $tid != 0":        `"value":5,"count":5}`,
		"thread all where counter == 200 sum counter": `"value":200,"count":1,"shared":1}`,
		"thread all print -fold counter > 0":          fmt.Sprintf(`"shared":%d,`, len(owners)),
	} {
		requireAll(t, tlvtest.JSON(t, target, command).String(), want)
	}
	requireAll(t, tlvtest.Text(t, target, "sum global", "sum counter", "thread all print -fold counter > 0",
		"label shard engine->id", "thread shard=1", "source "+filepath.Join(lab.Root(), "internal/test/e2e/values/testdata/sharing.star")),
		"= 7 in the one copy that all 5 threads share", "= 1200 over 2 threads; ", " more share one of these copies", "\n2  ", "\n0  ",
		"counters: [1000, 200], owners: "+strings.ReplaceAll(fmt.Sprint(owners), " ", ", "))
}

func checkUserVariables(t *testing.T, process *lab.Process, main, worker int) {
	t.Helper()
	both := fmt.Sprintf("thread %d,%d ", main, worker)
	records := tlvtest.JSON(t, tlvtest.Attach(process),
		"set $own = 1", both+"set $own = counter", both+"set $own += 1", both+"print $own",
		"set $total = 0", both+"set $total += counter", "print $total",
		"set $least = 5000", both+"set $least = counter > 500 ? counter : $least", "print $least",
		both+"set $same = 5", "thread iou-* print $own + 0", both+"print $same")
	for _, want := range []struct {
		thread      int
		name, value string
	}{{main, "$own", "1001"}, {worker, "$own", "201"}, {main, "$total", "1200"}, {main, "$least", "1000"}, {worker, "$same", "5"}} {
		if got := records.Find(t, want.thread, want.name); string(got.Value) != want.value {
			t.Errorf("want %s: %s", want.value, got.Line)
		}
	}
	requireAll(t, records.Find(t, 0, "$own + 0").Line, "no-symbol", "not for this one")
}
