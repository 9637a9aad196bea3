package stack

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/symbols/debuginfo"
	"github.com/tlv/tlv/internal/symbols/unwind"
)

// listedTrace is Trace for a target whose runtime lists the calls. Its code has no addresses in memory.
func (w *Walker) listedTrace(tid, limit int) Trace {
	calls, err := w.program.Target.Calls.Calls(tid)
	trace := Trace{Err: err, walker: w, thread: tid, limit: limit, listed: calls}
	for _, call := range calls {
		trace.Physical = append(trace.Physical, unwind.Frame{PC: call.PC, LookupPC: call.PC})
	}
	return trace
}

// expandAt returns the frames that one of a trace's physical frames stands for. It fails only if interrupted.
func (w *Walker) expandAt(trace Trace, position int) ([]Frame, error) {
	if trace.listed == nil {
		return w.expand(trace.thread, position, trace.Physical[position:])
	}
	listed, m := trace.listed[position], w.program.Modules()[0]
	calls := make([]debuginfo.Call, 1)
	info, err := m.Info()
	if err == nil {
		calls, err = info.Functions.CallsAt(listed.Code)
	}
	shared := Frame{Frame: trace.Physical[position], Place: Place{Module: m}, Physical: position, walker: w, thread: trace.thread, info: info}
	frames := shared.withCalls(calls)
	for i := range frames {
		frames[i].Function = cmp.Or(frames[i].Function, listed.Function)
		frames[i].Call = debuginfo.Call{} // without registers, its variables cannot be read
	}
	return frames, w.warn(m, err)
}

func (w *Walker) errNoRegisters() error {
	return fault.Unsupported.Errorf("a %s target has no registers or local variables to show", w.program.Target.Arch().Name)
}
