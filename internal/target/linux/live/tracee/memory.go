package tracee

import (
	"errors"
	"io"
	"math"
	"os"
	"syscall"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/target/linux/live/procfs"
	"github.com/tlv/tlv/ptrace"
)

// Memory is the address space of one program. It never shows that of a later program or
// process with the same id, because its open /proc/PID/mem stays bound to the first.
type Memory struct {
	pid  int
	via  int // a living thread: the kernel shows no memory through one that has exited
	file *os.File
}

// OpenMemory opens a process's memory. That takes the same permission as tracing it.
func OpenMemory(pid int) (*Memory, error) {
	m := &Memory{pid: pid}
	return m, m.open()
}

func (m *Memory) open() (err error) {
	m.via = m.pid
	m.file, err = os.OpenFile(procfs.Path(m.LivingThread(), "mem"), os.O_RDWR, 0)
	return err
}

// Close ends access to the memory.
func (m *Memory) Close() error { return m.file.Close() }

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
	_, err := m.file.ReadAt(make([]byte, 1), 0)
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
	n := 0
	if m.via == m.pid { // any other thread's id may have passed to another process
		n, _ = ptrace.ReadMemory(ptrace.Thread(m.pid), addr, buf)
	}
	if n == len(buf) {
		return nil
	}
	more, err := m.file.ReadAt(buf[n:], fileOffset(addr+uint64(n)))
	if err == nil {
		return nil
	}
	if err := m.Check(); err != nil {
		return err
	}
	return Unmapped(m.pid, addr+uint64(n+more))
}

// Unmapped is the error for an address that a process has no memory at.
func Unmapped(pid int, addr uint64) error {
	return fault.Unreadable.Errorf("cannot read address %#x: it is not mapped in process %d", addr, pid)
}

// Write changes memory, even where the program may only read.
func (m *Memory) Write(addr uint64, data []byte) error {
	// Reading first keeps a write that runs off a mapping from being half done.
	if err := m.Read(addr, make([]byte, len(data))); err != nil {
		return err
	}
	if _, err := m.file.WriteAt(data, fileOffset(addr)); err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return fault.Unreadable.Errorf("cannot write address %#x in process %d: %w", addr, m.pid, err)
	}
	return nil
}

func fileOffset(addr uint64) int64 { return int64(min(Host.Untagged(addr), math.MaxInt64)) }
