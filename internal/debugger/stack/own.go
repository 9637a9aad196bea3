package stack

import (
	"regexp"

	"github.com/tlv/tlv/internal/symbols/debuginfo"
)

// maxLibraryFrames is more than lie between a program's call and a system call, even in a Rust panic.
const maxLibraryFrames = 32

var (
	// libraryFunction matches what the languages reserve, and the C functions that a static program waits or dies in.
	libraryFunction = regexp.MustCompile(`^(_[_A-Z]|<?(std|core|alloc|panic_abort|panic_unwind)::|rust_|pthread_|sem_|futex_|_int_|malloc_)` +
		`|^(_start|start_thread|clone3?|syscall|raise|gsignal|kill|abort|malloc|c?free|calloc|realloc|(clock_nano|nano|u)?sleep|pause|sigwait` +
		`|p?poll|p?select|epoll_p?wait|accept4?|readv?|recv(from|msg)?|wait(pid|4)?)$`)
	libraryFile = regexp.MustCompile(`^/rustc/|^/usr/(lib/|include/)|/include/c\+\+/`)
)

// TraceToOwn is Trace for as many frames as Own needs. It reads no stack if the thread is in the program's code.
func (w *Walker) TraceToOwn(tid int) Trace {
	trace := w.Trace(tid, 1)
	if len(trace.Physical) == 0 {
		return trace
	}
	pc := trace.Physical[0].PC
	if _, info := w.program.InfoAt(pc); info != nil && w.bySymbol(pc).isOwn() && info.File.DebugPath() != "" {
		return trace
	}
	return w.Trace(tid, maxLibraryFrames)
}

// Own returns the innermost frame of the program's own code, which is neither the C, C++ or Rust runtime nor
// inlined from a system header. It passes over the skipped frames, and prefers a module with debug information.
// If quick is set, it names functions as DescribeQuickly does, and the frame has no variables.
func (w *Walker) Own(trace Trace, skipped int, quick bool) (own Frame, found bool) {
	for i, physical := range trace.Physical {
		pc := lookupPC(physical)
		m, info := w.program.InfoAt(pc)
		if i < skipped || m == nil || m.IsRuntime() || physical.Signal {
			continue
		}
		frames := []Frame{{Frame: physical, Place: w.bySymbol(pc), Guessed: physical.Method.Guessed(), Physical: i}}
		described := info != nil && info.File.DebugPath() != ""
		if info != nil && (!quick || isQuick(info)) {
			frames, _ = w.expand(trace.thread, i, trace.Physical[i:]) // after an interruption, the symbol's name is used
			described = frames[0].Line != 0
		}
		for _, frame := range frames {
			switch {
			case !frame.isOwn():
			case described:
				return frame, true
			case !found:
				own, found = frame, true
			}
		}
	}
	return own, found
}

func (p Place) isOwn() bool {
	return p.Module != nil && !p.Module.IsRuntime() && !libraryFunction.MatchString(p.Function) && !libraryFile.MatchString(p.File)
}

// bySymbol describes an address without reading DWARF.
func (w *Walker) bySymbol(pc uint64) Place {
	m, info := w.program.InfoAt(pc)
	if info == nil {
		return Place{Module: m}
	}
	return Place{Function: debuginfo.AnyOf(info.Functions.NamesAt(pc - m.Bias)), Module: m}
}

// isQuick reports whether a module's debug information is at hand, and small.
func isQuick(info *debuginfo.Module) bool {
	if info.File.DebugPath() == "" {
		return false
	}
	debug, err := info.File.DWARF()
	if err != nil {
		return false
	}
	entries := debug.Section(".debug_info")
	return entries != nil && entries.Size() <= maxQuickDWARF
}
