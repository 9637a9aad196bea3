package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keepDebugHooks opens a perf event and never closes it. The kernel patches its scheduler whenever the first
// hardware breakpoint comes or the last goes, and patching code that another emulated processor
// is running is the likeliest cause of its lock-ups.
func keepDebugHooks() error {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY}
	attr.Size = uint32(unsafe.Sizeof(attr))
	_, err := unix.PerfEventOpen(&attr, os.Getpid(), -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return os.NewSyscallError("perf_event_open", err)
}
