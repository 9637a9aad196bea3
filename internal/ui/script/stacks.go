package script

import (
	"encoding/json"
	"errors"
	"slices"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/view"
)

// stackArgument returns the one argument of a call, a value or an address, and the scope of the thread that the user means.
func (e *engine) stackArgument(c invocation) (*session.Scope, value.Value, error) {
	var x starlark.Value
	if err := c.unpack("value", &x); err != nil {
		return nil, value.Value{}, err
	}
	if err := e.prepare(); err != nil {
		return nil, value.Value{}, err
	}
	scope := e.in.Session.In(e.in.Session.Selected())
	if call := e.current().call; call != nil && call.Chosen && len(call.Threads) == 1 {
		scope = call.Scope(call.Threads[0])
	}
	var address uint64
	if x == starlark.None || starlark.AsInt(x, &address) == nil {
		return scope, value.FromUint(scope.Env(), scope.Env().SizeType(), address), nil
	}
	v, err := c.target(x)
	return scope, v, err
}

func (e *engine) coroutine(c invocation) (starlark.Value, error) {
	scope, v, err := e.stackArgument(c)
	if err != nil {
		return nil, err
	}
	frame, err := scope.Coroutine(v)
	if errors.Is(err, stack.ErrNoCoroutine) {
		return starlark.None, nil
	} else if err != nil {
		return nil, err
	}
	args, locals, err := scope.VariablesOf(frame)
	if err != nil {
		return nil, err
	}
	variables := starlark.NewDict(len(args) + len(locals))
	for _, local := range slices.Concat(args, locals) { // an inner block's comes later, and wins
		if err := variables.SetKey(starlark.String(local.Name), e.object(local.Value)); err != nil {
			return nil, err
		}
	}
	var file, line starlark.Value = starlark.None, starlark.None
	if frame.Line != 0 {
		file, line = starlark.String(frame.File), starlark.MakeInt(frame.Line)
	}
	found := frame.Coroutine
	return starlarkstruct.FromStringDict(starlark.String("coroutine"), starlark.StringDict{
		"function": starlark.String(frame.Function), "file": file, "line": line, "guessed": starlark.Bool(frame.Guessed && found.State == stack.Suspended),
		"address": starlark.MakeUint64(found.Address), "promise": e.object(found.Promise(scope.Env())), "variables": variables,
		"state": starlark.String(found.State), "done": starlark.Bool(found.State == stack.Done),
	}), nil
}

func (e *engine) frames(c invocation) (starlark.Value, error) {
	scope, v, err := e.stackArgument(c)
	if err != nil {
		return nil, err
	}
	scope.Origin, err = scope.ContextOf(v)
	if err != nil {
		return nil, err
	}
	frames, err := scope.Stacks().Frames(scope.Thread.ID, stack.All)
	if len(frames) == 0 || endsScript(err) {
		return nil, err
	} else if err != nil {
		e.in.Session.Monitor.Warnf("the stack of %s ends early: %v", scope.Origin, err)
	}
	records := make([]view.Frame, len(frames))
	for i, frame := range frames {
		records[i] = view.FrameOf(frame)
	}
	text, err := json.Marshal(records)
	if err != nil {
		return nil, err
	}
	return starlark.Call(e.current().thread, starlarkjson.Module.Members["decode"], starlark.Tuple{starlark.String(text)}, nil)
}
