package ptrace

import (
	"os"
	"os/signal"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func currentThread() int { return unix.Gettid() }

func threadExists(id int) bool { return unix.Tgkill(os.Getpid(), id, 0) == nil }

func notifyOfChildren(c chan<- os.Signal) { signal.Notify(c, unix.SIGCHLD) }

// nap sleeps in the kernel, since Go's timers round short sleeps up to a millisecond.
func nap(d time.Duration) {
	length := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&length, nil) // waking early is harmless
}

func failure(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func request(op int, t Thread, addr, data uintptr) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, data, 0, 0)
	return failure(errno)
}

func requestInto(op int, t Thread, addr uintptr, data unsafe.Pointer) error {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, uintptr(data), 0, 0)
	return failure(errno)
}

func peekSignals(t Thread, from int, batch []signalInfo) (int, error) {
	args := struct {
		offset       uint64
		flags, count uint32
	}{offset: uint64(from), count: uint32(len(batch))}
	n, _, errno := unix.Syscall6(unix.SYS_PTRACE, requestPeekSignals, uintptr(t),
		uintptr(unsafe.Pointer(&args)), uintptr(unsafe.Pointer(&batch[0])), 0, 0)
	return max(int(n), 0), failure(errno)
}

func waitID(t Thread, options int, info *signalInfo) error {
	kind, id := unix.P_PID, int(t)
	if t == Any {
		kind, id = unix.P_ALL, 0
	}
	return unix.Waitid(kind, id, (*unix.Siginfo)(unsafe.Pointer(info)), options, nil)
}

func readMemory(t Thread, addr uint64, buf []byte) (int, error) {
	if err := supported(); err != nil {
		return 0, err
	}
	local := unix.Iovec{Base: &buf[0]}
	local.SetLen(len(buf))
	n, err := unix.ProcessVMReadv(int(t), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(buf)}}, 0)
	return max(n, 0), err
}

func robustList(t Thread) (uint64, error) {
	var head, size uint64
	_, _, errno := unix.Syscall(unix.SYS_GET_ROBUST_LIST, uintptr(t), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	return head, failure(errno)
}
