package tracee

import (
	"context"
	"errors"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// onStranger handles a new thread or process that reports before its creator does.
func (g *Group) onStranger(event ptrace.Event) error {
	if procfs.Alive(g.pid, int(event.Thread)) {
		return g.onInterrupt(g.adopt(event.Thread), event)
	}
	g.unclaimed[event.Thread] = true
	return nil
}

func (g *Group) adopt(id ptrace.Thread) *thread {
	t := g.add(id)
	t.followed, t.newborn = true, true
	return t
}

// onBirth handles a thread's first stop. It inherits no debug registers.
func (g *Group) onBirth(t *thread) error {
	t.newborn, t.stopped = false, true
	if g.ReportNewThreads && !t.guest {
		g.report(t, backend.Stop{Reason: backend.NewThread})
	}
	if t.halting || g.attention {
		return nil
	}
	if g.stepping() && !t.guest || g.loadTriggers(t) != nil {
		g.attention = true // the next round holds it back, or reports the failure
		return nil
	}
	return g.resume(t)
}

func (g *Group) onClone(parent *thread, vfork bool) error {
	const sharesMemory, isThread = 0x100, 0x10000
	message, err := parent.Message()
	if err != nil {
		return err
	}
	flags, err := g.cloneFlags(parent)
	if err != nil {
		return err
	}
	child := ptrace.Thread(message)
	switch {
	case flags&isThread != 0 && !parent.guest:
		if g.threads[child] == nil && procfs.Alive(g.pid, int(child)) {
			g.adopt(child)
		}
	case flags&sharesMemory != 0:
		guest := g.adopt(child)
		guest.guest = true
		if vfork {
			// Here it can be inspected; further on, it could not be stopped.
			parent.stopped, parent.waitOn = true, guest
		}
		if g.unclaimed[child] {
			delete(g.unclaimed, child)
			err = g.onBirth(guest)
		}
	default:
		err = g.releaseChild(child)
	}
	if parent.stopped {
		return err
	}
	return errors.Join(unlessGone(err), g.proceed(parent, 0))
}

// cloneFlags returns the flags of the system call in which a thread has created another.
func (g *Group) cloneFlags(t *thread) (uint64, error) {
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
		err := g.memory.Read(argument, flags[:])
		return order.Uint64(flags[:]), err
	}
	return argument, nil
}

// releaseChild takes the traps out of a forked process's copy of memory, and lets it go.
func (g *Group) releaseChild(child ptrace.Thread) error {
	if !g.unclaimed[child] {
		event, err := g.Wait(context.Background(), child)
		if err != nil {
			return unlessGone(err)
		}
		if event.Kind == ptrace.Exited {
			return event.Consume()
		}
	}
	delete(g.unclaimed, child)
	var err error
	if len(g.traps) > 0 {
		err = g.cleanCopy(int(child))
	}
	return errors.Join(err, unlessGone(child.Detach(0)))
}

func (g *Group) cleanCopy(pid int) error {
	memory, err := OpenMemory(pid)
	if err != nil {
		if !procfs.Alive(pid, pid) {
			return nil
		}
		return Refusal(pid, 0, err)
	}
	defer memory.Close()
	for addr, original := range g.traps {
		err = errors.Join(err, restore(memory, addr, original))
	}
	return err
}
