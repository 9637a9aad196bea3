package stacks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// enterFunction is `frame FUNCTION`. It keeps the threads that have such a frame.
func enterFunction(c *command.Call) error {
	name, line := command.CutName(c.Args)
	if next, rest := command.CutName(line); name == "function" && next != "" && c.CommandOf(line) == nil { // as gdb spells it
		name, line = next, rest
	}
	queries, err := cxxname.Parse(name)
	if err != nil {
		return err
	}
	if next := c.CommandOf(line); !c.Chosen && next != nil && next.AllThreads {
		c.Threads, c.Chosen = c.Session.Threads(), true
	}
	var kept []backend.Thread
	var undecided []int
	var reason error
	frames := map[int]int{}
	err = c.EachScope(func(scope *session.Scope) error {
		number, err := findFrame(scope, queries)
		if number >= 0 {
			kept, frames[scope.Thread.ID] = append(kept, scope.Thread), number
		} else if err != nil {
			undecided, reason = append(undecided, scope.Thread.ID), cmp.Or(reason, err)
		}
		return c.Context.Err()
	})
	if err != nil {
		return err
	}
	if reason != nil {
		reason = fmt.Errorf("the stack of thread %s ends early, and may have a frame of %s: %w", view.IDRanges(undecided), name, reason)
	}
	switch {
	case len(kept) == 0 && len(c.Threads) == 1:
		return cmp.Or(reason, fault.NoSymbol.Errorf("thread %d has no frame of %s; `stack` lists its frames", c.Threads[0].ID, name))
	case len(kept) == 0 && len(c.Threads) > 1:
		return cmp.Or(reason, fault.NoSymbol.Errorf("none of these threads has a frame of %s; `thread all stack -fold` lists the frames", name))
	case reason != nil:
		c.WarnAfterPause(reason.Error())
	}
	if len(c.Threads) > 1 && c.Origin == nil {
		c.Origin = &stack.Origin{} // the threads' own stacks were searched, even if only the selected thread is left
	}
	c.Threads, c.Frames = kept, frames
	return runInFrames(c, line)
}

// findFrame returns the number of a function's innermost frame, or -1. It unwinds little further than that.
func findFrame(scope *session.Scope, queries []cxxname.Query) (int, error) {
	for limit := 8; ; limit *= 4 {
		frames, err := scope.Stacks().Frames(scope.Thread.ID, limit)
		number := slices.IndexFunc(frames, func(frame stack.Frame) bool {
			return slices.ContainsFunc(queries, func(query cxxname.Query) bool { return isFrameOf(frame, query) })
		})
		if number >= 0 || err != nil || len(frames) < limit {
			return number, err
		}
	}
}

func isFrameOf(frame stack.Frame, query cxxname.Query) bool {
	if frame.Module == nil {
		return false
	}
	for _, place := range query.Places {
		if !frame.Module.IsCalled(place) && !debuginfo.EndsWithPath(frame.File, place) {
			return false
		}
	}
	names := []cxxname.Path{frame.Call.Function}
	if len(frame.Candidates) > 0 || len(frame.Call.Function) == 0 {
		names = []cxxname.Path{cxxname.Split(frame.Function)}
		for _, candidate := range frame.Candidates {
			names = append(names, cxxname.Split(candidate))
		}
	}
	// Only the symbol has the parameters that tell overloads apart.
	if info, err := frame.Module.Info(); err == nil && !frame.Inlined && !frame.Folded && names[0].Last() == query.Path.Last() {
		symbol := info.Symbols.FunctionAt(frame.LookupPC - frame.Module.Bias)
		names[0] = names[0].WithDetailsOf(symbol)
		if symbol.Last() == query.Path.Last() {
			names = append(names, symbol)
		}
	}
	return slices.ContainsFunc(names, func(name cxxname.Path) bool { return query.Match(name) != cxxname.NoMatch })
}

// moveFrames is `up` or `down` from frames that differ from thread to thread.
func moveFrames(c *command.Call, steps int, line string) error {
	frames := map[int]int{}
	for tid, from := range c.Frames {
		if from+steps < 0 {
			return fault.NoSymbol.Errorf("cannot go down %d from frame %d of thread %d: frame 0 is the innermost", -steps, from, tid)
		}
		frames[tid] = from + steps
	}
	c.Frames = frames
	return runInFrames(c, line)
}

func completeFrame(in *command.Interpreter, args string) []string {
	if name, _ := command.CutName(args); name != args {
		return command.WithPrefix(name+" ", in.Complete(args[len(name)+1:]))
	}
	return command.CompleteFunction(in, args)
}
