package data

import (
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/symbols/cxxname"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

func typeCommands() []*command.Command {
	return []*command.Command{{
		Name: "whatis", Group: command.Data, Usage: "whatis EXPR", Summary: "Show the type of an expression",
		PerThread: true, Run: runWhatis, Complete: command.CompleteType,
	}, {
		Name: "ptype", Group: command.Data, Usage: "ptype EXPR\nptype TYPE", Summary: "Show a type's members, with their offsets and sizes",
		PerThread: true, Formats: true, Run: runPtype, Complete: command.CompleteType,
	}}
}

func typeOfArgs(c *command.Call) (*ctype.Type, error) {
	if c.Args == "" || len(c.Threads) == 0 {
		return nil, c.UsageError()
	}
	e, err := expr.Parse(c.Args)
	if err != nil {
		return nil, err
	}
	return e.EvalType(c.Scope(c.Threads[0]))
}

type typeName struct {
	Expr string `json:"expr"`
	Type string `json:"type"`
}

func runWhatis(c *command.Call) error {
	t, err := typeOfArgs(c)
	if err == nil {
		c.Show(typeName{c.Args, t.String()})
	}
	return err
}

func (t typeName) JSON(r *view.Records) { r.Add(t) }
func (t typeName) Text(p *view.Page)    { p.Linef("%s", cxxname.Short(t.Type)) }

type layout struct {
	Expr string `json:"expr"`
	*render.Description
}

func runPtype(c *command.Call) error {
	c.Flags("/o") // gdb needs it to show offsets
	t, err := typeOfArgs(c)
	if err != nil {
		return err
	}
	description, err := render.Describe(t)
	if err == nil {
		c.Show(layout{c.Args, description})
	}
	return err
}

func (l layout) JSON(r *view.Records) { r.Add(l) }
func (l layout) Text(p *view.Page) {
	for line := range strings.Lines(l.Description.Text()) {
		p.Lines(cxxname.Short(line))
	}
}
