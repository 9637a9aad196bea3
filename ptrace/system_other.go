//go:build !linux || !(amd64 || arm64)

package ptrace

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"
)

func supported() error {
	return fmt.Errorf("%w: live processes need Linux on aarch64 or x86-64, and this is %s/%s",
		errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)
}

func currentThread() int                                     { return 0 }
func threadExists(int) bool                                  { return false }
func notifyOfChildren(chan<- os.Signal)                      {}
func nap(d time.Duration)                                    { time.Sleep(d) }
func request(int, Thread, uintptr, uintptr) error            { return supported() }
func requestInto(int, Thread, uintptr, unsafe.Pointer) error { return supported() }
func peekSignals(Thread, int, []signalInfo) (int, error)     { return 0, supported() }
func waitID(Thread, int, *signalInfo) error                  { return supported() }
func readMemory(Thread, uint64, []byte) (int, error)         { return 0, supported() }
func robustList(Thread) (uint64, error)                      { return 0, supported() }
