package tracee

import (
	"context"
	"errors"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// children releases the processes that the traced one forks.
type children struct {
	process    *process
	traps      *traps
	unreported map[ptrace.Thread]bool // new processes whose parent has not reported them yet
}

// onUnknownThread handles a new thread or process that reports before its creator does.
func (d *dispatcher) onUnknownThread(event ptrace.Event) error {
	if procfs.Alive(d.process.pid, int(event.Thread)) {
		return d.onInterrupt(d.process.adopt(event.Thread), event)
	}
	d.children.unreported[event.Thread] = true
	return nil
}

// onFirstStop handles a thread's first stop. It inherits no debug registers.
func (d *dispatcher) onFirstStop(t *thread) error {
	t.starting, t.stopped = false, true
	if d.options.ReportNewThreads && !t.sharer {
		d.stops.report(t, backend.Stop{Reason: backend.NewThread})
	}
	if t.halting || d.stops.stopAll {
		return nil
	}
	if d.process.stepping() && !t.sharer || d.breakpoints.loadTriggers(t) != nil {
		d.stops.stopAll = true // the next round holds it back, or reports the failure
		return nil
	}
	return t.resume()
}

func (d *dispatcher) onClone(parent *thread, vfork bool) error {
	const sharesMemory, isThread = 0x100, 0x10000
	message, err := parent.Message()
	if err != nil {
		return err
	}
	flags, err := d.process.cloneFlags(parent)
	if err != nil {
		return err
	}
	child := ptrace.Thread(message)
	switch {
	case flags&isThread != 0 && !parent.sharer:
		if d.process.threads[child] == nil && procfs.Alive(d.process.pid, int(child)) {
			d.process.adopt(child)
		}
	case flags&sharesMemory != 0:
		sharer := d.process.adopt(child)
		sharer.sharer = true
		if vfork {
			// Here it can be inspected; further on, it could not be stopped.
			parent.stopped, parent.waitOn = true, sharer
		}
		if d.children.unreported[child] {
			delete(d.children.unreported, child)
			err = d.onFirstStop(sharer)
		}
	default:
		err = d.children.releaseChild(child)
	}
	if parent.stopped {
		return err
	}
	return errors.Join(unlessGone(err), parent.proceed(0))
}

// cloneFlags returns the flags of the system call in which a thread has created another.
func (p *process) cloneFlags(t *thread) (uint64, error) {
	const fork, vfork, clone3, vforkFlags = 57, 58, 435, 0x4100
	regs, err := t.general()
	if err != nil {
		return 0, err
	}
	number, argument := *regs.Named(Host.SystemCall.Number), *regs.Named(Host.SystemCall.Argument)
	switch number {
	case fork:
		return 0, nil
	case vfork:
		return vforkFlags, nil
	case clone3:
		var flags [8]byte
		err := p.memory.Read(argument, flags[:])
		return order.Uint64(flags[:]), err
	}
	return argument, nil
}

// releaseChild takes the traps out of a forked process's copy of memory, and lets it go.
func (c *children) releaseChild(child ptrace.Thread) error {
	if !c.unreported[child] {
		event, err := c.process.tracer.Wait(context.Background(), child)
		if err != nil {
			return unlessGone(err)
		}
		if event.Kind == ptrace.Exited {
			return event.Consume()
		}
	}
	delete(c.unreported, child)
	var err error
	if len(c.traps.original) > 0 {
		err = c.traps.cleanCopy(int(child))
	}
	return errors.Join(err, unlessGone(child.Detach(0)))
}
