// Package running holds the commands that run the process and stop it.
package running

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/stacks"
	"github.com/tlv/tlv/internal/ui/view"
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	stepping := func(entry *command.Command, run runMethod) *command.Command {
		entry.Group, entry.Effect, entry.Repeats = command.Control, command.Runs, true
		entry.Usage, entry.Run = entry.Name+" [COUNT]", func(c *command.Call) error { return step(c, run) }
		return entry
	}
	return append(breakpointCommands(), []*command.Command{{
		Name: "continue", Aliases: []string{"c"}, Group: command.Control, Usage: "continue",
		Summary: "Run until a breakpoint, a watchpoint, a fatal signal, the exit or Ctrl-C",
		Effect:  command.Runs, Repeats: true, NoArgs: true, Run: func(c *command.Call) error { return step(c, (*control.Controller).Continue) },
	}, {
		Name: "start", Group: command.Control, Usage: "start", Summary: "Run a launched program from its beginning to main",
		Effect: command.Runs, NoArgs: true, Run: func(c *command.Call) error { return step(c, (*control.Controller).Start) },
	}, {
		Name: "run", Group: command.Control, Usage: "run", Summary: "Run a launched program from its beginning",
		Effect: command.Runs, NoArgs: true, Run: func(c *command.Call) error { return step(c, runFromStart) },
	}, {
		Name: "restart", Aliases: []string{"r"}, Group: command.Control, Usage: "restart",
		Summary: "Launch the program again, and stop at its entry point",
		Details: "Breakpoints and watchpoints carry over.", Effect: command.Runs, NoArgs: true, Run: runRestart,
	}, stepping(&command.Command{
		Name: "next", Aliases: []string{"n"}, Summary: "Run the selected frame to its next line, over calls",
	}, (*control.Controller).Next), stepping(&command.Command{
		Name: "step", Aliases: []string{"s"}, Summary: "Run to the next line, into calls of functions that have lines",
	}, (*control.Controller).Step), stepping(&command.Command{
		Name: "stepout", Aliases: []string{"so", "finish"}, Summary: "Run until the selected frame returns",
	}, (*control.Controller).StepOut), stepping(&command.Command{
		Name: "step-instruction", Aliases: []string{"si", "stepi"}, Summary: "Run one instruction of the selected thread",
	}, (*control.Controller).StepInstruction)}...)
}

type runMethod func(*control.Controller, context.Context) (*control.Stop, error)

func runFromStart(controller *control.Controller, ctx context.Context) (*control.Stop, error) { //nolint:revive // the shape of a method expression
	if err := controller.Rewind(); err != nil {
		return nil, err
	}
	return controller.Continue(ctx)
}

func runRestart(c *command.Call) error {
	if err := c.Control.Restart(); err != nil {
		return err
	}
	c.Show(view.Message(fmt.Sprintf("Restarted as process %d", c.Session.Thread)))
	return nil
}

// step runs the process as many times as the arguments say, or until something else stops it.
func step(c *command.Call, run runMethod) error {
	count := 1
	if c.Args != "" {
		var err error
		count, err = strconv.Atoi(c.Args)
		if err != nil || count < 1 {
			return c.UsageError()
		}
	}
	for ; count > 0; count-- {
		stop, err := runOnce(c, run)
		if err != nil {
			return err
		}
		c.Show(resultOf(stop))
		if stop.Reason == control.Stepped && count > 1 {
			continue
		}
		if c.Command.Name == "step-instruction" && stop.Reason == control.Stepped {
			stacks.ShowInstruction(c, stop.Place.PC)
		} else if stop.Place.Line != 0 {
			stacks.ShowSource(c, stop.Place.File, stop.Place.Line)
		}
		if stop.Reason != control.Exited {
			c.ShowDisplays()
		}
		return command.Shown(conditionFailure(stop))
	}
	return nil
}
