package backend

import "context"

// Runner runs and steps a paused live process. Whenever one of its methods returns,
// every thread is stopped. Traps are invisible to ReadMemory.
type Runner interface {
	// Continue runs all threads until something happens or ctx ends. If several threads
	// have something to report at once, later calls report the others, each exactly once.
	Continue(ctx context.Context) (Stop, error)
	// StepInstruction runs one instruction of one thread, or one whole load-exclusive sequence.
	StepInstruction(ctx context.Context, tid int) (Stop, error)

	// SetBreakpoint stops any thread, present or future, that reaches addr.
	SetBreakpoint(addr uint64) error
	ClearBreakpoint(addr uint64) error

	// SetWatchpoint stops one thread after it writes to the size bytes at addr.
	SetWatchpoint(tid int, addr, size uint64) error
	ClearWatchpoint(tid int, addr uint64) error
	// ReportNewThreads makes Continue stop before a new thread's first instruction.
	ReportNewThreads(on bool)
	// ReportExit makes Continue stop when one thread, or with 0 none, ends before its process.
	ReportExit(tid int)

	// Kill ends the process.
	Kill() error
}

// StopReason says why a Runner returned.
type StopReason string

// The reasons for a stop.
const (
	AtBreakpoint StopReason = "breakpoint"
	AtWatchpoint StopReason = "watchpoint"
	Stepped      StopReason = "step"
	Signalled    StopReason = "signal"      // a signal that will kill the process when it continues
	Interrupted  StopReason = "interrupted" // the context ended
	NewThread    StopReason = "new-thread"
	ThreadExited StopReason = "thread-exited"
	Executed     StopReason = "exec" // a new program: all breakpoints and watchpoints are gone
	Exited       StopReason = "exited"
)

// Stop is one event in a running process.
type Stop struct {
	Reason   StopReason
	Thread   int
	Addr     uint64 // of the breakpoint or watchpoint
	Signal   int    // for Signalled, and for Exited by a signal
	ExitCode int
}
