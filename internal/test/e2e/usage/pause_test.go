package usage

import (
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/internal/test/lab/tlvtest"
)

func TestABatchSeesOneMomentAndRunsOnce(t *testing.T) {
	process := lab.Start(t, lab.Build(t, lab.Spec{Sources: []string{"moving.c"}, Flags: []string{"-O1"}}))
	// The first stays within the pages that its rehearsal read, and the second does not.
	for _, later := range []string{"echo", "*record"} {
		for range 3 {
			records := tlvtest.JSON(t, tlvtest.Attach(process), "thread wanderer", "print turn", "print "+later, "print $2 - $1", "print $4")
			if len(records) != 5 || records[4].Error.Code == "" {
				t.Fatalf("commands left results twice:\n%s", records)
			}
			if gap := string(records[3].Value); gap != "0" && gap != map[string]string{"echo": "-1", "*record": "1"}[later] {
				t.Errorf("turn and %s are from different moments:\n%s", later, records)
			}
		}
	}
}

func TestABatchStopsOtherThreadsOnce(t *testing.T) {
	process, _ := startBusy(t)
	tlvtest.Text(t, tlvtest.Attach(process), "thread slow,fast print ticks", "thread all print ticks", "tls")
	if stops := process.Step(t).Find(t, process.PID, "stops"); stops.Int(t) > 1 {
		t.Errorf("the main thread was stopped %s times", stops.Value)
	}
}
