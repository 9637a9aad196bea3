package stack

import (
	"fmt"
	"sync"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/program"
	"github.com/tlv/tlv/internal/dwarf/die"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

// maxQuickDWARF is the most DWARF that inflates in about a third of a second.
const maxQuickDWARF = 32 << 20

// Place is the source position of an address. Unknown fields are zero.
type Place struct {
	Function string // qualified, without parameters
	File     string
	Line     int
	Module   *program.Module
}

// Frame is one call in a stack. An inlined one shares its unwind.Frame with the next.
type Frame struct {
	unwind.Frame
	Place
	Inlined bool
	// Guessed means that the frame was found without call-frame information.
	Guessed bool
	// Physical is the frame's position among those that were not inlined.
	Physical int
	// Call is what the debug information says of the frame.
	Call debuginfo.Call

	walker *Walker
	thread int
	info   *debuginfo.Module // nil if the module's file is missing
	// function is the entry of the physical frame's function, or nil.
	function *die.Entry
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

	thread, limit int
}

// Trace is the first half of Frames.
func (w *Walker) Trace(tid, limit int) Trace {
	physical, ended := w.Physical(tid, limit)
	return Trace{physical, ended, tid, limit}
}

// Expand is the second half of Frames, for which the target may be running again.
func (w *Walker) Expand(trace Trace) ([]Frame, error) {
	var frames []Frame
	for i, frame := range trace.Physical {
		expanded, err := w.expand(trace.thread, i, frame)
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
		return nil, fmt.Errorf("thread %d's stack cannot be followed past frame %d: %w", tid, len(frames)-1, err)
	default:
		return nil, fault.NoSymbol.Errorf("thread %d has no frame %d; `stack` lists its frames", tid, number)
	}
}

// expand returns the frames that one physical frame stands for. It fails only if interrupted.
func (w *Walker) expand(tid, position int, physical unwind.Frame) ([]Frame, error) {
	m, info, calls, err := w.callsAt(lookupPC(physical))
	frames := make([]Frame, len(calls))
	for i, call := range calls {
		frames[i] = Frame{
			Frame: physical, Place: placeOf(m, call), Inlined: i < len(calls)-1, Guessed: physical.Method.Guessed(),
			Physical: position, Call: call, walker: w, thread: tid, info: info,
		}
		if scopes := calls[len(calls)-1].Scopes; len(scopes) > 0 {
			frames[i].function = scopes[0]
		}
	}
	return frames, err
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
	if err != nil && !interrupted(err) {
		w.program.Monitor.Warnf("%s: %v", m.Label, err)
		err = nil
	}
	return m, info, calls, err
}

func placeOf(m *program.Module, call debuginfo.Call) Place {
	return Place{Function: call.Function.String(), File: call.File, Line: call.Line, Module: m}
}

// Describe returns the innermost function and the line at an address.
func (w *Walker) Describe(pc uint64) Place {
	m, _, calls, _ := w.callsAt(pc) // after an interruption, the symbol's name is used
	return placeOf(m, calls[0])
}

// DescribeQuickly is like Describe, but uses only the symbol if the debug information is large or would have to be
// downloaded.
func (w *Walker) DescribeQuickly(pc uint64) Place {
	m, info := w.program.InfoAt(pc)
	if info == nil {
		return Place{Module: m}
	}
	if info.File.DebugPath() != "" {
		if debug, err := info.File.DWARF(); err == nil {
			if entries := debug.Section(".debug_info"); entries != nil && entries.Size() <= maxQuickDWARF {
				return w.Describe(pc)
			}
		}
	}
	return Place{Function: info.Symbols.FunctionAt(pc - m.Bias).String(), Module: m}
}

// Preload reads what Expand will need for some traces, all modules at once, since most of
// the time goes into inflating each one's debug information.
func (w *Walker) Preload(traces []Trace) {
	addresses := map[*debuginfo.Module][]uint64{}
	for _, trace := range traces {
		for _, frame := range trace.Physical {
			if m, info := w.program.InfoAt(lookupPC(frame)); info != nil {
				addresses[info] = append(addresses[info], lookupPC(frame)-m.Bias)
			}
		}
	}
	var group sync.WaitGroup
	for info, pcs := range addresses {
		group.Go(func() {
			for _, pc := range pcs {
				if _, err := info.Functions.CallsAt(pc); err != nil {
					return
				}
			}
		})
	}
	group.Wait()
}
