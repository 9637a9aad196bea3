// Package stacks holds the commands that show frames, their variables, source and code.
package stacks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	defaultStackDepth = 256
	// maxFrameNumber is more than any stack has, and keeps sums of frame numbers from overflowing.
	maxFrameNumber = 1 << 30
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "stack", Aliases: []string{"bt", "backtrace"}, Group: command.Stack,
		Usage: "stack [-args | -full | -fold | -pprof FILE] [-async [HANDLE] | -context EXPR] [DEPTH]", Summary: "Show a thread's stack",
		Details: `It shows the innermost DEPTH frames, or ` + strconv.Itoa(defaultStackDepth) + `.

  -args        show each frame's arguments on its line
  -full        add each frame's arguments and local variables
  -fold        show threads with equal stacks once, the rarest last
  -pprof FILE  write a profile for "go tool pprof", of all threads unless "thread" chooses some
  -async       show a coroutine, or the one that the thread runs, and those that await it
  -context     show the stack that is saved in a jmp_buf or a ucontext_t

  thread all stack -fold`,
		PerThread: true, Run: runStack,
	}, {
		Name: "frame", Aliases: []string{"f"}, Group: command.Stack, Usage: "frame [N [COMMAND]]\nframe FUNCTION [COMMAND]",
		Summary: "Select a frame, or run a command in it",
		Details: `FUNCTION stands for its innermost frame in each thread. Threads that have none are left out.

  frame 2
  thread all frame handle_request print req->id`,
		PerThread: true, Run: runFrame, Complete: completeFrame,
	}, {
		Name: "up", Group: command.Stack, Usage: "up [N [COMMAND]]", Summary: "Select the caller's frame, or the one N further out",
		PerThread: true, Repeats: true, Run: func(c *command.Call) error { return moveFrame(c, +1) },
	}, {
		Name: "down", Group: command.Stack, Usage: "down [N [COMMAND]]", Summary: "Select the callee's frame, or the one N further in",
		PerThread: true, Repeats: true, Run: func(c *command.Call) error { return moveFrame(c, -1) },
	}, {
		Name: "list", Aliases: []string{"l", "ls"}, Group: command.Stack, Usage: "list [FUNCTION|FILE:LINE|LINE|*ADDRESS]",
		Summary:   "Show the source around the frame's line, or another",
		Details:   `If the sources have moved, use "config substitute-path FROM TO".`,
		PerThread: true, Run: runList, Complete: command.CompleteFunction,
	}, {
		Name: "locals", Group: command.Stack, Usage: "locals [REGEXP]", Summary: "Show the frame's local variables",
		Details:   "A name in parentheses is hidden by one in an inner block.",
		PerThread: true, Run: func(c *command.Call) error { return showLocals(c, (*session.Scope).Locals, "no locals") },
	}, {
		Name: "args", Group: command.Stack, Usage: "args [REGEXP]", Summary: "Show the frame's arguments",
		PerThread: true, Run: func(c *command.Call) error { return showLocals(c, (*session.Scope).Args, "no arguments") },
	}, contextCommand(), disassembleCommand()}
}

// A stackFrame has variables after -full.
type stackFrame struct {
	view.Frame
	Args   localList `json:"args,omitempty"`
	Locals localList `json:"locals,omitempty"`

	argsOnLine bool
}

func (f stackFrame) show(p *view.Page, number, width int) {
	if f.argsOnLine {
		f.Frame, f.Args = withArguments(f.Frame, f.Args), nil
	}
	style, text := view.Plain, fmt.Sprintf("%*d  0x%016x in %s", width, number, uint64(f.PC), f.Where())
	if f.Inlined {
		text += " (inlined)"
	}
	if f.State != "" {
		text += fmt.Sprintf(" (coroutine %#x, %s)", uint64(f.Address), f.State)
	}
	if f.Guessed {
		style, text = view.Caveat, text+" (guessed)"
	}
	p.Styledf(style, "%s", text)
	slices.Concat(f.Args, f.Locals).show(p, strings.Repeat(" ", width+6))
}

type backtrace struct {
	Thread  int                     `json:"thread"`
	Threads []int                   `json:"threads,omitempty"` // all those folded into this record
	InnerID int                     `json:"ns_tid,omitempty"`
	Labels  map[string]*render.Node `json:"labels,omitempty"`
	Frames  []stackFrame            `json:"frames,omitempty"`
	// Truncated means that there are more frames than were asked for.
	Truncated bool `json:"truncated,omitempty"`
	// Incomplete says why the last frame is not the outermost, and Error why there is none.
	Incomplete *view.Error `json:"incomplete,omitempty"`
	Error      *view.Error `json:"error,omitempty"`

	title      string
	err        error
	labelNames []string
	rows       []view.ThreadRow // of Threads, or else of Thread
}

