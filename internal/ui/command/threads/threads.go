// Package threads holds the commands about threads, modules and the target as a whole.
package threads

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

var (
	// The equals sign of "shard = engine->id" is optional. This matches any text.
	labelDefinition = regexp.MustCompile(`(?s)^([^\s=]*)\s*=?\s*(.*)$`)
	number          = regexp.MustCompile(`^\d+(-\d+)?$`)
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return []*command.Command{{
		Name: "threads", Group: command.Threads, Usage: "threads", Summary: "List the threads",
		PerThread: true, AllThreads: true, NoArgs: true, Run: runThreads,
	}, {
		Name: "thread", Aliases: []string{"tr", "t"}, Group: command.Threads,
		Usage:   "thread SELECTOR\nthread SELECTOR [where CONDITION] COMMAND",
		Summary: "Select a thread, or run a command in some threads",
		Details: `SELECTOR is "all", or a list with commas of kernel thread ids, ranges of ids and patterns of
names, or LABEL=VALUES. A name with spaces needs quotes. An id that no thread has is looked for
among the container's own ids; ns=IDS means only those. A condition is evaluated in each thread.

  thread 4102
  thread 4102,4110-4119 print counter
  thread reactor-* print counter
  thread 'GC Thread#*' stack
  thread shard=3
  thread all where engine != 0 print engine->_id`,
		Run: runThread, Complete: completeThread,
	}, {
		Name: "label", Group: command.Threads,
		Usage:   "label NAME EXPR\nlabel -clear NAME\nlabel",
		Summary: "Name threads by the value of an expression",
		Details: `Tables get a column for each label, "thread NAME=VALUE" selects by it, and $NAME is its value.

  label shard engine->_id
  thread all where $shard > 3 print counter`,
		Run: runLabel,
	}, {
		Name: "regs", Group: command.Threads, Usage: "regs", Summary: "Show the frame's registers, with the thread pointer",
		PerThread: true, NoArgs: true, Run: runRegs,
	}, {
		Name: "libraries", Group: command.Threads, Usage: "libraries",
		Summary: "List the executable and its libraries, with the files found for them",
		NoArgs:  true, Run: runLibraries,
	}, {
		Name: "dump", Group: command.Threads, Usage: "dump [-tls] FILE", Summary: "Write a core of a live process",
		Details: `With -tls it holds only registers, stacks, TLS blocks and what finding them takes, and so not
what thread-locals point to. "tlv core" opens either. FILE must not exist yet.`,
		Effect: command.Changes, Run: runDump,
	}}
}

func runThread(c *command.Call) error {
	selector, line := cutSelector(c.Args)
	if selector == "" {
		c.Show(selection{c.Session.Selected()})
		return nil
	}
	if c.Frames != nil {
		return fault.Syntax.Errorf("put `thread` before `frame FUNCTION`")
	}
	threads, err := c.Session.Choose(selector)
	if err != nil {
		return err
	}
	c.Threads, c.Chosen = threads, true
	c.Several = len(threads) > 1 || selector == "all" || strings.ContainsAny(selector, "*?[")
	var undecided error
	if word, rest := command.CutWord(line); word == "where" {
		var condition *expr.Expr
		condition, line, err = cutCondition(c, rest)
		if err != nil {
			return err
		}
		undecided = filter(c, condition)
		if undecided != nil && len(c.Threads) == 0 {
			return undecided
		}
	}
	switch {
	case line != "":
		err = c.ExecuteRest(line)
	case len(c.Threads) == 1:
		c.Session.Select(c.Threads[0].ID)
		c.Show(selection{c.Threads[0]})
	default:
		err = c.Execute("threads")
	}
	if undecided != nil && (err == nil || command.IsShown(err)) {
		return undecided
	}
	return err
}

// cutSelector also accepts gdb's "thread apply 1 2 3".
func cutSelector(args string) (selector, rest string) {
	selector, rest = session.CutSelector(args)
	if selector == "apply" {
		selector, rest = session.CutSelector(rest)
	}
	if selector == "where" {
		return "all", selector + " " + rest
	}
	for {
		next, after := session.CutSelector(rest)
		if next == "" || !number.MatchString(next) && !strings.HasSuffix(selector, ",") {
			return selector, rest
		}
		selector, rest = strings.TrimSuffix(selector, ",")+","+next, after
	}
}

// cutCondition ends the condition at the first command name that follows a whole expression.
func cutCondition(c *command.Call, text string) (*expr.Expr, string, error) {
	var malformed error
	for rest := text; rest != ""; {
		word, after := command.CutWord(rest)
		name, _, _ := strings.Cut(word, "/")
		if before := strings.TrimSuffix(text, rest); before != "" && c.Find(name) != nil {
			condition, err := expr.Parse(before)
			if err == nil {
				return condition, rest, nil
			}
			malformed = err
		}
		rest = after
	}
	condition, err := expr.Parse(text)
	if err != nil && malformed != nil {
		err = malformed
	}
	return condition, "", err
}

// filter keeps the threads in which a condition holds. It returns an error if the condition
// fails in some, since they may be the ones that the user is looking for.
func filter(c *command.Call, condition *expr.Expr) error {
	var kept []backend.Thread
	var undecided []int
	var first error
	err := c.EachScope(func(scope *session.Scope) error {
		switch holds, err := condition.Holds(scope); {
		case err == nil && holds:
			kept = append(kept, scope.Thread)
		case err != nil && !errors.Is(err, fault.NotAllocated):
			undecided = append(undecided, scope.Thread.ID)
			if first == nil {
				first = err
			}
		}
		return nil
	})
	c.Threads = kept
	if err != nil || first == nil {
		return err
	}
	return fmt.Errorf("the condition failed in thread %s: %w", view.IDRanges(undecided), first)
}

type selection struct{ thread backend.Thread }

func (s selection) Text(p *view.Page) { p.Linef("Selected %s", view.DescribeThread(s.thread)) }

func (s selection) JSON(r *view.Records) {
	r.Add(threadRecord{Thread: s.thread.ID, InnerID: s.thread.InnerID, Name: s.thread.Name, Selected: true})
}

func runLabel(c *command.Call) error {
	_, clearing := c.Flags("-clear")["-clear"]
	parts := labelDefinition.FindStringSubmatch(c.Args)
	name, text := parts[1], parts[2]
	s := c.Session
	others := slices.DeleteFunc(slices.Clone(s.Labels), func(l session.Label) bool { return l.Name == name })
	switch {
	case c.Args == "" && !clearing:
		for _, label := range s.Labels {
			c.Show(view.Setting{Kind: "label", Name: label.Name, Value: label.Expr.Text})
		}
		return nil
	case clearing && len(others) == len(s.Labels):
		return fault.NoSymbol.Errorf("there is no label %q", name)
	case clearing:
		s.Labels = others
		return nil
	case !command.IsIdentifier(name) || text == "":
		return c.UsageError()
	}
	return c.SetLabel(name, text, func(scope *session.Scope, e *expr.Expr) error {
		if _, err := e.EvalType(scope); errors.Is(err, fault.NoSymbol) || errors.Is(err, fault.Ambiguous) {
			return err
		}
		return nil
	})
}
