package command

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tlv/tlv/internal/backend"
	"github.com/tlv/tlv/internal/view"
)

// ErrRehearsal is the error of whatever would change the target during a rehearsal.
var ErrRehearsal = errors.New("left out of the rehearsal")

// pacing keeps a live process paused for as short a time as possible. Files, names and types
// take seconds and need no pause, so commands are first rehearsed on the running process,
// with their results thrown away. When they run again, on the paused process, only reads of
// memory are left, and their results are held back until it is running again.
type pacing struct {
	rehearsing bool
	holding    bool
	held       []func()
	failedLate bool // whether work that was held back has failed
	captor     view.Output
	// current means that the session's threads and modules are up to date.
	current bool
}

// Run runs lines, shows their errors, and leaves a process that was running running, unless
// stayPaused is set.
func (in *Interpreter) Run(ctx context.Context, lines []string, stayPaused bool) (outcome Outcome) {
	call := &Call{Interpreter: in, Context: ctx}
	in.current = false
	if pauser := in.Session.Target.Pauser; pauser == nil || pauser.Paused() || in.Control.Ended() != nil {
		return call.executeAll(lines)
	}
	if in.NoStop && len(lines) > 1 {
		return in.runEach(ctx, lines)
	}
	if call.rehearse(lines); ctx.Err() != nil {
		in.Show(failure{err: ctx.Err()})
		return Outcome{Failed: true}
	}
	runtime.GC() // now, so that no collection falls in the pause, and its memory is there already
	in.holding = true
	in.failedLate = false
	defer func() {
		in.release()
		outcome.Failed = outcome.Failed || in.failedLate
	}()
	outcome = call.executeAll(lines)
	if pauser := in.Session.Target.Pauser; pauser.Paused() && (in.NoStop || !stayPaused) {
		if err := pauser.Resume(); err != nil {
			in.Show(failure{err: fmt.Errorf("resuming the process: %w", err)})
			outcome.Failed = true
		}
	}
	return outcome
}

func (in *Interpreter) runEach(ctx context.Context, lines []string) Outcome {
	var all Outcome
	for i := 0; i < len(lines) && !all.Exit && ctx.Err() == nil; i++ {
		outcome := in.Run(ctx, lines[i:i+1], false)
		all = Outcome{Failed: all.Failed || outcome.Failed, Exit: outcome.Exit}
	}
	return all
}

func (c *Call) rehearse(lines []string) {
	s := c.Session
	state, commands := s.Clone(), c.commands
	c.rehearsing, s.ReadOnly, s.Stacks.Peek = true, ErrRehearsal, true
	c.executeAll(lines)
	if previewer, ok := s.Target.Pauser.(backend.Previewer); ok {
		previewer.EndPreview()
	}
	c.rehearsing, s.ReadOnly, s.Stacks.Peek = false, nil, false
	s.State, c.commands = state, commands
	c.current = false
}

// preview lets a rehearsal stop the call's threads together, if it has to stop any.
func (c *Call) preview() {
	if previewer, ok := c.Session.Target.Pauser.(backend.Previewer); ok && c.rehearsing {
		tids := make([]int, len(c.Threads))
		for i, thread := range c.Threads {
			tids[i] = thread.ID
		}
		previewer.Preview(tids)
	}
}

// Rehearsing reports whether results are being thrown away, and changes refused.
func (in *Interpreter) Rehearsing() bool { return in.rehearsing }

// Prepare gets the target ready for work with the given effect. A command calls it itself
// only if it needs more than the table says.
func (in *Interpreter) Prepare(ctx context.Context, effect Effect) error {
	if effect == Offline {
		return nil
	}
	if effect == Runs && !in.rehearsing {
		in.release()
	}
	err := in.Control.Ended()
	if pauser := in.Session.Target.Pauser; err == nil && pauser != nil && !in.rehearsing && !pauser.Paused() {
		in.current = false
		err = pauser.Pause(ctx)
	}
	if err == nil && !in.current {
		err = in.Session.Refresh()
	}
	if in.current = err == nil && effect != Runs; effect == Runs {
		return nil // the command has its own way to tell of a process that is gone
	}
	return err
}

// Show passes a result on to the output, now or once the process is running again.
func (in *Interpreter) Show(result view.Result) {
	switch {
	case in.captor != nil:
		in.captor.Show(result)
	case in.rehearsing:
	case in.holding:
		in.held = append(in.held, func() { in.Output.Show(result) })
	default:
		in.Output.Show(result)
	}
}

// afterPause runs work that needs only files: now or, in its turn among the results, once the
// process is running again.
func (c *Call) afterPause(work func() error) error {
	if !c.holding || c.captor != nil {
		return work()
	}
	c.held = append(c.held, func() {
		defer c.Session.Monitor.Watch(c.Context)()
		if err := c.Capture(c.Output, work); err != nil {
			c.Output.Show(failure{c.Command.Name, err})
			c.failedLate = true
		}
	})
	return nil
}

func (in *Interpreter) release() {
	held := in.held
	in.holding, in.held = false, nil
	for _, show := range held {
		show()
	}
}

// Capture runs work with every result going to output instead, even in a rehearsal.
func (in *Interpreter) Capture(output view.Output, work func() error) error {
	outer := in.captor
	in.captor = output
	defer func() { in.captor = outer }()
	return work()
}
