package tracee

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// process is the set of traced threads, and the memory that they share.
type process struct {
	tracer  *ptrace.Tracer
	monitor *monitor.Monitor
	pid     int
	memory  *Memory
	threads map[ptrace.Thread]*thread

	catchesTrap bool // it had a handler for SIGTRAP when threads last began to run
}

// ids lists the process's threads, the main one first.
func (p *process) ids() []int {
	tids := make([]int, 0, len(p.threads))
	for _, t := range p.threads {
		if !t.sharer {
			tids = append(tids, int(t.Thread))
		}
	}
	return procfs.Sorted(p.pid, tids)
}

// all returns a list that stays as it is while threads come and go.
func (p *process) all() []*thread { return slices.Collect(maps.Values(p.threads)) }

func (p *process) traced() []ptrace.Thread { return slices.Collect(maps.Keys(p.threads)) }

func (p *process) has(t *thread) bool { return p.threads[t.Thread] == t }

func (p *process) add(id ptrace.Thread) *thread {
	t := &thread{Thread: id}
	p.threads[id] = t
	return t
}

func (p *process) adopt(id ptrace.Thread) *thread {
	t := p.add(id)
	t.followed, t.starting = true, true
	return t
}

func (p *process) stepping() bool {
	for _, t := range p.threads {
		if t.finishing {
			return true
		}
	}
	return false
}

// ready lists the chosen threads that can be resumed.
func (p *process) ready(chosen func(*thread) bool) []*thread {
	return slices.DeleteFunc(p.all(), func(t *thread) bool {
		if t.waitOn != nil && !p.has(t.waitOn) {
			t.waitOn = nil
		}
		return !t.stopped || t.waitOn != nil || !chosen(t)
	})
}

// interrupt asks the running threads to stop, and returns those that it had not asked before.
func (p *process) interrupt() []*thread {
	var asked []*thread
	for _, t := range p.threads {
		if !t.stopped && !t.halting {
			t.halting = true
			_ = t.Interrupt() // if it has gone, waiting for it says so
			asked = append(asked, t)
		}
	}
	return asked
}

// seize traces threads without stopping them, and returns those that had ended.
func (p *process) seize(tids []int) (ended []int, err error) {
	defer p.reapWhileSeizing(append(p.ids(), tids...))()
	for _, tid := range tids {
		id := ptrace.Thread(tid)
		if p.threads[id] != nil {
			continue
		}
		switch err := id.Seize(); {
		case err == nil:
			p.add(id)
		case !procfs.Alive(p.pid, tid):
			ended = append(ended, tid)
		default:
			if err := p.memory.Check(); err != nil {
				return nil, err
			}
			return nil, Refusal(p.pid, tid, err)
		}
	}
	return ended, nil
}

// reapWhileSeizing breaks a deadlock in the kernel: seizing waits for an exec to finish, and
// the exec waits for the tracer to reap the threads that it has killed.
func (p *process) reapWhileSeizing(tids []int) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(pollInterval, func() {
		for {
			for _, tid := range tids {
				if event, ok, _ := ptrace.Thread(tid).Poll(); ok && event.Kind == ptrace.Exited && tid != p.pid {
					_ = event.Consume() // the tracer finds the thread gone either way
				}
			}
			select {
			case <-done:
				return
			case <-time.After(pollInterval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}

func (p *process) stillListed(tids []int) int {
	return len(slices.DeleteFunc(tids, func(tid int) bool {
		_, err := procfs.ReadTask(p.pid, tid)
		return err != nil
	}))
}

// Refusal explains why a thread cannot be traced.
func Refusal(pid, tid int, cause error) error {
	if status, err := procfs.ReadStatus(tid); err == nil && status.Tracer != 0 {
		tracer, _ := procfs.ReadStatus(status.Tracer)
		task, _ := procfs.ReadTask(tracer.Process, tracer.Process)
		return fault.Failed.Errorf("process %d is already traced by %q (pid %d): detach that first, or read it with --nonblocking", pid, task.Name, tracer.Process)
	}
	if !errors.Is(cause, os.ErrPermission) {
		return fault.Failed.Errorf("cannot trace process %d: %w", pid, cause)
	}
	return fault.Failed.Errorf("no permission to trace process %d: run tlv as root or with CAP_SYS_PTRACE "+
		"(in a container, --cap-add=SYS_PTRACE); for a process of your own, Yama's "+
		"/proc/sys/kernel/yama/ptrace_scope must otherwise be 0", pid)
}
