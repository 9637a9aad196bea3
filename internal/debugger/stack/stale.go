package stack

import (
	"fmt"
	"slices"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

// checkCurrent fails if a thread's stack shows that the function which saved some registers has returned.
func (w *Walker) checkCurrent(saved walk) error {
	stacks, err := w.threadStacks()
	if err != nil {
		return err
	}
	for _, stack := range stacks {
		if w.contradicts(stack, saved) {
			return fault.Unreadable.Errorf("%s is stale: the call of %s that filled it has returned, and thread %d uses that stack",
				w.start, w.functionName(saved.frames[0].LookupPC), stack.thread)
		}
	}
	return nil
}

func (w *Walker) functionName(pc uint64) string {
	if _, info := w.program.InfoAt(pc); info != nil && w.functionStart(pc) != 0 {
		return info.Symbols.FunctionAt(pc - w.program.ModuleAt(pc).Bias).String()
	}
	return fmt.Sprintf("the function at %#x", pc)
}

func (w *Walker) contradicts(live threadStack, saved walk) bool {
	top, last := saved.frames[0], saved.frames[len(saved.frames)-1]
	same := func(frame unwind.Frame) bool {
		return frame.CFA == top.CFA && w.sameFunction(frame.LookupPC, top.LookupPC)
	}
	if slices.ContainsFunc(live.frames, same) {
		return false
	}
	sp, end, whole := w.sp(top), w.sp(last), saved.err == nil
	for _, frame := range live.frames {
		if low := w.sp(frame); !frame.Signal && low != 0 && low <= sp && sp < frame.CFA {
			return !whole || end <= low || end >= frame.CFA // unless the stack is an array in this frame
		}
	}
	low, high := w.sp(live.frames[0]), w.sp(live.frames[len(live.frames)-1])
	if sp >= low || whole && end > high { // in the second case, the thread runs on an array in the saved stack
		return false
	}
	mapping := w.mappingOf(sp)
	return mapping != nil && mapping == w.mappingOf(low) && (low <= end && end <= high || w.isOwnStack(live.thread, mapping))
}

// sameFunction compares names, since the cold part of a function has a symbol of its own.
func (w *Walker) sameFunction(a, b uint64) bool {
	return w.functionStart(a) == w.functionStart(b) || w.functionName(a) == w.functionName(b)
}

// isOwnStack reports whether a mapping is the stack that a thread was started on, and holds no other.
func (w *Walker) isOwnStack(tid int, mapping *backend.Mapping) bool {
	pointer, _ := w.program.Target.ThreadPointer(tid)
	below := w.mappingOf(mapping.Start - 1)
	guarded := below != nil && !below.Read
	return mapping == w.mappingOf(w.randomBytes()) || guarded && mapping == w.mappingOf(pointer.Value)
}

func (w *Walker) mappingOf(address uint64) *backend.Mapping {
	own := w.own
	if space := w.program.Target.Space; own.mappings == nil && space != nil {
		own.mappings, _ = space.Mappings() // without them, fewer stale buffers are noticed
	}
	for i, mapping := range own.mappings {
		if mapping.Start <= address && address < mapping.End {
			return &own.mappings[i]
		}
	}
	return nil
}
