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

// isQuick reports whether a request waits for no page and no exec, and is made for each thread of a pause. Go's
// scheduler is not told of these: it would wake other threads of its own whenever a tracee takes the processor.
func isQuick(op int) bool {
	return op == requestInterrupt || op == requestPeekUser || op == requestGetSet || op == requestDetach
}

func request(op int, t Thread, addr, data uintptr) error {
	if isQuick(op) {
		_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, data, 0, 0)
		return failure(errno)
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, data, 0, 0)
	return failure(errno)
}

func requestInto(op int, t Thread, addr uintptr, data unsafe.Pointer) error {
	if isQuick(op) {
		_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, uintptr(data), 0, 0)
		return failure(errno)
	}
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

// waitID never blocks.
func waitID(t Thread, options int, info *signalInfo) error {
	kind, id := unix.P_PID, int(t)
	if t == Any {
		kind, id = unix.P_ALL, 0
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_WAITID, uintptr(kind), uintptr(id), uintptr(unsafe.Pointer(info)), uintptr(options|waitNoHang), 0, 0)
	return failure(errno)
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

func readPieces(t Thread, pieces []Piece) (int, error) {
	if err := supported(); err != nil {
		return 0, err
	}
	var local [maxPieces]unix.Iovec
	var remote [maxPieces]unix.RemoteIovec
	for i, piece := range pieces {
		local[i].Base = unsafe.SliceData(piece.Buf)
		local[i].SetLen(len(piece.Buf))
		remote[i] = unix.RemoteIovec{Base: uintptr(piece.Addr), Len: len(piece.Buf)}
	}
	n, err := unix.ProcessVMReadv(int(t), local[:len(pieces)], remote[:len(pieces)], 0)
	return max(n, 0), err
}

// reportStops sets whether a child or tracee that stops raises SIGCHLD, and returns the old setting.
func reportStops(on bool) (was bool) {
	const noStops, maskSize = 1, 8 // SA_NOCLDSTOP
	var action struct{ handler, flags, restorer, mask uint64 }
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0); errno != 0 {
		return on
	}
	was = action.flags&noStops == 0
	if was != on {
		action.flags ^= noStops
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0) // it worked a moment ago
	}
	return was
}

func raiseChildSignal() { _ = unix.Kill(os.Getpid(), unix.SIGCHLD) } // a process may always signal itself

func robustList(t Thread) (uint64, error) {
	var head, size uint64
	_, _, errno := unix.Syscall(unix.SYS_GET_ROBUST_LIST, uintptr(t), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	return head, failure(errno)
}
