package stack

import (
	"fmt"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/base/monitor"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

// maxQuickDWARF is the most DWARF that inflates in about a third of a second.
const maxQuickDWARF = 32 << 20

// Place is the source position of an address. Unknown fields are zero.
type Place struct {
	Function string // qualified, without parameters
	File     string
	Line     int
	Module   *program.Module
	// Candidates are the functions that share this code, if nothing tells which one runs. Function then joins them with "or".
	Candidates []string
}

// Frame is one call in a stack. An inlined one shares its unwind.Frame with the next.
type Frame struct {
	unwind.Frame
	Place
	Inlined bool
	// Guessed means that the frame was found without call-frame information, or that a suspended coroutine's line is not certain.
	Guessed bool
	// Physical is the frame's position among those that were not inlined.
	Physical int
	// Depth is 1 for a function that was not inlined, and 1 more for each inlined call within it.
	Depth int
	// Folded means that other functions have the same code at the same address.
	Folded bool
	// Call is what the debug information says of the frame.
	Call debuginfo.Call
	// Coroutine is set in a stack of awaiters.
	Coroutine *Coroutine

	walker *Walker
	thread int
	info   *debuginfo.Module // nil if the module's file is missing
	// function is the entry of the physical frame's function, or nil.
	function *die.Entry
	// borrowed means that function is the entry of another function, into which this one was folded.
	borrowed bool
}

// Frames returns a thread's innermost frames, up to a limit, with a frame for each inlined
// call. With an error, the frames are those found before it.
func (w *Walker) Frames(tid, limit int) ([]Frame, error) {
	return w.Expand(w.Trace(tid, limit))
}

// A Trace is all that Frames needs of the target. The rest comes from files.
type Trace struct {
	Physical []unwind.Frame
	// Err says why the frames end early, or why there are none.
	Err error

	walker        *Walker
	thread, limit int
	listed        []backend.Call // what Physical was made from, if a runtime gave it
}

// Trace is the first half of Frames.
func (w *Walker) Trace(tid, limit int) Trace {
	if w.program.Target.Calls != nil && w == w.own {
		return w.listedTrace(tid, limit)
	}
	physical, ended := w.Physical(tid, limit)
	return Trace{Physical: physical, Err: ended, walker: w, thread: tid, limit: limit}
}

// Expand is the second half of Frames, for which the target may be running again.
func (w *Walker) Expand(trace Trace) ([]Frame, error) {
	var frames []Frame
	for i := range trace.Physical {
		expanded, err := trace.walker.expandAt(trace, i)
		if err != nil {
			return frames, err
		}
		frames = append(frames, expanded...)
		if trace.limit != All && len(frames) >= trace.limit {
			return frames[:trace.limit], nil
		}
	}
	return frames, trace.Err
}

// Frame returns the frame that has a number in Frames.
func (w *Walker) Frame(tid, number int) (*Frame, error) {
	frames, err := w.Frames(tid, max(number+1, 1))
	switch {
	case number >= 0 && number < len(frames):
		return &frames[number], nil
	case len(frames) == 0 || interrupted(err):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%s's stack cannot be followed past frame %d: %w", w.subject(tid), len(frames)-1, err)
	default:
		return nil, fault.NoSymbol.Errorf("%s has no frame %d; `stack` lists its frames", w.subject(tid), number)
	}
}

// expand returns the frames that the first of some physical frames stands for. It fails only if interrupted.
func (w *Walker) expand(tid, position int, physical []unwind.Frame) ([]Frame, error) {
	if w.start.Kind == Awaiters {
		return w.expandAwaiter(tid, position)
	}
	frames, err := w.describe(tid, position, physical, 0)
	if stop := w.stop; position == 0 && stop.Thread == tid && stop.PC == physical[0].PC {
		frames = frames[min(stop.SkippedInlines, len(frames)-1):]
		if stop.Line != 0 && !frames[0].Folded {
			frames[0].File, frames[0].Line = stop.File, stop.Line
		}
	}
	return frames, err
}

// describe is expand by the debug information alone. The depth counts the folded callees that are asking.
func (w *Walker) describe(tid, position int, physical []unwind.Frame, depth int) ([]Frame, error) {
	pc := lookupPC(physical[0])
	m, info, calls, err := w.callsAt(pc)
	shared := Frame{Frame: physical[0], Place: Place{Module: m}, Guessed: physical[0].Method.Guessed(), Physical: position, walker: w, thread: tid, info: info}
	frames := shared.withCalls(calls)
	candidates := w.foldedAt(pc)
	if len(candidates) == 0 || err != nil {
		return frames, err
	}
	outermost := &frames[len(frames)-1]
	shared.Folded, shared.function, shared.borrowed = true, outermost.function, true
	chosen, ok, err := w.choose(outermost, physical[1:], candidates, depth)
	if ok {
		calls, err = info.Functions.CallsIn(chosen, candidates, pc-m.Bias)
		shared.borrowed = !chosen.Placed()
	}
	if !ok || err != nil {
		calls, shared.Candidates = []debuginfo.Call{undecided(candidates)}, debuginfo.CandidateNames(candidates)
	}
	return shared.withCalls(calls), w.warn(m, err)
}

// withCalls returns a copy of a frame for each call at its address.
func (f Frame) withCalls(calls []debuginfo.Call) []Frame {
	if scopes := calls[len(calls)-1].Scopes; len(scopes) > 0 && !f.borrowed {
		f.function = scopes[0]
	}
	frames := make([]Frame, len(calls))
	for i, call := range calls {
		f.Function, f.File, f.Line = call.Name, call.File, call.Line
		f.Call, f.Depth, f.Inlined = call, len(calls)-i, i < len(calls)-1
		frames[i] = f
	}
	return frames
}

// lookupPC returns the address to look a frame up by. A signal trampoline is returned to at its first instruction.
func lookupPC(frame unwind.Frame) uint64 {
	if frame.Signal {
		return frame.PC
	}
	return frame.LookupPC
}

// callsAt returns at least one call, which is empty if the address is in no file.
func (w *Walker) callsAt(pc uint64) (*program.Module, *debuginfo.Module, []debuginfo.Call, error) {
	m, info := w.program.InfoAt(pc)
	if info == nil {
		return m, nil, make([]debuginfo.Call, 1), w.program.Monitor.Context().Err()
	}
	calls, err := info.Functions.CallsAt(pc - m.Bias)
	return m, info, calls, w.warn(m, err)
}

// warn reports a fault in a module's debug information, which the stack can do without. It returns only an interruption.
func (w *Walker) warn(m *program.Module, err error) error {
	if err != nil && !interrupted(err) {
		w.program.Monitor.Warnf("%s: %v", m.Label, err)
		return nil
	}
	return err
}

// Describe returns the innermost function and the line at an address.
func (w *Walker) Describe(pc uint64) Place {
	m, _, calls, _ := w.callsAt(pc) // after an interruption, the symbol's name is used
	if candidates := w.foldedAt(pc); len(candidates) > 0 {
		return Place{Function: undecided(candidates).Name, Module: m, Candidates: debuginfo.CandidateNames(candidates)}
	}
	return Place{Function: calls[0].Name, File: calls[0].File, Line: calls[0].Line, Module: m}
}

// DescribeQuickly is like Describe for where a thread is, but uses only the symbol if the debug information is large
// or would have to be downloaded.
func (w *Walker) DescribeQuickly(tid int, pc uint64) Place {
	if w.stop.Thread == tid && w.stop.PC == pc {
		if frame, err := w.Frame(tid, 0); err == nil {
			return frame.Place
		}
	}
	if _, info := w.program.InfoAt(pc); info != nil && isQuick(info) {
		return w.Describe(pc)
	}
	return w.bySymbol(pc)
}

// Preload reads what Expand will need for some traces, all modules at once, since most of
// the time goes into inflating each one's debug information.
func (w *Walker) Preload(traces []Trace) {
	addresses := map[*debuginfo.Module][]uint64{}
	for _, trace := range traces {
		for _, frame := range trace.Physical {
			if m, info := w.program.InfoAt(lookupPC(frame)); info != nil && trace.listed == nil {
				addresses[info] = append(addresses[info], lookupPC(frame)-m.Bias)
			}
		}
	}
	var group sync.WaitGroup
	for info, pcs := range addresses {
		group.Go(func() {
			defer monitor.Protect()()
			for _, pc := range pcs {
				if _, err := info.Functions.CallsAt(pc); err != nil {
					return
				}
			}
		})
	}
	group.Wait()
}
