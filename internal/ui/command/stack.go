package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/ui/view"
)

const (
	defaultStackDepth = 256
	// maxFrameNumber is more than any stack has, and keeps sums of frame numbers from overflowing.
	maxFrameNumber = 1 << 30
)

func stackCommands() []*Command {
	return []*Command{{
		Name: "stack", Aliases: []string{"bt", "backtrace"}, Group: Stack,
		Usage: "stack [-full | -fold] [DEPTH]", Summary: "Show a thread's stack",
		Details: `It shows the innermost DEPTH frames, or ` + strconv.Itoa(defaultStackDepth) + `.

  -full   add each frame's arguments and local variables
  -fold   show threads with equal stacks once, the rarest last

  thread all stack -fold`,
		PerThread: true, Run: runStack,
	}, {
		Name: "frame", Aliases: []string{"f"}, Group: Stack, Usage: "frame [N [COMMAND]]",
		Summary: "Select a frame, or run a command in it",
		Details: "  frame 2\n  thread all frame 1 print request", PerThread: true, Run: runFrame,
	}, {
		Name: "up", Group: Stack, Usage: "up [N [COMMAND]]", Summary: "Select the caller's frame, or the one N further out",
		PerThread: true, Repeats: true, Run: func(c *Call) error { return c.moveFrame(+1) },
	}, {
		Name: "down", Group: Stack, Usage: "down [N [COMMAND]]", Summary: "Select the callee's frame, or the one N further in",
		PerThread: true, Repeats: true, Run: func(c *Call) error { return c.moveFrame(-1) },
	}, {
		Name: "list", Aliases: []string{"l", "ls"}, Group: Stack, Usage: "list [FUNCTION|FILE:LINE|LINE]",
		Summary:   "Show the source around the frame's line, or another",
		Details:   `If the sources have moved, use "config substitute-path FROM TO".`,
		PerThread: true, Run: runList,
	}, {
		Name: "locals", Group: Stack, Usage: "locals [REGEXP]", Summary: "Show the frame's local variables",
		Details:   "A name in parentheses is hidden by one in an inner block.",
		PerThread: true, Run: func(c *Call) error { return c.showLocals((*session.Scope).Locals, "no locals") },
	}, {
		Name: "args", Group: Stack, Usage: "args [REGEXP]", Summary: "Show the frame's arguments",
		PerThread: true, Run: func(c *Call) error { return c.showLocals((*session.Scope).Args, "no arguments") },
	}}
}

