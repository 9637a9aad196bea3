package live

import (
	"context"
	"errors"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/target/linux/live/tracee"
)

// control pauses the process if need be, and runs f on the tracing thread.
func (p *Process) control(f func(*tracee.Group) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.pause(p.monitor.Context()); err != nil {
		return err
	}
	p.paused.pages = nil // they hold the traps that were there when they were read
	p.group.ReportNewThreads, p.group.ReportExit = p.reportNewThreads, p.reportExit
	err := p.group.Do(func() error { return f(p.group) })
	if p.group.Exited() {
		err = errors.Join(err, p.resume())
		if p.child != nil {
			p.child.dying = true
			p.child.disown()
			p.child = nil
		}
	}
	return err
}

func (p *Process) run(f func(*tracee.Group) (backend.Stop, error)) (stop backend.Stop, err error) {
	err = p.control(func(g *tracee.Group) (err error) {
		p.newEpoch()
		p.memory.Forget()
		defer p.memory.Forget()
		if stop, err = f(g); stop.Reason == backend.Executed {
			clear(p.known)
			p.guesses = guesses{}
		}
		return err
	})
	return stop, err
}

// Continue runs all threads until something happens or ctx ends.
func (p *Process) Continue(ctx context.Context) (backend.Stop, error) {
	return p.run(func(g *tracee.Group) (backend.Stop, error) { return g.Continue(ctx) })
}

// StepInstruction runs one instruction of one thread. If the thread has a stop that is not
// reported yet, it returns that instead; if the instruction ends the thread, it continues.
func (p *Process) StepInstruction(ctx context.Context, tid int) (backend.Stop, error) {
	return p.run(func(g *tracee.Group) (backend.Stop, error) { return g.StepInstruction(ctx, tid) })
}

// SetBreakpoint stops any thread that reaches addr, except one that was last reported there.
func (p *Process) SetBreakpoint(addr uint64) error {
	return p.control(func(g *tracee.Group) error { return g.Breakpoints.Set(addr) })
}

// ClearBreakpoint removes a breakpoint, if there is one, and its hits that are not reported yet.
func (p *Process) ClearBreakpoint(addr uint64) error {
	if !p.Paused() {
		return nil
	}
	return p.control(func(g *tracee.Group) error { return g.Breakpoints.Clear(addr) })
}

// SetWatchpoint stops one thread after it writes to the size bytes at addr.
func (p *Process) SetWatchpoint(tid int, addr, size uint64) error {
	return p.control(func(g *tracee.Group) error { return g.SetWatchpoint(tid, addr, size) })
}

// ClearWatchpoint removes a watchpoint, if there is one, and its hits that are not reported yet.
func (p *Process) ClearWatchpoint(tid int, addr uint64) error {
	if !p.Paused() {
		return nil
	}
	return p.control(func(g *tracee.Group) error { return g.ClearWatchpoint(tid, addr) })
}

// ReportNewThreads makes Continue stop before a new thread's first instruction.
func (p *Process) ReportNewThreads(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reportNewThreads = on
}

// ReportExit makes Continue stop when one thread, or with 0 none, ends before its process.
func (p *Process) ReportExit(tid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reportExit = tid
}

// Kill ends the process.
func (p *Process) Kill() error { return p.control((*tracee.Group).Kill) }
