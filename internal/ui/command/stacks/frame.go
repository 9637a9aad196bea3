package stacks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type selectedFrame struct {
	Thread int                     `json:"thread"`
	Labels map[string]*render.Node `json:"labels,omitempty"`
	Number int                     `json:"frame"`
	stackFrame

	title string
}

func (s selectedFrame) JSON(r *view.Records) { r.Add(s) }

func (s selectedFrame) Text(p *view.Page) {
	p.Title(s.title)
	s.show(p, s.Number, 1)
}

func runFrame(c *command.Call) error {
	word, line := command.CutWord(c.Args)
	if word == "" {
		return showFrames(c)
	}
	number, ok := frameNumber(word)
	switch {
	case ok:
		return enterFrame(c, number, line)
	case strings.ContainsAny(word[:1], "+-0123456789"):
		return c.UsageError()
	}
	return enterFunction(c)
}

func moveFrame(c *command.Call, direction int) error {
	word, line := command.CutWord(c.Args)
	steps, ok := frameNumber(word)
	switch {
	case word == "":
		steps = 1
	case !ok:
		return c.UsageError()
	}
	if len(c.Threads) == 0 {
		return nil
	}
	if c.Frames != nil {
		return moveFrames(c, direction*steps, line)
	}
	from := c.Scope(c.Threads[0]).Frame
	if from+direction*steps < 0 {
		return fault.NoSymbol.Errorf("cannot go down %d from frame %d: frame 0 is the innermost", steps, from)
	}
	return enterFrame(c, from+direction*steps, line)
}

func enterFrame(c *command.Call, number int, line string) error {
	c.Frame, c.Frames = &number, nil
	return runInFrames(c, line)
}

// runInFrames runs a command in the call's frames, or selects the frame if line is empty.
func runInFrames(c *command.Call, line string) error {
	if len(c.Threads) == 1 {
		if _, err := c.Scope(c.Threads[0]).StackFrame(); err != nil {
			return err
		}
	}
	if line != "" {
		return c.ExecuteRest(line)
	}
	if len(c.Threads) == 1 {
		c.Session.Origin = c.Scope(c.Threads[0]).Origin
		c.Session.Thread, c.Session.Frame = c.Threads[0].ID, c.Scope(c.Threads[0]).Frame
	}
	return showFrames(c)
}

func showFrames(c *command.Call) error {
	return c.EachScopeKeepGoing(func(scope *session.Scope) error {
		frame, err := scope.StackFrame()
		if err != nil {
			return err
		}
		c.Show(selectedFrame{scope.Thread.ID, view.RowOf(scope).LabelMap(c.Session.LabelNames()), scope.Frame, stackFrame{Frame: view.FrameOf(*frame)}, c.Title(scope)})
		if len(c.Threads) == 1 {
			ShowSource(c, frame.File, frame.Line)
		}
		return nil
	})
}

// A localRecord is the record that print would give for a local.
type localRecord struct {
	view.Record
	Shadowed bool `json:"shadowed,omitempty"`

	reading session.Reading
}

type localList []localRecord

func readLocals(c *command.Call, scope *session.Scope, locals []session.Local) localList {
	var list localList
	for _, local := range locals {
		reading := scope.Snapshot(local.Name, local.Value, nil, c.Session.Limits)
		list = append(list, localRecord{view.RecordOf(reading), local.Shadowed, reading})
	}
	return list
}

func (list localList) show(p *view.Page, indent string) {
	for _, local := range list {
		name := local.Expr
		if local.Shadowed {
			name = "(" + name + ")"
		}
		if local.reading.Err == nil {
			p.Value(indent+name+" = ", local.reading)
		} else {
			p.Styledf(view.Faint, "%s%s = %s", indent, name, view.CellOf(local.reading).Text)
		}
	}
}

// frameLocals is the result of locals and args. A variable without a value is not a failure.
type frameLocals struct {
	list        localList
	title, none string
}

func showLocals(c *command.Call, find func(*session.Scope) ([]session.Local, error), none string) error {
	pattern, err := regexp.Compile(c.Args)
	if err != nil {
		return fault.Syntax.Errorf("%w", err)
	}
	return c.EachScopeKeepGoing(func(scope *session.Scope) error {
		locals, err := find(scope)
		if err != nil {
			return err
		}
		locals = slices.DeleteFunc(locals, func(local session.Local) bool { return !pattern.MatchString(local.Name) })
		c.Show(frameLocals{readLocals(c, scope, locals), c.Title(scope), none})
		return nil
	})
}

func (l frameLocals) JSON(r *view.Records) { view.AddAll(r, l.list) }

func (l frameLocals) Text(p *view.Page) {
	p.Title(l.title)
	l.list.show(p, "")
	if len(l.list) == 0 {
		p.Linef("(%s)", l.none)
	}
}
