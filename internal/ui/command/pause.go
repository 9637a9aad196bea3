package command

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/view"
)

// ErrRehearsal is the error of whatever would change the target during a rehearsal.
var ErrRehearsal = errors.New("left out of the rehearsal")

// pacing keeps a live process paused for as short a time as possible. Files, names and types
// take seconds and need no pause, so commands are first rehearsed on the running process, with
// their results thrown away. The pause then only copies the memory that they read, and they run
// again on that copy. If it falls short, or they change something, they run on the paused
// process, and their results are held back until it is running again.
type pacing struct {
	rehearsing bool
	freezer    backend.Previewer // set while commands run on a copy
	refused    bool              // whether a command could not run, being a change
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
	call, pauser := &Call{Interpreter: in, Context: ctx}, in.Session.Target.Pauser
	in.current = false
	if pauser == nil || pauser.Paused() || in.Control.Ended() != nil {
		return call.executeAll(lines)
	}
	if in.NoStop && len(lines) > 1 {
		return in.runEach(ctx, lines)
	}
	freezer := call.rehearse(lines)
	if ctx.Err() != nil {
		in.Show(failure{err: ctx.Err()})
		return Outcome{Failed: true}
	}
	in.Session.Monitor.Quiet()
	runtime.GC() // now, so that no collection falls in the pause, and its memory is there already
	in.holding = true
	in.failedLate = false
	defer func() {
		in.release()
		outcome.Failed = outcome.Failed || in.failedLate
	}()
	stayPaused = stayPaused && !in.NoStop
	if freezer != nil && !stayPaused && in.captor == nil {
		if outcome, ok := call.runFrozen(freezer, lines); ok {
			return outcome
		}
	}
	if outcome = call.executeAll(lines); !stayPaused {
		outcome.Failed = !in.resume() || outcome.Failed
	}
	return outcome
}

func (in *Interpreter) resume() (ok bool) {
	pauser := in.Session.Target.Pauser
	if !pauser.Paused() {
		return true
	}
	err := pauser.Resume()
	if err != nil {
		in.Show(failure{err: fmt.Errorf("resuming the process: %w", err)})
	}
	return err == nil
}

// runFrozen runs lines on a copy of the process. If that falls short, it leaves no trace of them.
func (c *Call) runFrozen(freezer backend.Previewer, lines []string) (outcome Outcome, ok bool) {
	undo := c.checkpoint()
	c.freezer = freezer
	outcome = c.executeAll(lines)
	c.freezer = nil
	missed := c.Session.Target.Pauser.Paused() && freezer.Missed()
	ok = !c.refused && !missed
	if !ok {
		undo()
		c.held = nil
	}
	outcome.Failed = !c.resume() || outcome.Failed
	return outcome, ok
}

// checkpoint returns a function that takes back what commands have done to the session since.
func (in *Interpreter) checkpoint() (undo func()) {
	state, commands := in.Session.Clone(), in.commands
	return func() { in.Session.State, in.commands, in.current = state, commands, false }
}

func (in *Interpreter) runEach(ctx context.Context, lines []string) Outcome {
	var all Outcome
	for i := 0; i < len(lines) && !all.Exit && ctx.Err() == nil; i++ {
		outcome := in.Run(ctx, lines[i:i+1], false)
		all = Outcome{Failed: all.Failed || outcome.Failed, Exit: outcome.Exit}
	}
	return all
}

// rehearse returns what can copy the process for the lines, or nil if they need the process itself.
func (c *Call) rehearse(lines []string) backend.Previewer {
	defer c.checkpoint()()
	s := c.Session
	previewer, ok := s.Target.Pauser.(backend.Previewer)
	if ok {
		previewer.Preview(nil)
	}
	c.rehearsing, c.refused, s.ReadOnly, s.Stacks.Peek = true, false, ErrRehearsal, true
	c.executeAll(lines)
	c.rehearsing, s.ReadOnly, s.Stacks.Peek = false, nil, false
	if !ok || !previewer.EndPreview() || c.refused {
		return nil
	}
	return previewer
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
		if in.current = false; in.freezer != nil {
			err = in.freezer.Freeze(ctx)
		} else {
			err = pauser.Pause(ctx)
		}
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
