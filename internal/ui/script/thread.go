package script

import (
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
)

// thread is a thread of the target, as a script sees it.
type thread struct {
	engine *engine
	backend.Thread
}

// threads lists those that a selector names, or else those that the command was given, or all.
func (e *engine) threads(c invocation) (starlark.Value, error) {
	selector := "all"
	if err := c.unpack("selector?", &selector); err != nil {
		return nil, err
	}
	call, err := e.command(command.Reads)
	if err != nil {
		return nil, err
	}
	chosen := call.Threads
	if !call.Chosen || len(c.args)+len(c.kwargs) > 0 {
		chosen, err = call.Session.Choose(selector)
		if err != nil {
			return nil, err
		}
	}
	list := make([]starlark.Value, len(chosen))
	for i, t := range chosen {
		list[i], err = (&thread{e, t}).value()
		if err != nil {
			return nil, err
		}
	}
	return starlark.NewList(list), nil
}

func (t *thread) value() (starlark.Value, error) {
	s := t.engine.in.Session
	labels := starlark.NewDict(len(s.Labels))
	var owner starlark.Value = starlark.None
	var kept []*render.Node // the labels of a thread that shares another's TLS
	if scope := s.In(t.Thread); scope.TLSOwner() != 0 {
		owner, kept = starlark.MakeInt(scope.TLSOwner()), scope.Labels()
	}
	for i, label := range s.Labels {
		var shown starlark.Value = starlark.None
		v, err := label.Expr.Eval(s.In(t.Thread))
		if err == nil && (kept == nil || kept[i] != nil) {
			shown, err = t.engine.native(v)
		}
		if endsScript(err) {
			return nil, err
		}
		if err != nil {
			shown = starlark.None // as in tables, the thread has no such label
		}
		if err := labels.SetKey(starlark.String(label.Name), shown); err != nil {
			return nil, err
		}
	}
	return starlarkstruct.FromStringDict(starlark.String("thread"), starlark.StringDict{
		"id": starlark.MakeInt(t.ID), "name": starlark.String(t.Name), "labels": labels, "shares_tls": owner,
		"ns_id": starlark.MakeInt(t.OwnID()),
		"eval":  builtin("eval", t.eval), "ref": builtin("ref", t.ref),
	}), nil
}

// inSelected makes a function of a thread's method, for the thread that the user means.
func (e *engine) inSelected(method func(*thread, invocation) (starlark.Value, error)) function {
	return func(c invocation) (starlark.Value, error) {
		call, err := e.command(command.Reads)
		switch {
		case err != nil:
			return nil, err
		case e.current().scope != nil:
			return method(&thread{e, call.Threads[0]}, c)
		case !call.Chosen:
			return method(&thread{e, call.Session.Selected()}, c)
		case len(call.Threads) != 1:
			return nil, fault.Ambiguous.Errorf("%d threads are chosen; use t.%s for each t in threads()", len(call.Threads), c.name)
		default:
			return method(&thread{e, call.Threads[0]}, c)
		}
	}
}

func (t *thread) evaluate(c invocation) (*object, error) {
	var text string
	if err := c.unpack("expr", &text); err != nil {
		return nil, err
	}
	call, err := t.engine.command(command.Reads)
	if err != nil {
		return nil, err
	}
	parsed, err := t.engine.parse(text)
	if err != nil {
		return nil, err
	}
	if parsed.Mutates() {
		if t.engine.current().scope != nil {
			return nil, errOnlyReads
		}
		defer t.engine.changed()
	}
	v, err := t.engine.scopeOf(call, t.Thread).EvalParsed(parsed)
	return t.engine.object(v), err
}

func (t *thread) ref(c invocation) (starlark.Value, error) { return t.evaluate(c) }

func (t *thread) eval(c invocation) (starlark.Value, error) {
	o, err := t.evaluate(c)
	if err != nil {
		return nil, err
	}
	return t.engine.native(o.v)
}
