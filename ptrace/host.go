package ptrace

import (
	"errors"
	"fmt"
	"runtime"
)

// host is set by the architecture's own file.
var host architecture = unknownHost{}

// architecture has the requests that differ between architectures.
type architecture interface {
	pointer(Thread) (uint64, error)
	triggerLimits(Thread) (instructions, writes, total int, err error)
	setTriggers(Thread, []Trigger) error
	firedTriggers(Thread) (uint64, error)
}

type unknownHost struct{}

func (unknownHost) pointer(Thread) (uint64, error)              { return 0, supported() }
func (unknownHost) triggerLimits(Thread) (int, int, int, error) { return 0, 0, 0, supported() }
func (unknownHost) setTriggers(Thread, []Trigger) error         { return supported() }
func (unknownHost) firedTriggers(Thread) (uint64, error)        { return 0, supported() }

func supported() error {
	if runtime.GOOS == "linux" && host != (unknownHost{}) {
		return nil
	}
	return fmt.Errorf("%w: live processes need Linux on aarch64 or x86-64, and this is %s/%s",
		errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)
}

// Trigger is what one debug register does: it raises SIGTRAP when the thread writes to the
// Size bytes at Addr, or with Size 0, executes the instruction there.
//
// On x86-64, Size is 1, 2, 4 or 8 and divides Addr, and the signal follows the write.
// On aarch64, the bytes lie in one aligned 8-byte word, and the signal precedes the write.
type Trigger struct {
	Addr uint64
	Size int
}

// TriggerLimits returns how many triggers a thread can have on instructions, on writes, and in all.
func (t Thread) TriggerLimits() (instructions, writes, total int, err error) {
	return host.triggerLimits(t)
}

// SetTriggers replaces all of a thread's triggers. After an error, some of them may be set.
// Triggers outlive the Tracer, and their SIGTRAP then kills the process: clear them first.
func (t Thread) SetTriggers(triggers []Trigger) error { return host.setTriggers(t, triggers) }

// FiredTriggers returns a bit for each trigger, in the order given to SetTriggers, that has
// fired since the last call. It is always 0 on aarch64, where only [Signal.Addr] tells.
func (t Thread) FiredTriggers() (uint64, error) { return host.firedTriggers(t) }
