package tracee

import (
	"slices"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/ptrace"
)

// stopQueue holds the stops that have yet to be reported.
type stopQueue struct {
	process  *process
	pending  []backend.Stop
	stopAll  bool // a thread has stopped by itself, so all must stop
	lastExit backend.Stop
	exited   bool
}

// markStopped records that a thread has stopped by itself.
func (q *stopQueue) markStopped(t *thread) { t.stopped, q.stopAll = true, true }

func (q *stopQueue) report(t *thread, stop backend.Stop) {
	stop.Thread = int(t.Thread)
	q.pending = append(q.pending, stop)
	q.stopAll = true
}

// take returns a pending stop. A thread that is shown at an address does not hit it again.
func (q *stopQueue) take(i int) backend.Stop {
	stop := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)
	t := q.process.threads[ptrace.Thread(stop.Thread)]
	switch stop.Reason {
	case backend.AtBreakpoint:
		t.passing = stop.Addr
	case backend.Stepped:
		if regs, err := t.general(); err == nil {
			t.passing = regs.PC()
		}
	}
	return stop
}

func (q *stopQueue) exit() backend.Stop {
	stop := q.lastExit
	stop.Reason, stop.Thread = backend.Exited, q.process.pid
	return stop
}

// forget drops a thread that has ended or left.
func (q *stopQueue) forget(t *thread) {
	delete(q.process.threads, t.Thread)
	q.pending = slices.DeleteFunc(q.pending, func(s backend.Stop) bool { return s.Thread == int(t.Thread) })
	// Someone may be waiting for it: a step, or its vfork parent.
	q.stopAll = q.stopAll || t.finishing || t.sharer
}
