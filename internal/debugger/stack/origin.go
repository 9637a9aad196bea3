package stack

import (
	"fmt"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

// Origin names a stack that is not a thread's own. The zero value means the thread's own.
type Origin struct {
	Kind    OriginKind
	Address uint64
}

// OriginKind says what lies at an Origin's address.
type OriginKind string

// The kinds of origin.
const (
	JumpBuffer  OriginKind = "jmp_buf"
	UserContext OriginKind = "ucontext_t"
	// AnyContext is one of those two.
	AnyContext OriginKind = "context"
	// Awaiters starts at a coroutine's frame, or with the address 0 at the thread's innermost frame.
	Awaiters OriginKind = "coroutine"
)

func (o Origin) String() string { return fmt.Sprintf("the %s at %#x", o.Kind, o.Address) }

// From returns a Walker that gives an origin's stack in place of each thread's own. The thread still supplies
// the thread-locals. The result is valid until Forget.
func (w *Walker) From(origin Origin) *Walker {
	if origin == (Origin{}) {
		return w.own
	}
	if w.own.others[origin] == nil {
		w.own.others[origin] = &Walker{program: w.program, tables: w.tables, walks: map[int]walk{}, own: w.own, start: origin}
	}
	return w.own.others[origin]
}

// foreign is Physical for a Walker that From made.
func (w *Walker) foreign(tid, limit int) ([]unwind.Frame, error) {
	if err := w.standsStill(); err != nil {
		return nil, err
	}
	known, ok := w.walks[tid]
	if !ok {
		if w.start.Kind == Awaiters {
			known = w.awaiters(tid)
		} else {
			known = w.saved(tid)
		}
		if interrupted(known.err) {
			return nil, known.err
		}
		w.walks[tid] = known
	}
	return known.upTo(limit)
}

func (k walk) upTo(limit int) ([]unwind.Frame, error) {
	if limit != All && len(k.frames) >= limit {
		return k.frames[:limit:limit], nil
	}
	return k.frames, k.err
}

func (w *Walker) standsStill() error {
	if w.program.Target.Nonblocking {
		return backend.NeedsStop("reading a stack or its local variables")
	}
	if pauser := w.program.Target.Pauser; pauser != nil && !pauser.Paused() {
		return fault.Unsupported.Errorf("a running process has no stacks or local variables to show")
	}
	return nil
}

// subject names the stack in messages.
func (w *Walker) subject(tid int) string {
	if w.start.Address == 0 {
		return fmt.Sprint("thread ", tid)
	}
	return w.start.String()
}

// A threadStack is all the physical frames that can be found of a thread.
type threadStack struct {
	thread int
	frames []unwind.Frame
}

// threadStacks returns every thread's own stack.
func (w *Walker) threadStacks() ([]threadStack, error) {
	own := w.own
	if err := own.standsStill(); err != nil || own.all != nil {
		return own.all, err
	}
	threads, err := w.program.Target.Threads()
	if err != nil {
		return nil, err
	}
	var all []threadStack
	for _, thread := range threads {
		frames, err := own.Physical(thread.ID, All)
		if interrupted(err) {
			return nil, err
		}
		if len(frames) > 0 {
			all = append(all, threadStack{thread.ID, frames})
		}
	}
	own.all = all
	return all, nil
}

func (w *Walker) word(address uint64) (uint64, error) {
	words, err := w.words(address, 1)
	if err != nil {
		return 0, err
	}
	return words[0], nil
}
