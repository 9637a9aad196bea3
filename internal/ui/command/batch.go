package command

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tlv/tlv/internal/debugger/snapshot"
)

// Outcome is the result of running some lines.
type Outcome struct {
	Err  error // the first failure, which has been shown
	Exit bool  // the session is over
}

// Run runs lines on one moment of the target, and shows their results and errors. A process that
// was running is running again afterwards, unless stayPaused is set.
func (in *Interpreter) Run(ctx context.Context, lines []string, stayPaused bool) (outcome Outcome) {
	if in.NoStop && len(lines) > 1 && in.Snapshot.Running() {
		return in.runEach(ctx, lines)
	}
	commands, output := in.commands, in.Output
	err := in.Snapshot.Take(ctx, stayPaused && !in.NoStop, func(attempt *snapshot.Attempt) {
		in.commands = commands // an earlier attempt may have defined some
		defer func() { in.Output = output }()
		in.Output = deferredOutput{attempt, output}
		outcome = (&Call{Interpreter: in, Context: ctx}).ExecuteAll(lines)
	})
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		in.commands, outcome = commands, Outcome{}
	}
	outcome.Err = cmp.Or(outcome.Err, causeOf(in.showFailure("", err)))
	return outcome
}

func (in *Interpreter) runEach(ctx context.Context, lines []string) Outcome {
	var all Outcome
	for i := 0; i < len(lines) && !all.Exit && ctx.Err() == nil; i++ {
		outcome := in.Run(ctx, lines[i:i+1], false)
		all = Outcome{Err: cmp.Or(all.Err, outcome.Err), Exit: outcome.Exit}
	}
	return all
}

// ExecuteAll runs lines and shows their errors. One that fails does not stop the others.
func (c *Call) ExecuteAll(lines []string) Outcome {
	var outcome Outcome
	for _, line := range lines {
		err := c.Execute(line)
		outcome.Exit = errors.Is(err, ErrExit)
		if !outcome.Exit {
			err = c.showFailure(strings.TrimSpace(line), err)
		}
		outcome.Err = cmp.Or(outcome.Err, causeOf(err))
		if outcome.Exit || c.Context.Err() != nil && err != nil {
			break
		}
	}
	return outcome
}
