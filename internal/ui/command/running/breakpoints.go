package running

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/control"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

const locationHelp = `LOCATION is one of:

  FUNCTION    every overload, template instance and inlined copy, as in work, ns::Pool::get,
              work(int) or 'libfoo.so'::work
  FILE:LINE   that line, or the next that has code
  LINE        the same, in the selected frame's file
  *ADDRESS    an instruction`

func breakpointCommands() []*command.Command {
	adding := func(entry *command.Command, kind control.Kind) *command.Command {
		entry.Group, entry.Effect, entry.PerThread = command.Control, command.Offline, true // addBreakpoint asks for more
		entry.Run = func(c *command.Call) error { return addBreakpoint(c, kind) }
		return entry
	}
	return []*command.Command{adding(&command.Command{
		Name: "break", Aliases: []string{"b"}, Usage: "break LOCATION [if CONDITION]", Summary: "Set a breakpoint",
		Details: locationHelp + `

One that no loaded module has is pending, until a library that has it is loaded.

  break handle_request if shard_id == 3
  thread reactor-* break cache.cc:120`,
		Complete: command.CompleteFunction,
	}, control.Break), adding(&command.Command{
		Name: "trace", Usage: "trace LOCATION [EXPR, ...] [if CONDITION]", Summary: "Print a line at each hit of a location, and go on",
		Details: `It shows the thread, the place, and the expressions or else the function's arguments.
LOCATION is as for break.

  trace handle_request shard_id, request->size`,
		Complete: command.CompleteFunction,
	}, control.Trace), adding(&command.Command{
		Name: "watch", Usage: "watch [-foreign] EXPR [if CONDITION]", Summary: "Stop when memory is written",
		Details: `For a thread-local, each thread's own copy is watched, also in threads born later. Any other
variable is watched in all threads.

  -foreign   stop when another thread writes the selected thread's copy

  watch a::v1.x
  thread 4102 watch counter if counter < 0
  thread 4102 watch -foreign counter`,
		Complete: command.CompleteExpression,
	}, control.Watch), {
		Name: "condition", Aliases: []string{"cond"}, Group: command.Control, Usage: "condition ID [EXPR]",
		Summary: "Set or remove the condition of a breakpoint or watchpoint",
		Details: "It is evaluated in the thread that hit. If that fails, the process stops.", Effect: command.Runs, Run: runCondition,
	}, {
		Name: "breakpoints", Aliases: []string{"bp"}, Group: command.Control, Usage: "breakpoints",
		Summary: "List breakpoints, tracepoints and watchpoints, with their hits", Effect: command.Offline, NoArgs: true, Run: runBreakpoints,
	}, {
		Name: "clear", Aliases: []string{"delete"}, Group: command.Control, Usage: "clear ID...",
		Summary: "Remove breakpoints, tracepoints or watchpoints", Effect: command.Runs, Run: runClear,
	}, {
		Name: "clearall", Group: command.Control, Usage: "clearall", Summary: "Remove them all", Effect: command.Runs, NoArgs: true, Run: runClearAll,
	}}
}

var conditionWord = regexp.MustCompile(`(^|\s)if(\s|\(|$)`)

func request(c *command.Call, kind control.Kind) (request control.Request, err error) {
	request.Kind = kind
	if kind == control.Watch {
		_, request.Foreign = c.Flags("-foreign")["-foreign"]
	}
	text := c.Args
	if at := conditionWord.FindStringIndex(text); at != nil {
		_, condition, _ := strings.Cut(text[at[0]:], "if")
		request.Condition, err = expr.Parse(condition)
		if err != nil {
			return request, err
		}
		text = strings.TrimSpace(text[:at[0]])
	}
	if kind == control.Trace {
		var values string
		text, values = command.CutName(text)
		if values != "" {
			request.Values, err = expr.ParseColumns(values)
			if err != nil {
				return request, err
			}
		}
	}
	request.Location = text
	if text == "" {
		return request, c.UsageError()
	}
	if c.Chosen && len(c.Threads) == 0 {
		return request, fault.NoSymbol.Errorf("no thread was chosen, so the %s could never be hit", kind)
	}
	for i := 0; c.Chosen && i < len(c.Threads); i++ {
		request.Threads = append(request.Threads, c.Threads[i].ID)
	}
	return request, nil
}

func addBreakpoint(c *command.Call, kind control.Kind) error {
	request, err := request(c, kind)
	if err != nil {
		return err
	}
	if err := c.Prepare(c.Context, command.Runs); err != nil {
		return errors.Join(err, c.Control.Preload(request)) // in a rehearsal, load the symbols before the pause
	}
	b, err := c.Control.Add(request)
	if err != nil {
		return err
	}
	record := recordOfBreakpoint(b)
	if record.Pending {
		record.Suggestions = c.Control.Suggestions(b)
	}
	c.Show(record)
	return nil
}

func findBreakpoint(c *command.Call, word string) (*control.Breakpoint, error) {
	id, err := strconv.Atoi(word)
	if err != nil {
		return nil, c.UsageError()
	}
	return c.Control.Find(id)
}

func runCondition(c *command.Call) error {
	id, text := command.CutWord(c.Args)
	b, err := findBreakpoint(c, id)
	if err != nil {
		return err
	}
	var condition *expr.Expr
	if text != "" {
		condition, err = expr.Parse(text)
		if err != nil {
			return err
		}
	}
	err = c.Control.SetCondition(b, condition)
	if err == nil {
		c.Show(recordOfBreakpoint(b))
	}
	return err
}

func runBreakpoints(c *command.Call) error {
	var list breakpointList
	for _, b := range c.Control.Breakpoints() {
		list = append(list, recordOfBreakpoint(b))
	}
	c.Show(list)
	return nil
}

func runClear(c *command.Call) error {
	var breakpoints []*control.Breakpoint
	for _, id := range strings.Fields(c.Args) {
		b, err := findBreakpoint(c, id)
		if err != nil {
			return err
		}
		breakpoints = append(breakpoints, b)
	}
	if breakpoints == nil {
		return c.UsageError()
	}
	clearBreakpoints(c, breakpoints)
	return nil
}

func runClearAll(c *command.Call) error {
	clearBreakpoints(c, c.Control.Breakpoints())
	return nil
}

func clearBreakpoints(c *command.Call, breakpoints []*control.Breakpoint) {
	for _, b := range breakpoints {
		c.Control.Clear(b)
		c.Show(view.TextOnly{Result: view.Message(fmt.Sprintf("Cleared %s %d", b.Kind, b.ID))})
	}
}
