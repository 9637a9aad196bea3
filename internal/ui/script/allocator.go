package script

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/target/backend"
)

// allocator is a heap.Allocator that a script describes.
type allocator struct {
	engine  *engine
	name    string
	arenas  starlark.Callable
	shipped bool
	busy    bool
}

func (e *engine) allocator(c invocation) (starlark.Value, error) {
	a := &allocator{engine: e}
	err := c.unpack("name", &a.name, "function", &a.arenas)
	if err == nil {
		a.shipped, err = e.define(a.arenas)
	}
	if err != nil {
		return nil, err
	}
	if other, ok := e.in.Session.Allocator(a.name).(*allocator); !ok || other.shipped || !a.shipped {
		e.in.Session.DefineAllocator(a)
	}
	return starlark.None, nil
}

func (a *allocator) Name() string { return a.name }

// call runs one of the script's functions, and passes on its result while values can still be read.
func (a *allocator) call(fn starlark.Callable, use func(starlark.Value) error) error {
	if a.busy {
		return fault.Unsupported.Errorf("it cannot ask about the heap that it describes")
	}
	a.busy = true
	defer func() { a.busy = false }()
	s := a.engine.in.Session
	_, err := a.engine.callIn(s.In(s.Selected()).RememberNames(), func(thread *starlark.Thread) (starlark.Value, error) {
		result, err := starlark.Call(thread, fn, nil, nil)
		if err != nil {
			return nil, err
		}
		if err := use(result); err != nil {
			return nil, fmt.Errorf("the result of %s: %w", fn.Name(), err)
		}
		return result, nil
	})
	return err
}

func (a *allocator) Arenas(h *heap.Heap) (arenas []*heap.Arena, err error) {
	err = a.call(a.arenas, func(result starlark.Value) error {
		if result == starlark.None {
			h.SearchRaw()
			return nil
		}
		return each(result, func(described starlark.Value) error {
			arena, err := a.arena(h, described)
			arenas = append(arenas, arena)
			return err
		})
	})
	return arenas, err
}

func (a *allocator) arena(h *heap.Heap, described starlark.Value) (*heap.Arena, error) {
	arena := &heap.Arena{}
	var threads starlark.Value = starlark.Tuple{}
	var start, end starlark.Value = starlark.None, starlark.None
	var describe starlark.Callable
	err := unpackStruct("an arena", described, "name", &arena.Name, "blocks", &describe, "threads?", &threads, "start?", &start, "end?", &end)
	if err != nil {
		return nil, err
	}
	owners, threadsErr := a.engine.chosen(threads)
	for _, thread := range owners {
		arena.Threads = append(arena.Threads, thread.ID)
	}
	low, startErr := a.address(start)
	high, endErr := a.address(end)
	if low > high {
		return nil, fault.Unreadable.Errorf("%s ends at %#x, before its start at %#x", arena.Name, high, low)
	}
	arena.Bounds = backend.Region{Start: low, End: high}

	var found *blocks
	arena.Capture = func() error {
		if found != nil {
			return nil
		}
		return a.call(describe, func(result starlark.Value) (err error) {
			found, err = a.blocks(h, arena, result)
			return err
		})
	}
	arena.Extents = func() ([]*heap.Extent, error) {
		if err := arena.Capture(); err != nil {
			return nil, err
		}
		return found.extents(h, arena)
	}
	return arena, cmp.Or(threadsErr, startErr, endErr)
}

// blocks is what a script says of one arena.
type blocks struct {
	runs            []heap.Run
	free, freeLists []uint64
}

func (a *allocator) blocks(h *heap.Heap, arena *heap.Arena, described starlark.Value) (*blocks, error) {
	b, bounds := &blocks{}, arena.Bounds
	if described == starlark.None {
		if bounds.Start == bounds.End {
			h.SearchRaw()
			return b, nil
		}
		return &blocks{runs: []heap.Run{{Start: bounds.Start, Size: bounds.End - bounds.Start, Count: 1, State: heap.Unwalked}}}, nil
	}
	var runs, free, freeLists starlark.Value = nil, starlark.Tuple{}, starlark.Tuple{}
	if err := unpackStruct("the blocks", described, "runs", &runs, "free?", &free, "free_lists?", &freeLists); err != nil {
		return nil, err
	}
	appendTo := func(list *[]uint64) func(starlark.Value) error {
		return func(x starlark.Value) error {
			addr, err := a.address(x)
			*list = append(*list, addr)
			return err
		}
	}
	err := cmp.Or(each(free, appendTo(&b.free)), each(freeLists, appendTo(&b.freeLists)), each(runs, func(x starlark.Value) error {
		r, err := a.run(x)
		if err == nil && bounds.End != 0 && r.Count > 0 && (r.Start < bounds.Start || r.End() > bounds.End) {
			return fault.Unreadable.Errorf("the run at %#x is not between the start and end of %s", r.Start, arena.Name)
		}
		b.runs = append(b.runs, r)
		return err
	}))
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *blocks) extents(h *heap.Heap, arena *heap.Arena) (extents []*heap.Extent, err error) {
	free := slices.Clone(b.free)
	for _, head := range b.freeLists {
		free, err = h.FollowList(arena, head, free)
		if err != nil {
			return nil, err
		}
	}
	return heap.ExtentsOf(slices.Clone(b.runs), free)
}

// run takes (start, size, count, live).
func (a *allocator) run(x starlark.Value) (r heap.Run, err error) {
	row, ok := x.(starlark.Indexable)
	if !ok || row.Len() != 4 {
		return r, fault.Syntax.Errorf("a run is (start, size, count, live), not %.60s", x.String())
	}
	if starlark.AsInt(row.Index(1), &r.Size) != nil || starlark.AsInt(row.Index(2), &r.Count) != nil {
		return r, fault.Syntax.Errorf("a run's size and count are numbers from 0 up, unlike those of %.60s", x.String())
	}
	switch live := row.Index(3); {
	case live == starlark.None:
		r.State = heap.Unknown
	case bool(live.Truth()):
		r.State = heap.Live
	default:
		r.State = heap.Free
	}
	r.Start, err = a.address(row.Index(0))
	return r, err
}

func (a *allocator) address(x starlark.Value) (uint64, error) {
	addr, err := addressOf(x)
	return a.engine.in.Session.Target.Arch().Untagged(addr), err
}

func each(list starlark.Value, visit func(starlark.Value) error) error {
	iterable, ok := list.(starlark.Iterable)
	if !ok {
		return fault.Syntax.Errorf("a list is needed here, not a %s", list.Type())
	}
	for item := range starlark.Elements(iterable) {
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

// unpackStruct takes a struct's fields as a function takes named arguments.
func unpackStruct(what string, x starlark.Value, pairs ...any) error {
	s, ok := x.(*starlarkstruct.Struct)
	if !ok {
		return fault.Syntax.Errorf("%s must be a struct, not a %s", what, x.Type())
	}
	return invocation{name: what, kwargs: structItems(s)}.unpack(pairs...)
}
