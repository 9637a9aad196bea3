package script

import (
	"bytes"
	"fmt"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/eval/expr"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// An invocation is the arguments of one call of a builtin.
type invocation struct {
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

// unpack takes pairs of a parameter's name and where its argument goes.
func (c invocation) unpack(pairs ...any) error {
	if err := starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...); err != nil {
		return fault.Syntax.Errorf("%w", err)
	}
	return nil
}

type function func(invocation) (starlark.Value, error)

func builtin(name string, fn function) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return fn(invocation{name, args, kwargs})
	})
}

func (e *engine) builtins() starlark.StringDict {
	all := starlark.StringDict{"json": json.Module, "struct": starlark.NewBuiltin("struct", starlarkstruct.Make)}
	for name, fn := range map[string]function{
		"threads": e.threads, "eval": e.inSelected((*thread).eval), "ref": e.inSelected((*thread).ref),
		"exception": e.exception, "read": e.read, "run": e.run, "show": e.show, "emit": e.emit, "catch": e.catch,
		"label": e.label, "printer": e.printer, "sequence": e.sequence, "text": e.text,

		"native": e.onObject(e.native), "typeof": e.onObject(e.typeOf), "address": e.onObject(address),
		"note": e.onObject(note), "deref": e.onObject(e.deref), "items": e.onObject(e.items),
		"fields": e.onObject(e.fields), "field": e.field, "cast": e.cast, "assign": e.assign,
		"lookup_type": e.lookupType, "range": e.boundedRange, "len": e.length,
		"coroutine": e.coroutine, "frames": e.frames,

		"int": e.int, "hex": e.hex, "sum": e.sum, "warn": e.warn,
		"words": e.words, "symbol": e.onAddress(e.symbol), "source_line": e.onAddress(e.sourceLine),
		"class_name": e.onAddress(e.className), "dynamic_type": e.onAddress(e.dynamicType), "most_derived": e.mostDerived,
		"locate": e.locate, "find": e.find, "heap": e.heap, "objects": e.objects, "instances": e.instances,
		"allocator": e.allocator, "function": e.function,
	} {
		all[name] = builtin(name, fn)
	}
	return all
}

// boundedRange keeps a call such as max(range(1 << 60)) from running where Ctrl-C cannot reach.
func (e *engine) boundedRange(c invocation) (starlark.Value, error) {
	numbers, err := starlark.Call(e.current().thread, starlark.Universe["range"], c.args, c.kwargs)
	if err == nil && starlark.Len(numbers) > expr.MaxItems {
		return nil, fault.Unsupported.Errorf("a range has at most %d numbers; use a while loop", expr.MaxItems)
	}
	return numbers, err
}

// length refuses a value without debug information. Its Len cannot, since slicing and iterating over its bytes need that.
func (e *engine) length(c invocation) (starlark.Value, error) {
	if len(c.args) == 1 {
		if o, ok := c.args[0].(*object); ok && o.v.Type.Guessed {
			return nil, expr.ErrUntyped
		}
	}
	return starlark.Universe["len"].(starlark.Callable).CallInternal(e.current().thread, c.args, c.kwargs)
}

func (e *engine) read(c invocation) (starlark.Value, error) {
	var addr, size uint64
	if err := c.unpack("address", &addr, "size", &size); err != nil {
		return nil, err
	}
	if size > value.MaxBytes {
		return nil, fault.Unsupported.Errorf("%d bytes is more than the %d that tlv reads at once", size, value.MaxBytes)
	}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	err := e.env().Memory.ReadMemory(addr, data)
	return starlark.Bytes(data), err
}

// execute runs a line: in the threads that were chosen for the script, if it acts on threads.
func (e *engine) execute(c invocation) error {
	var line string
	if err := c.unpack("command", &line); err != nil {
		return err
	}
	call, err := e.command(command.Offline)
	if err != nil {
		return err
	}
	defer e.changed()
	name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	name, _, _ = strings.Cut(name, "/")
	if found := call.Find(name); found != nil && found.PerThread {
		return call.Execute(line)
	}
	return e.in.Execute(call.Context, line)
}

func (e *engine) show(c invocation) (starlark.Value, error) { return starlark.None, e.execute(c) }

// run returns a command's records. Those of threads that failed are among them.
func (e *engine) run(c invocation) (starlark.Value, error) {
	var lines bytes.Buffer
	err := e.in.Capture(view.NewRecords(&lines), func() error { return e.execute(c) })
	if endsScript(err) || err != nil && !command.IsShown(err) {
		return nil, err
	}
	list := "[" + strings.ReplaceAll(strings.TrimSpace(lines.String()), "\n", ",") + "]"
	return starlark.Call(e.current().thread, json.Module.Members["decode"], starlark.Tuple{starlark.String(list)}, nil)
}

// label is like the command, but checks no more than it can without pausing the process.
func (e *engine) label(c invocation) (starlark.Value, error) {
	var name, text string
	if err := c.unpack("name", &name, "expr", &text); err != nil {
		return nil, err
	}
	if _, err := e.command(command.Offline); err != nil {
		return nil, err
	}
	return starlark.None, e.in.SetLabel(name, text, func(scope *session.Scope, parsed *expr.Expr) error {
		if root, ok := parsed.Root(); ok {
			if _, err := scope.Variable(root); err != nil {
				return fmt.Errorf("label %s: %w", name, err)
			}
		}
		return nil
	})
}
