// Package data holds the commands that show and change variables, types and memory.
package data

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// Commands returns this package's part of the command table.
func Commands() []*command.Command {
	return slices.Concat([]*command.Command{{
		Name: "print", Aliases: []string{"p"}, Group: command.Data,
		Usage:   "print [FLAGS] [%FORMAT] EXPR [as NAME][, ...]",
		Summary: "Evaluate expressions",
		Details: `After "thread all" it makes a table, with one row a thread and one column an expression.
FORMAT is x (hex), d, u, o, t (binary), c, s or a; p/x works too.

  -raw           show the fields of containers, and vtable pointers
  -pretty        spread structs and containers over indented lines
  -depth=N       levels of structs and containers to show
  -elements=N    elements of each container to show
  -sort[=N]      sort threads by the first or Nth expression, smallest first
  -desc          sort with the largest first
  -fold          put threads with equal values in one row, the rarest last
  -limit=N       keep only the first N rows

  print a::v1
  thread all print -desc -limit=3 engine->queue.size() as queued, engine->_id`,
		PerThread: true, Formats: true, Run: runPrint, Complete: command.CompleteExpression,
	}, {
		Name: "set", Group: command.Data,
		Usage:   "set VARIABLE = EXPR\nset $NAME = EXPR",
		Summary: "Change a variable, or keep a value under a name",
		Details: `For a thread-local, it writes the selected thread's copy. A core cannot be changed.
In several threads, each gets its own $NAME, unless the new value is made from a shared one.

  set counter = 0
  thread all set log_level = 2
  thread all set $before = counter
  set $db = (database *)0x600000012340`,
		PerThread: true, Run: runSet, Complete: command.CompleteExpression,
	}}, aggregateCommands(), displayCommands(), typeCommands(), examineCommands())
}

var printFlags = []string{"-raw", "-pretty", "-depth=", "-elements=", "-sort", "-sort=", "-desc", "-fold", "-limit="}

func runPrint(c *command.Call) error {
	flags := c.Flags(printFlags...)
	options, err := printOptions(c, flags)
	if err != nil {
		return err
	}
	if c.Args == "" {
		return c.UsageError()
	}
	compared := slices.ContainsFunc([]string{"-sort", "-desc", "-fold"}, func(flag string) bool {
		_, given := flags[flag]
		return given
	})
	result, err := readAll(c, options, compared)
	if err != nil {
		return err
	}
	if !c.Chosen && c.Display == 0 {
		for _, reading := range result.rows[0].readings {
			if reading.Err == nil {
				c.Session.Remember(reading.Value)
			}
		}
	}
	failed := result.firstFailure()
	if err := result.arrange(flags); err != nil {
		return err
	}
	c.Show(result)
	return command.Shown(failed)
}

func printOptions(c *command.Call, flags map[string]string) (render.Options, error) {
	options := c.Session.Limits
	_, options.Raw = flags["-raw"]
	if _, pretty := flags["-pretty"]; pretty {
		options.Pretty = true
	}
	for name, limit := range map[string]*int{"-depth": &options.MaxDepth, "-elements": &options.MaxElements} {
		if err := command.PositiveFlag(flags, name, limit); err != nil {
			return options, err
		}
	}
	format := c.Suffix
	if word, rest := command.CutWord(c.Args); len(word) == 2 && strings.ContainsAny(word[:1], "%/") {
		format, c.Args = word[1:], rest
	}
	format = strings.NewReplacer("b", "t", "v", "").Replace(format) // as Go spells them
	if len(format) > 1 || strings.Trim(format, render.Formats) != "" {
		return options, fault.Syntax.Errorf("unknown format %q; use one of the letters %s", format, render.Formats)
	}
	if format != "" {
		options.Format = format[0]
	}
	return options, nil
}

// readAll evaluates the arguments in every thread. A malformed expression is an error in each
// thread's reading, so that a script finds the same records whatever went wrong.
func readAll(c *command.Call, options render.Options, compared bool) (*readings, error) {
	expressions, malformed := expr.ParseColumns(c.Args)
	result := &readings{labels: c.Session.LabelNames(), table: c.Several, display: c.Display}
	err := c.EachScope(func(scope *session.Scope) error {
		r := row{ThreadRow: view.RowOf(scope)}
		for _, e := range expressions {
			reading := scope.Read(e, options)
			if compared {
				reading = scope.Extend(reading, options)
			}
			r.readings, r.copies = append(r.readings, reading), append(r.copies, scope.CopyOf(reading))
		}
		r.threadCopy = scope.ThreadCopyOf(r.readings...)
		if malformed != nil {
			r.readings = []session.Reading{{Thread: scope.Thread, Expr: c.Args, Err: malformed}}
			r.copies = make([]session.Copy, 1)
		}
		result.rows = append(result.rows, r)
		return c.Context.Err()
	})
	return result, err
}

func runSet(c *command.Call) error {
	if words := strings.Fields(c.Args); len(words) >= 2 && words[0] == "print" && words[1] == "pretty" { // as gdb spells it
		return c.Execute("config pretty " + cmp.Or(strings.Join(words[2:], " "), "on"))
	}
	// gdb writes "set var x = 1".
	if word, rest := command.CutWord(c.Args); slices.Contains([]string{"var", "variable"}, word) && !strings.HasPrefix(rest, "=") {
		c.Args = rest
	}
	e, err := expr.Parse(c.Args)
	if c.Args == "" || err == nil && !e.Mutates() {
		return c.UsageError()
	}
	if err != nil {
		return err
	}
	failures := &readings{labels: c.Session.LabelNames(), table: len(c.Threads) > 1}
	err = c.EachScope(func(scope *session.Scope) error {
		if _, err := e.Eval(scope); err != nil {
			if len(c.Threads) == 1 {
				return err
			}
			r := row{ThreadRow: view.RowOf(scope)}
			r.readings = []session.Reading{{Thread: scope.Thread, Expr: e.Text, Err: err}}
			failures.rows = append(failures.rows, r)
		}
		return nil
	})
	if err == nil && len(failures.rows) > 0 {
		c.Show(failures)
		return command.Shown(failures.rows[0].readings[0].Err)
	}
	return err
}