func runStack(c *command.Call) error {
	profilePath, profiling := c.Flags("-pprof FILE")["-pprof"]
	if profiling && !c.Chosen {
		c.Threads = c.Session.Threads()
	}
	enter, err := takeOrigin(c)
	if err != nil {
		return err
	}
	words := strings.Fields(c.Args)
	take := func(spellings ...string) bool {
		before := len(words)
		words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(spellings, word) })
		return len(words) < before
	}
	full, fold, depth := take("-full", "full"), take("-fold"), defaultStackDepth
	shown := variablesShown{args: take("-args"), all: full}
	full = full || shown.args
	if len(words) > 0 {
		var ok bool
		depth, ok = frameNumber(words[0])
		if !ok || depth == 0 || len(words) > 1 {
			return c.UsageError()
		}
	}
	if profiling && (full || fold || profilePath == "") {
		return c.UsageError()
	}
	if full && fold {
		return fault.Syntax.Errorf("-fold goes with neither -full nor -args, since each thread has its own variables")
	}
	var walked []stack.Trace
	var scopes []*session.Scope
	var rows []view.ThreadRow
	labelNames := c.Session.LabelNames()
	var failed error
	err = c.EachScope(func(scope *session.Scope) error {
		trace := stack.Trace{Err: enter(scope)}
		if trace.Err == nil {
			trace = scope.Stacks().Trace(scope.Thread.ID, depth+1)
		}
		if len(trace.Physical) == 0 {
			failed = cmp.Or(failed, command.Shown(trace.Err))
		}
		walked, scopes, rows = append(walked, trace), append(scopes, scope), append(rows, view.RowOf(scope))
		return c.Context.Err()
	})
	if err != nil {
		return err
	}
	show := func() error {
		c.Session.Stacks.Preload(walked)
		traces := make([]*backtrace, len(walked))
		for i, trace := range walked {
			traces[i] = backtraceOf(c, scopes[i], trace, depth, shown)
			traces[i].identify(rows[i], labelNames, c.Several)
			if c.Context.Err() != nil {
				return c.Context.Err()
			}
		}
		if profiling {
			return c.WriteProfile(profilePath, profileOf(traces, scopes))
		}
		if fold {
			traces = foldStacks(traces)
		}
		for _, trace := range traces {
			c.Show(trace)
		}
		return nil
	}
	if full {
		return cmp.Or(show(), failed)
	}
	// Naming the frames may have to load DWARF, which must not lengthen the pause.
	return cmp.Or(c.AfterPause(show), failed)
}

// identify says whose stack this is. One thread's gets a title only if that adds its labels.
func (b *backtrace) identify(row view.ThreadRow, labelNames []string, several bool) {
	b.InnerID, b.Labels, b.labelNames, b.rows = row.Thread.InnerID, row.LabelMap(labelNames), labelNames, []view.ThreadRow{row}
	if several || view.DescribeLabels(labelNames, row) != "" {
		b.title = row.Title(labelNames)
	}
}

func frameNumber(word string) (int, bool) {
	n, err := strconv.Atoi(word)
	return min(n, maxFrameNumber), err == nil && n >= 0
}

func backtraceOf(c *command.Call, scope *session.Scope, walked stack.Trace, depth int, shown variablesShown) *backtrace {
	frames, err := c.Session.Stacks.Expand(walked)
	trace := &backtrace{Thread: scope.Thread.ID, Truncated: len(frames) > depth, err: err}
	if len(frames) == 0 {
		trace.Error = view.ErrorOf(err)
		return trace
	}
	trace.Incomplete = view.ErrorOf(err)
	for _, frame := range frames[:min(depth, len(frames))] {
		record := stackFrame{Frame: view.FrameOf(frame)}
		if (shown.args || shown.all) && len(frame.Call.Scopes) > 0 && c.Context.Err() == nil {
			args, locals, err := scope.VariablesOf(&frame)
			if err != nil {
				c.Session.Monitor.Warnf("the variables of %s: %v", record.FunctionName(), err)
			}
			record.Args, record.argsOnLine = readLocals(c, scope, args), shown.args
			if shown.all {
				record.Locals = readLocals(c, scope, locals)
			}
		}
		trace.Frames = append(trace.Frames, record)
	}
	return trace
}

// foldStacks merges equal stacks, and puts the rarest last, next to the prompt.
func foldStacks(traces []*backtrace) []*backtrace {
	var folded []*backtrace
	byKey := map[string]*backtrace{}
	for _, trace := range traces {
		key := fmt.Sprint(trace.Frames, trace.Truncated, trace.err)
		if byKey[key] == nil {
			byKey[key], folded = trace, append(folded, trace)
		} else {
			byKey[key].rows = append(byKey[key].rows, trace.rows...)
		}
		byKey[key].Threads = append(byKey[key].Threads, trace.Thread)
	}
	slices.SortStableFunc(folded, func(a, b *backtrace) int { return len(b.Threads) - len(a.Threads) })
	return folded
}

func (b *backtrace) JSON(r *view.Records) { r.Add(b) }

func (b *backtrace) Text(p *view.Page) {
	title := b.title
	if len(b.Threads) > 1 {
		title = fmt.Sprintf("%d threads (%s)%s:", len(b.Threads), view.IDRanges(b.Threads), view.DescribeLabels(b.labelNames, b.rows...))
	}
	p.Title(title)
	for i, frame := range b.Frames {
		frame.show(p, i, len(strconv.Itoa(len(b.Frames)-1)))
	}
	switch {
	case b.Error != nil:
		p.Failure("", b.err)
	case b.Truncated:
		p.Styledf(view.Faint, "(more frames follow; `stack %d` shows more)", 4*len(b.Frames))
	case b.Incomplete != nil:
		p.Styledf(view.Caveat, "(the stack ends early: %s [%s])", b.Incomplete.Message, b.Incomplete.Code)
	}
}
