package proc

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/heap"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/command/memory"
	"github.com/tlv/tlv/internal/ui/view"
)

// Scan says how to go through a target's memory. A nil *Scan is the same as a zero one.
type Scan struct {
	// Threads, unless it is empty, keeps to those threads' arenas. [Target.Find] adds their registers, stacks and TLS.
	Threads []*Thread
	// Pause allows a running process to be paused for a scan of more than 128 MiB, which otherwise fails with [ErrUnsupported].
	Pause bool
}

// Place says what an address is. Fields that do not apply are zero.
type Place struct {
	Address uint64
	// Region is "tls", "stack", "heap", "module", "mapping" or "register".
	Region string
	// Thread is the id of the thread that owns the place, if one does.
	Thread                               int
	Module, Function, Variable, Register string
	// Field is the path to a member of the variable or object, such as ".pools[3].size".
	Field string
	// Offset is the distance into the heap block, or else into the innermost thing that is named.
	Offset           uint64
	Allocator, Arena string
	// Block is the heap block around the address, or nil.
	Block *Block
	// Value is the number that [Target.Find] matched.
	Value uint64
	// Note is a caveat, such as "may-be-freed".
	Note string
}

// Block is one allocation. If tlv cannot tell, it is neither Live nor Free.
type Block struct {
	Address, Size uint64
	Live, Free    bool
	// Type is the class of the object at its start, if a vtable tells it.
	Type string
}

// Search says what [Target.Find] looks for.
type Search struct {
	// Text, unless it is empty, is found at any address.
	Text string
	// Value is found where it is aligned. Unless End is 0, so is any number from Value up to but not including End.
	Value, End uint64
	// Width is the number's size in bytes; 0 means 8.
	Width int
	// Limit ends the search, with a warning, after that many matches; 0 means 100,000.
	Limit int
}

// Arena is a part of the heap that some threads allocate from. Its sizes include headers and rounding.
type Arena struct {
	Allocator, Name string
	Threads         []int
	// Unknown is what cannot be counted as used or free.
	Used, Free, Unknown uint64
	Sizes               []SizeClass // ascending
	// Note is "damaged" if the allocator's records could not be followed. A warning says where.
	Note string
}

// SizeClass counts the blocks of one size.
type SizeClass struct{ Size, Live, Free uint64 }

// Class counts the live objects of one most derived class.
type Class struct {
	Type         string
	Count, Bytes uint64
	// Embedded counts those that do not start a block, such as members.
	Embedded uint64
	// Note is "may-be-freed" if tlv cannot tell live from free.
	Note string
}

// Object is one instance of a [Class].
type Object struct {
	Address uint64
	Note    string
}

// Locate says what an address is, or fails with [ErrNoSymbol] if it is not mapped. It ignores Scan.Threads.
func (t *Target) Locate(ctx context.Context, addr uint64, how *Scan) (Place, error) {
	places, err := scan(ctx, t, how, placeOf, func(c *command.Call, pause bool) error { return memory.Locate(c, addr, pause) })
	if err != nil {
		return Place{}, err
	}
	return places[0], nil
}

// Find lists the places that hold a number or a text: registers first, and then memory by address.
func (t *Target) Find(ctx context.Context, search Search, how *Scan) ([]Place, error) {
	s := heap.Search{Low: search.Value, High: search.Value, Width: cmp.Or(search.Width, 8), Limit: cmp.Or(search.Limit, memory.DefaultMatches)}
	switch {
	case s.Limit < 0:
		return nil, fault.Syntax.Errorf("the limit cannot be %d", s.Limit)
	case search.Text != "" && (search.Value != 0 || search.End != 0):
		return nil, fault.Syntax.Errorf("search for either a text or a number")
	case search.Text != "":
		s.Text = []byte(search.Text)
	case search.End != 0:
		s.High = search.End - 1
	}
	return scan(ctx, t, how, placeOf, func(c *command.Call, pause bool) error { return memory.Find(c, s, false, pause) })
}

// Heap lists the arenas. It fails with [ErrUnsupported] if tlv does not know the program's allocator.
func (t *Target) Heap(ctx context.Context, how *Scan) ([]Arena, error) {
	return scan(ctx, t, how, arenaOf, func(c *command.Call, pause bool) error { return memory.Heap(c, true, pause) })
}

// Objects counts the live objects of the polymorphic classes that match a regular expression, the most bytes first.
func (t *Target) Objects(ctx context.Context, pattern string, how *Scan) ([]Class, error) {
	return scan(ctx, t, how, func(c memory.Class) Class { return Class(c) }, func(c *command.Call, pause bool) error {
		return memory.Objects(c, memory.Census{Pattern: pattern, Pause: pause})
	})
}

// Instances lists the live objects of one class, as [Class.Type] names it, by address.
func (t *Target) Instances(ctx context.Context, class string, how *Scan) ([]Object, error) {
	return scan(ctx, t, how, func(o memory.Object) Object { return Object{uint64(o.Address), o.Note} }, func(c *command.Call, pause bool) error {
		return memory.Objects(c, memory.Census{Pattern: "^" + regexp.QuoteMeta(class) + "$", List: true, Pause: pause})
	})
}

// scan runs one of the commands for memory on one moment of the target, and converts its records.
func scan[R, T any](ctx context.Context, t *Target, how *Scan, convert func(R) T, run func(c *command.Call, pause bool) error) ([]T, error) {
	how = cmp.Or(how, &Scan{})
	return Snapshot(ctx, t, func() (results []T, err error) {
		call := &command.Call{Interpreter: t.interpreter, Context: ctx, Chosen: len(how.Threads) > 0, Several: len(how.Threads) > 1}
		for _, thread := range how.Threads {
			now, err := t.session.FindThread(thread.ID())
			if err != nil {
				return nil, err
			}
			call.Threads = append(call.Threads, now)
		}
		output := view.RecordsTo(func(record any) { results = append(results, convert(record.(R))) })
		if err := t.interpreter.Capture(output, func() error { return run(call, how.Pause) }); err != nil {
			return nil, err
		}
		return results, nil
	})
}

func placeOf(l *memory.Location) Place {
	place := Place{
		Region: string(l.Kind), Thread: l.Thread, Module: l.Module, Function: l.Function, Variable: l.Variable, Register: l.Register,
		Field: l.Field, Offset: l.Offset, Allocator: l.Allocator, Arena: l.Arena, Note: l.Note,
	}
	if l.Address != nil {
		place.Address = uint64(*l.Address)
	}
	if l.Value != nil {
		place.Value = uint64(*l.Value)
	}
	if b := l.Object; b != nil {
		place.Block = &Block{Address: uint64(b.Address), Size: b.Size, Live: b.Live != nil && *b.Live, Free: b.Live != nil && !*b.Live, Type: b.Type}
	}
	return place
}

func arenaOf(a memory.Arena) Arena {
	arena := Arena{Allocator: a.Allocator, Name: a.Arena, Threads: slices.Clone(a.Threads), Used: a.Used, Free: a.Free, Unknown: a.Unknown, Note: a.Note}
	for _, size := range a.Sizes {
		arena.Sizes = append(arena.Sizes, SizeClass(size))
	}
	return arena
}
