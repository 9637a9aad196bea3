package data

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

func displayCommands() []*command.Command {
	return []*command.Command{{
		Name: "display", Group: command.Data,
		Usage:   "display [FLAGS] [%FORMAT] EXPR [as NAME][, ...]\ndisplay [-list]",
		Summary: "Print expressions now, and again at each stop",
		Details: `It takes what print takes. Alone, it shows all displays; -list shows their numbers and text.
A "thread" or "frame" in front is applied anew at each stop, so new threads appear.

  display counter
  thread all display engine->queued as queued`,
		PerThread: true, Formats: true, Effect: command.Offline, Run: runDisplay, Complete: command.CompleteExpression,
	}, {
		Name: "undisplay", Group: command.Data, Usage: "undisplay [NUMBER...]", Summary: "Remove some displays, or all",
		Effect: command.Offline, Run: runUndisplay,
	}}
}

func runDisplay(c *command.Call) error {
	switch c.Args {
	case "":
		c.ShowDisplays()
		return c.Context.Err()
	case "-list":
		for _, display := range c.Session.Displays {
			c.Show(view.Setting{Kind: "display", Name: strconv.Itoa(display.ID), Value: display.Line})
		}
		return nil
	}
	display := session.Display{ID: c.Session.LastDisplay + 1, Line: c.Prefix + strings.TrimSuffix("print/"+c.Suffix, "/") + " " + c.Args}
	if _, err := printOptions(c, c.Flags(printFlags...)); err != nil {
		return err
	}
	expressions, err := expr.ParseColumns(c.Args)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(expressions, (*expr.Expr).Mutates) {
		return fault.Syntax.Errorf("a display cannot assign; compare with ==")
	}
	if err := c.ShowDisplay(display); err != nil {
		return err
	}
	c.Session.Displays, c.Session.LastDisplay = append(slices.Clip(c.Session.Displays), display), display.ID
	return nil
}

func runUndisplay(c *command.Call) error {
	var kept []session.Display
	if c.Args != "" {
		kept = slices.Clone(c.Session.Displays)
	}
	for word := range strings.FieldsSeq(c.Args) {
		named := func(display session.Display) bool { return strconv.Itoa(display.ID) == word }
		if !slices.ContainsFunc(c.Session.Displays, named) {
			return fault.NoSymbol.Errorf("there is no display %s; `display -list` shows their numbers", word)
		}
		kept = slices.DeleteFunc(kept, named)
	}
	c.Session.Displays = kept
	return nil
}

// showDisplayed names every value, and takes an error for an answer: a local is often out of scope.
func (rs *readings) showDisplayed(p *view.Page) {
	number := strconv.Itoa(rs.display) + ":"
	switch {
	case len(rs.rows) == 0:
		p.Linef("%s no thread matches", number)
	case rs.table:
		p.Linef("%s", number)
		rs.showThreads(p)
	default:
		for _, reading := range rs.rows[0].readings {
			showWithoutFailing(p, number+" "+reading.Title()+" = ", reading)
		}
	}
}
