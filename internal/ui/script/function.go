package script

import (
	"go.starlark.net/starlark"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
)

// function lets expressions call a script's function.
func (e *engine) function(c invocation) (starlark.Value, error) {
	var name string
	var fn starlark.Callable
	if err := c.unpack("name", &name, "function", &fn); err != nil {
		return nil, err
	}
	if !command.IsIdentifier(name) || name == "len" || name == "sizeof" {
		return nil, fault.Syntax.Errorf("%q cannot be a function's name: use letters, digits and _, and neither len nor sizeof", name)
	}
	shipped, err := e.define(fn)
	if err != nil {
		return nil, err
	}
	e.in.Session.DefineFunction(name, session.Function{Shipped: shipped, Call: func(scope *session.Scope, args []value.Value) (value.Value, error) {
		var result value.Value
		_, err := e.callIn(scope, func(thread *starlark.Thread) (returned starlark.Value, err error) {
			arguments := make(starlark.Tuple, len(args))
			for i, arg := range args {
				arguments[i], err = e.native(arg)
				if err != nil {
					return nil, err
				}
			}
			returned, err = starlark.Call(thread, fn, arguments, nil)
			if err == nil {
				result, err = e.valueOf(scope.Env(), returned, 0)
			}
			return returned, err
		})
		return result, err
	}})
	return starlark.None, nil
}
