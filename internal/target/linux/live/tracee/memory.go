package tracee

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/live/pages"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// Memory is the address space of one program. It never shows that of a later program or
// process with the same id, because its open files in /proc stay bound to the first.
type Memory struct {
	*pages.Reader
	pid int
	via int // a living thread: the kernel shows no memory through one that has exited
	// file is /proc/PID/mem. CAP_SYS_PTRACE alone does not open another user's: then it is nil,
	// and maps tells whether the program is still there.
	file, maps *os.File
	tracees    func() []ptrace.Thread
}

// OpenMemory opens a process's memory. That takes the same permission as tracing it.
func OpenMemory(pid int) (*Memory, error) {
	m := &Memory{pid: pid, tracees: func() []ptrace.Thread { return nil }}
	return m, m.open()
}

func (m *Memory) open() (err error) {
	m.via, m.maps = m.pid, nil
	tid := m.LivingThread()
	m.file, err = os.OpenFile(procfs.Path(tid, "mem"), os.O_RDWR, 0)
	if errors.Is(err, os.ErrPermission) {
		// Reading takes the right to trace, and maps only a weaker one.
		_, err = ptrace.ReadMemory(ptrace.Thread(tid), 0, make([]byte, 1))
		if err == nil || errors.Is(err, syscall.EFAULT) {
			m.maps, err = os.Open(procfs.Path(tid, "maps"))
		}
	}
	m.Reader = pages.NewReader(m.pid, m.LivingThread, m.file)
	return err
}

// Close ends access to the memory.
func (m *Memory) Close() error {
	m.Reader.Close()
	return cmp.Or(m.file, m.maps).Close()
}

// LivingThread returns a thread through which /proc shows the process, if there is any.
func (m *Memory) LivingThread() int {
	if procfs.Alive(m.pid, m.via) {
		return m.via
	}
	tids, _ := procfs.Threads(m.pid)
	for _, tid := range tids {
		if procfs.Alive(m.pid, tid) {
			m.via = tid
			break
		}
	}
	return m.via
}

// Check fails if the program is no longer there.
func (m *Memory) Check() error {
	_, err := cmp.Or(m.file, m.maps).ReadAt(make([]byte, 1), 0)
	if errors.Is(err, syscall.ESRCH) && m.maps != nil { // the thread that it was opened through has gone
		if maps, openErr := os.Open(procfs.Path(m.LivingThread(), "maps")); openErr == nil && procfs.Alive(m.pid, m.via) {
			_ = m.maps.Close() // it was only read
			m.maps = maps
			return nil
		}
		return errExited(m.pid)
	}
	switch {
	case errors.Is(err, os.ErrClosed):
		return fault.Failed.Errorf("tlv has let go of process %d", m.pid)
	case !errors.Is(err, io.EOF):
		return nil
	case procfs.Alive(m.pid, m.LivingThread()):
		return errExecuted(m.pid)
	}
	return errExited(m.pid)
}

func errExited(pid int) error { return fault.Unreadable.Errorf("process %d has exited", pid) }

func errExecuted(pid int) error {
	return fault.Unreadable.Errorf("process %d has called exec and now runs another program: attach to it again", pid)
}

// Read fills buf. Unless the process is stopped, call Check before trusting the bytes.
func (m *Memory) Read(addr uint64, buf []byte) error {
	n, err := m.Reader.Read(Host.Untagged(addr), buf)
	if err == nil {
		return nil
	}
	return cmp.Or(m.Check(), unreadable(addr+uint64(n), err))
}

func unreadable(addr uint64, reason error) error {
	return fault.Unreadable.Errorf("cannot read address %#x: %w", addr, reason)
}

// FailureAt restates an error from Read for another address in the same page.
func FailureAt(addr uint64, err error) error {
	if reason, ok := errors.AsType[pages.Reason](err); ok {
		return unreadable(addr, reason)
	}
	return err
}

// ErrNotStopped means that a write needs a stopped thread.
var ErrNotStopped = errors.New("no thread is stopped")

// Write changes memory, even where the program may only read. In a stopped process, call it inside Do.
func (m *Memory) Write(addr uint64, data []byte) error {
	// Reading first keeps a write that runs off a mapping from being half done.
	if err := m.Read(addr, make([]byte, len(data))); err != nil {
		return err
	}
	if _, err := m.file.WriteAt(data, int64(Host.Untagged(addr))); err == nil {
		return nil
	}
	// The file may be closed to tlv, or refuse to write code (proc_mem.force_override=never).
	err := ErrNotStopped
	for _, t := range m.tracees() {
		if pokeErr := t.WriteMemory(Host.Untagged(addr), data); !errors.Is(pokeErr, syscall.ESRCH) {
			err = pokeErr
			break
		}
	}
	if err != nil {
		return fault.Unreadable.Errorf("cannot write address %#x in process %d: %w", addr, m.pid, err)
	}
	return nil
}

// Auxv returns the auxiliary vector. Where /proc withholds it, the program's own copy serves.
func (m *Memory) Auxv() (map[uint64]uint64, error) {
	vector, err := procfs.Auxv(m.LivingThread())
	if !errors.Is(err, os.ErrPermission) {
		return vector, err
	}
	task, err := procfs.ReadTask(m.pid, m.via)
	at := task.Stack
	next := func() uint64 {
		var word [8]byte
		if err == nil {
			err = m.Read(at, word[:])
		}
		at += 8
		return order.Uint64(word[:])
	}
	// After argc come pointers and nulls, however the program has edited them, and then a small number.
	const keyLimit = 256
	next()
	key := next()
	for err == nil && (key == 0 || key >= keyLimit) {
		key = next()
	}
	for ; key != 0; key = next() {
		vector[key] = next()
	}
	return vector, err
}
