package backend

import "github.com/tlv/tlv/internal/base/fault"

// Observer is a live Linux process that is never stopped. It has no PointerRegister to give, so
// package linux finds the C library's record of each thread instead.
type Observer interface {
	AddressSpace
	// Identify returns a thread's id in its own PID namespace, and the head of its robust list or 0.
	// It fails with fault.Unreadable once the thread has ended.
	Identify(tid int) (innerID int, robustList uint64, err error)
}

// NeedsStop is the error for what a Nonblocking target cannot do.
func NeedsStop(what string) error {
	return fault.Unsupported.Errorf("%s needs a stopped thread, and --nonblocking stops none; attach without it", what)
}
