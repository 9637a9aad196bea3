package live

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/machine"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
	"github.com/tlv/tlv/ptrace"
)

// Observer is a process that is only read. It is never traced, so another debugger may hold it.
type Observer struct{ *Process }

var _ backend.Observer = Observer{}

// Observe opens a running process, after checking that it may be read.
func Observe(pid int, mon *monitor.Monitor) (Observer, error) {
	process, err := open(pid, mon, true)
	return Observer{process}, err
}

// newGroup is the only way to trace an attached process, so no path gets past this refusal.
func (p *Process) newGroup() (*tracee.Group, error) {
	if p.observed {
		return nil, backend.NeedsStop("pausing or running the process")
	}
	return tracee.New(p.monitor)
}

// Identify implements backend.Observer.
func (o Observer) Identify(tid int) (innerID int, robustList uint64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	robustList, _ = ptrace.Thread(tid).RobustList() // a sandbox may forbid it; the C library's list remains
	status, err := procfs.ReadStatus(tid)
	if err != nil || !procfs.Alive(o.pid, tid) {
		return 0, 0, cmp.Or(o.memory.Check(), tracee.NoThread(o.pid, tid))
	}
	return status.InnerID, robustList, o.memory.Check()
}

// Registers refuses.
func (Observer) Registers(int) (*machine.Registers, error) {
	return nil, backend.NeedsStop("reading registers")
}

// WriteMemory refuses, since the address may have passed to another thread or object by then.
func (Observer) WriteMemory(uint64, []byte) error {
	return fault.Unsupported.Errorf("--nonblocking only reads; attach without it to write")
}