type frameRecord struct {
	PC       view.Hex `json:"pc"`
	Function string   `json:"function,omitempty"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Module   string   `json:"module,omitempty"`
	Inlined  bool     `json:"inlined,omitempty"`
	Signal   bool     `json:"signal,omitempty"`
	Guessed  bool     `json:"guessed,omitempty"`

	Args   localList `json:"args,omitempty"`
	Locals localList `json:"locals,omitempty"`
}

func frameAt(pc uint64, place stack.Place) frameRecord {
	record := frameRecord{PC: view.Hex(pc), Function: place.Function, File: place.File, Line: place.Line}
	if place.Module != nil {
		record.Module = place.Module.Label
	}
	return record
}

func frameOf(frame stack.Frame) frameRecord {
	record := frameAt(frame.PC, frame.Place)
	record.Inlined, record.Signal, record.Guessed = frame.Inlined, frame.Signal, frame.Guessed
	return record
}

func (f frameRecord) name() string {
	if f.Signal {
		return "<signal handler called>"
	}
	return cmp.Or(f.Function, "??")
}

// where spells the function and its line, or failing that its module.
func (f frameRecord) where() string {
	switch {
	case f.Line != 0 && !f.Signal:
		return fmt.Sprintf("%s at %s:%d", f.name(), f.File, f.Line)
	case f.Module != "":
		return f.name() + " from " + f.Module
	default:
		return f.name()
	}
}

func (f frameRecord) show(p *view.Page, number, width int) {
	style, text := view.Plain, fmt.Sprintf("%*d  0x%016x in %s", width, number, uint64(f.PC), f.where())
	if f.Inlined {
		text += " (inlined)"
	}
	if f.Guessed {
		style, text = view.Caveat, text+" (guessed)"
	}
	p.Styledf(style, "%s", text)
	slices.Concat(f.Args, f.Locals).show(p, strings.Repeat(" ", width+6))
}

type backtrace struct {
	Thread  int           `json:"thread"`
	Threads []int         `json:"threads,omitempty"` // all those folded into this record
	Frames  []frameRecord `json:"frames,omitempty"`
	// Truncated means that there are more frames than were asked for.
	Truncated bool `json:"truncated,omitempty"`
	// Incomplete says why the last frame is not the outermost, and Error why there is none.
	Incomplete *view.Error `json:"incomplete,omitempty"`
	Error      *view.Error `json:"error,omitempty"`

	title string
	err   error
}

func runStack(c *Call) error {
	words := strings.Fields(c.Args)
	take := func(spellings ...string) bool {
		before := len(words)
		words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(spellings, word) })
		return len(words) < before
	}
	full, fold, depth := take("-full", "full"), take("-fold"), defaultStackDepth
	if len(words) > 0 {
		var ok bool
		if depth, ok = frameNumber(words[0]); !ok || depth == 0 || len(words) > 1 {
			return c.Misuse()
		}
	}
	if full && fold {
		return fault.Syntax.Errorf("-full and -fold do not go together, since each thread has its own variables")
	}
	var walked []stack.Trace
	var scopes []*session.Scope
	var titles []string
	var failed error
	err := c.EachScope(func(scope *session.Scope) error {
		trace := c.Session.Stacks.Trace(scope.Thread.ID, depth+1)
		if len(trace.Physical) == 0 {
			failed = cmp.Or(failed, Shown(trace.Err))
		}
		walked, scopes, titles = append(walked, trace), append(scopes, scope), append(titles, c.titleOf(scope))
		return c.Context.Err()
	})
	if err != nil {
		return err
	}
	show := func() error {
		c.Session.Stacks.Preload(walked)
		traces := make([]*backtrace, len(walked))
		for i, trace := range walked {
			traces[i] = c.backtraceOf(scopes[i], trace, depth, full)
			if traces[i].title = titles[i]; c.Context.Err() != nil {
				return c.Context.Err()
			}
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

func frameNumber(word string) (int, bool) {
	n, err := strconv.Atoi(word)
	return min(n, maxFrameNumber), err == nil && n >= 0
}

func (c *Call) backtraceOf(scope *session.Scope, walked stack.Trace, depth int, full bool) *backtrace {
	frames, err := c.Session.Stacks.Expand(walked)
	trace := &backtrace{Thread: scope.Thread.ID, Truncated: len(frames) > depth, err: err}
	if len(frames) == 0 {
		trace.Error = view.ErrorOf(err)
		return trace
	}
	trace.Incomplete = view.ErrorOf(err)
	for _, frame := range frames[:min(depth, len(frames))] {
		record := frameOf(frame)
		if full && len(frame.Call.Scopes) > 0 && c.Context.Err() == nil {
			args, locals, err := scope.VariablesOf(&frame)
			if err != nil {
				c.Session.Monitor.Warnf("the variables of %s: %v", record.name(), err)
			}
			record.Args, record.Locals = c.readLocals(scope, args), c.readLocals(scope, locals)
		}
		trace.Frames = append(trace.Frames, record)
	}
	return trace
}

// foldStacks merges equal stacks, and puts the odd ones out last, next to the prompt.
func foldStacks(traces []*backtrace) []*backtrace {
	var folded []*backtrace
	byKey := map[string]*backtrace{}
	for _, trace := range traces {
		key := fmt.Sprint(trace.Frames, trace.Truncated, trace.err)
		if byKey[key] == nil {
			byKey[key], folded = trace, append(folded, trace)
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
		title = fmt.Sprintf("%d threads (%s):", len(b.Threads), idRanges(b.Threads))
	}
	showTitle(p, title)
	for i, frame := range b.Frames {
		frame.show(p, i, len(strconv.Itoa(len(b.Frames)-1)))
	}
	switch {
	case b.Error != nil:
		showError(p, "", b.err)
	case b.Truncated:
		p.Styledf(view.Faint, "(more frames follow; `stack %d` shows more)", 4*len(b.Frames))
	case b.Incomplete != nil:
		p.Styledf(view.Caveat, "(the stack ends early: %s [%s])", b.Incomplete.Message, b.Incomplete.Code)
	}
}
