package script

import (
	"regexp"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/target/backend"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/memory"
	"github.com/tlv/tlv/internal/ui/view"
)

// scan returns the records of one of the commands for memory. threads is nil for those chosen for the script.
func (e *engine) scan(threads starlark.Value, run func(*command.Call) error) (*starlark.List, error) {
	outer, err := e.command(command.Reads)
	if err != nil {
		return nil, err
	}
	call := *outer
	if threads != nil {
		call.Threads, err = e.chosen(threads)
		if err != nil {
			return nil, err
		}
		call.Chosen, call.Several = true, len(call.Threads) > 1
	}
	var records []any
	if err := e.in.Capture(view.RecordsTo(func(record any) { records = append(records, record) }), func() error { return run(&call) }); err != nil {
		return nil, err
	}
	return e.dicts(records)
}

// chosen takes a selector, a thread, its id, or a list of threads and ids.
func (e *engine) chosen(x starlark.Value) ([]backend.Thread, error) {
	if selector, ok := x.(starlark.String); ok {
		return e.in.Session.Choose(string(selector))
	}
	list, ok := x.(starlark.Iterable)
	if !ok {
		list = starlark.Tuple{x}
	}
	var threads []backend.Thread
	seen := map[int]bool{}
	for item := range starlark.Elements(list) {
		if described, ok := item.(*starlarkstruct.Struct); ok && described.Constructor() == starlark.String("thread") {
			item, _ = described.Attr("id") // every thread has one
		}
		id, err := starlark.AsInt32(item)
		if err != nil {
			return nil, fault.Syntax.Errorf("a thread or its id is needed here, not a %s", item.Type())
		}
		thread, err := e.in.Session.FindThread(id)
		if err != nil {
			return nil, err
		}
		if !seen[id] {
			seen[id], threads = true, append(threads, thread)
		}
	}
	return threads, nil
}

func (e *engine) locate(c invocation) (starlark.Value, error) {
	var x starlark.Value
	var pause bool
	if err := c.unpack("address", &x, "pause?", &pause); err != nil {
		return nil, err
	}
	addr, err := addressOf(x)
	if err != nil {
		return nil, err
	}
	places, err := e.scan(nil, func(call *command.Call) error { return memory.Locate(call, addr, pause) })
	if err != nil {
		return nil, err
	}
	return places.Index(0), nil
}

func (e *engine) find(c invocation) (starlark.Value, error) {
	var x, high, threads starlark.Value
	var pause bool
	search := heap.Search{Width: 8, Limit: memory.DefaultMatches}
	err := c.unpack("value", &x, "high??", &high, "threads??", &threads, "limit??", &search.Limit, "pause?", &pause, "width?", &search.Width)
	if err != nil {
		return nil, err
	}
	if search.Limit < 1 {
		return nil, fault.Syntax.Errorf("the limit must be 1 or more, not %d", search.Limit)
	}
	if err := setSought(&search, x, high); err != nil {
		return nil, err
	}
	return e.scan(threads, func(call *command.Call) error { return memory.Find(call, search, false, pause) })
}

// setSought makes a search for a text, a number, or the numbers up to but not including high.
func setSought(search *heap.Search, x, high starlark.Value) (err error) {
	if data, ok := x.(starlark.Bytes); ok {
		x = starlark.String(data)
	}
	if text, ok := x.(starlark.String); ok && high == nil {
		search.Text = append([]byte{}, text...)
		return nil
	}
	search.Low, err = addressOf(x)
	search.High = search.Low
	if err != nil || high == nil {
		return err
	}
	end, err := addressOf(high)
	if err == nil && end <= search.Low {
		return fault.Syntax.Errorf("the range is empty")
	}
	search.High = end - 1
	return err
}

func (e *engine) heap(c invocation) (starlark.Value, error) {
	var threads starlark.Value
	var withSizes, pause bool
	if err := c.unpack("sizes?", &withSizes, "threads??", &threads, "pause?", &pause); err != nil {
		return nil, err
	}
	return e.scan(threads, func(call *command.Call) error { return memory.Heap(call, withSizes, pause) })
}

func (e *engine) objects(c invocation) (starlark.Value, error) {
	var threads starlark.Value
	var census memory.Census
	if err := c.unpack("pattern?", &census.Pattern, "threads??", &threads, "pause?", &census.Pause); err != nil {
		return nil, err
	}
	return e.scan(threads, func(call *command.Call) error { return memory.Objects(call, census) })
}

func (e *engine) instances(c invocation) (starlark.Value, error) {
	var class, threads starlark.Value
	census := memory.Census{List: true}
	if err := c.unpack("type", &class, "threads??", &threads, "limit??", &census.Limit, "pause?", &census.Pause); err != nil {
		return nil, err
	}
	if census.Limit < 0 {
		return nil, fault.Syntax.Errorf("the limit must be 1 or more, not %d", census.Limit)
	}
	if name, ok := class.(starlark.String); ok { // as objects() spells it, which needs no debug information
		census.Pattern = "^" + regexp.QuoteMeta(string(name)) + "$"
	} else {
		t, err := e.typeNamed(class)
		if err != nil {
			return nil, err
		}
		census.Type = t
	}
	return e.scan(threads, func(call *command.Call) error { return memory.Objects(call, census) })
}
