package monitor

import "runtime/debug"

var beforeCrash func(cause any)

// OnCrash sets what runs before a panic in a protected goroutine ends the program. Call it before any starts.
func OnCrash(f func(cause any)) { beforeCrash = f }

// Protect gives the program a chance to release its target if this goroutine panics, or reads a mapped
// file that was truncated. Write `defer monitor.Protect()()` after any defer that reports the work as done.
func Protect() func() {
	debug.SetPanicOnFault(true)
	return func() {
		if beforeCrash == nil {
			return
		}
		if cause := recover(); cause != nil {
			beforeCrash(cause)
			panic(cause)
		}
	}
}
