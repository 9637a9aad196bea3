package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/tlv/tlv/internal/base/fault"
)

// located is an error with the script's file and line. It keeps its cause's code.
type located struct {
	where   string
	callers []string
	cause   error
}

// maxCallers is how many of the calls that led to an error it names.
const maxCallers = 5

func (l *located) Error() string {
	return strings.Join(append([]string{l.where + ": " + l.cause.Error()}, l.callers...), "\ncalled from ")
}

func (l *located) Unwrap() error { return l.cause }

func place(position syntax.Position) string {
	return fmt.Sprintf("%s:%d", position.Filename(), position.Line)
}

// locate gives an error of Starlark's the place where it happened.
func locate(err error) error {
	if inner, ok := errors.AsType[*located](err); ok {
		return inner // the innermost place tells most, and recursion must not repeat it
	}
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		return inStack(failure.CallStack, failure.Unwrap())
	}
	return err
}

func inStack(stack starlark.CallStack, err error) error {
	places := placesOf(stack)
	if len(places) == 0 {
		return err
	}
	return &located{where: places[0], callers: places[1:min(len(places), 1+maxCallers)], cause: err}
}

// placesOf lists the lines that are running, the innermost first.
func placesOf(stack starlark.CallStack) []string {
	var places []string
	for _, frame := range slices.Backward(stack) {
		if frame.Pos.Line > 0 { // builtins have no line
			places = append(places, place(frame.Pos))
		}
	}
	return slices.Compact(places)
}

// malformed gives the error of compiling a script its place and code.
func malformed(err error) error {
	if bad, ok := errors.AsType[syntax.Error](err); ok {
		return &located{where: bad.Pos.String(), cause: fault.Syntax.Errorf("%s", bad.Msg)}
	}
	if bad, ok := errors.AsType[resolve.ErrorList](err); ok {
		return &located{where: bad[0].Pos.String(), cause: fault.Syntax.Errorf("%s", bad[0].Msg)}
	}
	return err
}

// catch calls a function, and returns its result and its error as a pair.
func (e *engine) catch(c invocation) (starlark.Value, error) {
	if len(c.args) == 0 {
		return nil, fault.Syntax.Errorf("catch needs a function, followed by its arguments")
	}
	en := e.current()
	result, err := starlark.Call(en.thread, c.args[0], c.args[1:], c.kwargs)
	if en.failure != nil {
		err = en.failure
	}
	switch {
	case err == nil:
		return starlark.Tuple{result, starlark.None}, nil
	case endsScript(err):
		return nil, err
	}
	en.failure = nil
	en.thread.Uncancel()
	if inner, ok := errors.AsType[*located](err); ok {
		err = inner.cause
	}
	return starlark.Tuple{starlark.None, starlarkstruct.FromStringDict(starlark.String("error"), starlark.StringDict{
		"code": starlark.String(fault.CodeOf(err)), "message": starlark.String(err.Error()),
	})}, nil
}
