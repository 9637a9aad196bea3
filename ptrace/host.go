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
