package linux_test

import (
	"testing"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live"
	"github.com/tlv/tlv/internal/test/lab"
)

// counted is a live process that counts what it is asked.
type counted struct {
	*live.Process
	reads, listings int
}

func (c *counted) ReadMemory(addr uint64, buf []byte) error {
	c.reads++
	return c.Process.ReadMemory(addr, buf)
}

func (c *counted) Mappings() ([]backend.Mapping, error) {
	c.listings++
	return c.Process.Mappings()
}

func TestRehearsalLeavesLittleForThePause(t *testing.T) {
	program, args, _ := buildNamed("glibc").compile(t)
	process := lab.Start(t, program, args...)
	c := &counted{Process: must(live.Attach(process.PID, nil))}
	s := must(tryOpen(t, c, "", ""))
	s.check(process.Reports, "linked")
	m := s.module("liblinked.so")

	s.pause()
	c.listings = 0
	must(s.Modules())
	c.reads = 0
	for _, report := range process.Reports.All(t, "linked") {
		must(s.Block(report.TID, m, nil))
	}
	if c.listings != 0 || c.reads != 0 {
		t.Errorf("the pause took %d readings of the mappings, and its blocks %d of memory", c.listings, c.reads)
	}
}
