package cli

import (
	"os"
	"reflect"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const ignoreHandler = 1 // SIG_IGN

// swapAction returns a signal's action, and replaces it unless next is nil.
func swapAction(number syscall.Signal, next *action) (old action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), // it fails only for a bad number
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// isIgnored asks the kernel, since signal.Ignored does not know about the signals of job control.
func isIgnored(number syscall.Signal) bool { return swapAction(number, nil).handler == ignoreHandler }

// disarmReservedSignals makes 32 and 34 as harmless as the other real-time signals. Go leaves them to a
// C library, so os/signal cannot catch them. Ignoring them would pass on to a launched program; a handler does not.
func disarmReservedSignals() {
	harmless := swapAction(35, nil) // for its flags and its way back from a handler
	harmless.handler = reflect.ValueOf(doNothing).Pointer()
	for _, number := range []syscall.Signal{32, 34} {
		if swapAction(number, nil).handler == 0 {
			swapAction(number, &harmless)
		}
	}
}

// doNothing is called by the kernel, outside Go's runtime. It must stay a bare return.
//
//go:nosplit
//go:norace
func doNothing() {}

// stopSelf returns when tlv is continued. It signals its own thread, which therefore cannot run on meanwhile.
func stopSelf() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP)
}

// An unstoppable terminal takes output from the background too, where `stty tostop` would have SIGTTOU stop tlv.
type unstoppable struct{ terminal *os.File }

func (u unstoppable) Write(data []byte) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, old unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old) // it fails only for bad arguments
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }()
	return u.terminal.Write(data)
}
