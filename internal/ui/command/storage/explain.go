package storage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

type explanation struct {
	Thread  int            `json:"thread"`
	Expr    string         `json:"expr"`
	Steps   []backend.Step `json:"steps"`
	Type    string         `json:"type,omitempty"`
	Address *view.Hex      `json:"address,omitempty"`
	GDB     string         `json:"gdb,omitempty"`
	Error   *view.Error    `json:"error,omitempty"`

	title string
	err   error
}

func runExplain(c *command.Call) error {
	if c.Args == "" {
		return c.UsageError()
	}
	e, err := expr.Parse(c.Args)
	if err != nil {
		return err
	}
	root, ok := e.Root()
	if !ok {
		return fault.Syntax.Errorf("explain needs a variable, or a member or element of one")
	}
	var failed error
	err = c.EachScope(func(scope *session.Scope) error {
		v, err := scope.Variable(root)
		if err != nil {
			return err
		}
		result := &explanation{Thread: scope.Thread.ID, Expr: e.Text, title: c.Title(scope)}
		result.err = result.follow(scope, v, e)
		result.Error = view.ErrorOf(result.err)
		if (session.Reading{Err: result.err}).Failed() {
			failed = cmp.Or(failed, result.err)
		}
		c.Show(result)
		return nil
	})
	return cmp.Or(err, command.Shown(failed))
}

func (x *explanation) follow(scope *session.Scope, v *program.Variable, e *expr.Expr) error {
	trail := &backend.Trail{}
	defer func() { x.Steps = trail.Steps }()
	t, _ := program.TypeOf(scope.Env(), v)
	declared := ""
	if files := v.Names[0].Files; len(files) > 0 {
		declared = ", from " + files[0]
	}
	trail.Addf("variable", "%s, %d bytes%s", t.Declare(v.Path().Full()), v.Size, declared)
	address, err := scope.Session.Address(v, scope.Thread.ID, trail)
	if err != nil {
		return err
	}
	trail.Addf("address", "%#x", address)

	result, err := e.Eval(scope)
	if err == nil {
		result, err = result.Referent()
	}
	if err != nil {
		return err
	}
	if result.Note != "" {
		trail.Addf("note", "%s", result.Note)
	}
	final, ok := result.Address()
	if !ok {
		return nil // a bitfield has no address of its own
	}
	switch offset := final - address; {
	case offset == 0:
	case offset < v.Size:
		trail.Addf("member", "%s is %d bytes further, at %#x", e.Text, offset, final)
	default:
		trail.Addf("indirection", "%s is at %#x", e.Text, final)
	}
	x.Type, x.Address, x.GDB = result.Type.String(), new(view.Hex(final)), fmt.Sprintf("*(%s) %#x", gdbPointer(result.Type, v), final)
	return nil
}

// gdbPointer writes the type of a pointer to t for gdb, which needs the keyword struct in C.
func gdbPointer(t *ctype.Type, v *program.Variable) string {
	spelled := ctype.PointerTo(t, 0).String()
	base := t
	for base.Elem != nil && base.Kind != ctype.Typedef && base.Define == nil {
		base = base.Elem
	}
	keyword := map[ctype.Kind]string{ctype.Struct: "struct ", ctype.Union: "union ", ctype.Enum: "enum "}[base.Kind]
	if base.Name != "" && v.Entry != nil && v.Entry.Unit.Language.IsC() {
		return strings.Replace(spelled, base.Name, keyword+base.Name, 1)
	}
	return spelled
}

func (x *explanation) JSON(r *view.Records) { r.Add(x) }

func (x *explanation) Text(p *view.Page) {
	p.Title(x.title)
	width := 0
	for _, step := range x.Steps {
		width = max(width, len(step.Label))
	}
	for _, step := range x.Steps {
		p.Linef("%-*s  %s", width, step.Label, step.Detail)
	}
	switch {
	case session.Reading{Err: x.err}.Failed():
		p.Failure("", x.err)
	case x.err != nil:
		p.Linef("<%s> %v", x.Error.Code, x.err)
	case x.GDB != "":
		p.Linef("%s", x.GDB)
	}
}
