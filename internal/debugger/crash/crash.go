// Package crash works out why a thread got a fatal signal, from the kernel's record of the signal, the thread's
// stack, and what the C and C++ libraries leave behind.
package crash

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tlv/tlv/internal/debugger/exception"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/debugger/stack"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/objfile/object"
	"github.com/tlv/tlv/internal/symbols/unwind"
	"github.com/tlv/tlv/internal/target/backend"
)

const (
	// maxFrames is more than any handler of a crash uses.
	maxFrames  = 128
	maxMessage = 64 << 10
	// The most memory that is searched for an alternate signal stack.
	maxSearched, maxSearchedQuickly = 4 << 30, 256 << 20
)

// Cause is a kind of crash that the signal alone does not tell.
type Cause string

// The causes.
const (
	StackOverflow     Cause = "stack-overflow"
	UncaughtException Cause = "uncaught-exception"
	RustPanic         Cause = "rust-panic"
)

// Report is what is known of one thread's crash.
type Report struct {
	// Signal is the one that kills the process.
	Signal Signal
	// InHandler means that a signal handler raised it. Original is then the signal that
	// was being handled, and has the number 0 if that is not known.
	InHandler bool
	Original  Signal
	Cause     Cause
	// Message is what glibc printed before it aborted, or a Rust panic's text. MessageErr says why that cannot be read.
	Message    string
	MessageErr error
	// Exceptions are the thread's, or else ExceptionErr says why they are not known.
	Exceptions   []exception.Active
	ExceptionErr error
	// Trace starts with the Skipped frames of any handler. The next is the frame that crashed.
	Trace   stack.Trace
	Skipped int
}

// Explain reads the crash of a scope's thread, which must have a signal. If quick is set, it searches less memory.
func Explain(scope *session.Scope, quick bool) (*Report, error) {
	s, thread := scope.Session, scope.Thread
	r := &Report{Signal: signalOf(thread.SignalInfo), Trace: s.Stacks.Trace(thread.ID, maxFrames)}
	r.Signal.Number = thread.Signal
	if sender := r.Signal.Sender; sender != nil {
		sender.Itself = isOwnID(s, sender.PID)
	}
	if quick {
		r.findOriginal(s, maxSearchedQuickly)
	} else {
		r.findOriginal(s, maxSearched)
	}
	frames := r.Trace.Physical[r.Skipped:]
	if r.Signal.Number == backend.SigAbort || r.Original.Number == backend.SigAbort {
		r.Message, r.MessageErr = abortMessage(scope)
	}
	finder, err := exception.NewFinder(s.Program, s.Stacks)
	if err == nil {
		r.Exceptions, err = finder.Of(scope.Env(), thread.ID)
	}
	r.ExceptionErr = err
	switch {
	case overflows(s, r.First(), frames):
		r.Cause = StackOverflow
	case len(r.Exceptions) > 0 && (r.Exceptions[0].State == exception.Handled || r.First().Address == nil) && anyFunction(s, frames, terminates):
		r.Cause = UncaughtException
	case anyFunction(s, frames, func(name string) bool { return runsPanicHook(name) || strings.Contains(name, "rust_panic") }):
		r.Cause = RustPanic
		if r.Message == "" {
			r.Message = panicMessage(s, frames)
		}
	}
	return r, s.Monitor.Context().Err()
}

// First returns the signal that began the crash, as far as that is known.
func (r *Report) First() Signal {
	if r.Original.Number != 0 {
		return r.Original
	}
	return r.Signal
}

func isOwnID(s *session.Session, pid int) bool {
	return slices.ContainsFunc(s.Threads(), func(t backend.Thread) bool { return t.OwnID() == pid })
}

// terminates reports whether a function, if it is on the stack of a crash, has called std::terminate or is it.
func terminates(symbol string) bool {
	return slices.Contains([]string{
		"_ZSt9terminatev", "_ZSt11__terminatePFvvE", "_ZN10__cxxabiv111__terminateEPFvvE", "__cxa_throw", "__cxa_rethrow",
		"__cxa_call_terminate", "__clang_call_terminate", "__gxx_personality_v0",
	}, strings.TrimSuffix(symbol, ".cold")) || strings.HasPrefix(symbol, "_ZSt17rethrow_exception")
}

// anyFunction tests the symbols of the callers among some frames.
func anyFunction(s *session.Session, frames []unwind.Frame, test func(symbol string) bool) bool {
	return slices.ContainsFunc(frames[min(1, len(frames)):], func(frame unwind.Frame) bool {
		_, symbol, ok := s.SymbolAt(frame.LookupPC)
		return ok && test(symbol.Name)
	})
}

// overflows reports whether a fault lies in the newest frames' own part of the stack, whose callers are intact.
func overflows(s *session.Session, signal Signal, frames []unwind.Frame) bool {
	const belowPointer = 4096 // a push, the red zone or a probe
	if signal.Number != backend.SigSegv || signal.Address == nil || len(frames) < 3 || *signal.Address == frames[0].PC {
		return false
	}
	// A leaf, such as memset, can be the first to touch its caller's frame.
	callee, caller := frames[0], frames[1]
	if caller.Signal || caller.Method != unwind.ByCFI {
		return false
	}
	sp, _ := callee.Word(s.Target.Arch().SP)
	return *signal.Address >= sp-belowPointer && *signal.Address < cmp.Or(caller.CFA, callee.CFA)
}

// abortMessage reads glibc's __abort_msg, which points to a size and then the text.
func abortMessage(scope *session.Scope) (string, error) {
	const sizeField = 4
	env := scope.Env()
	for i, m := range scope.Session.Modules() {
		if i > 0 && !m.IsRuntime() { // a static program has its own
			continue
		}
		info, err := m.Info()
		if err != nil {
			continue
		}
		for _, symbol := range info.File.Symbols().Named("__abort_msg") {
			if symbol.Kind != object.Data {
				continue
			}
			record, err := value.At(env, env.SizeType(), m.Bias+symbol.Value).Uint()
			if err != nil {
				return "", err
			}
			if record != 0 {
				text, _, err := value.PointerTo(env, env.CharType(), record+sizeField).CString(maxMessage)
				return strings.TrimSpace(string(text)), err
			}
		}
	}
	return "", nil
}
